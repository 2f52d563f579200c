package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
)

var policyKind = Kind{GroupVersionKind: fleet.RolloutPolicyGroupVersionKind, newList: func() client.ObjectList { return &fleet.RolloutPolicyList{} }}

func (k Kind) isPolicy() bool { return k.GroupVersionKind == policyKind.GroupVersionKind }

// readPolicies returns no listing if the kind is not served.
func readPolicies(ctx context.Context, c client.Client) ([]*Listing, error) {
	l := &Listing{kind: policyKind}
	switch err := l.read(ctx, c); {
	case meta.IsNoMatchError(err), apierrors.IsNotFound(err):
		return nil, nil
	case apierrors.IsForbidden(err):
		l.forbidden = err
	case err != nil:
		return nil, fmt.Errorf("cannot list %s: %w", policyKind.Resource(), err)
	}
	return []*Listing{l}, nil
}

// Policies returns the RolloutPolicies of all listings by name, or the API server's refusal to list them.
func Policies(listings []*Listing) (all []*fleet.RolloutPolicy, forbidden error) {
	for _, l := range listings {
		if l.kind.isPolicy() {
			forbidden = l.forbidden
		}
	}
	all = itemsOf[*fleet.RolloutPolicy](listings)
	slices.SortFunc(all, func(a, b *fleet.RolloutPolicy) int { return cmp.Compare(a.Name, b.Name) })
	return all, forbidden
}
