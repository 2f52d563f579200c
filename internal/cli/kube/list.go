package kube

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	clusterscoped "github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	namespaced "github.com/providergke/provider-gke/apis/namespaced/container/v1beta1"
	"github.com/providergke/provider-gke/apis/shared"
)

const pageSize = 500

// A Kind is one of the provider's in one scope, in its storage version.
type Kind struct {
	schema.GroupVersionKind
	Namespaced bool
	shortName  string
	newList    func() client.ObjectList
}

// Kinds are NodePool and Cluster in both scopes.
var Kinds = []Kind{
	{clusterscoped.NodePool_GroupVersionKind, false, "gkenp", func() client.ObjectList { return &clusterscoped.NodePoolList{} }},
	{clusterscoped.Cluster_GroupVersionKind, false, "gkecl", func() client.ObjectList { return &clusterscoped.ClusterList{} }},
	{namespaced.NodePool_GroupVersionKind, true, "nsgkenp", func() client.ObjectList { return &namespaced.NodePoolList{} }},
	{namespaced.Cluster_GroupVersionKind, true, "nsgkecl", func() client.ObjectList { return &namespaced.ClusterList{} }},
}

// Resource returns the kind as kubectl names it, such as nodepool.container.gcp.upbound.io.
func (k Kind) Resource() string { return strings.ToLower(k.Kind) + "." + k.Group }

// A Query chooses objects.
type Query struct {
	// Namespace, if set, leaves out other namespaces and the cluster-scoped kinds.
	Namespace string
	// Selector is a label selector.
	Selector string
	// Policies adds every RolloutPolicy, if the kind is served and may be listed.
	Policies bool
}

// CoversAll reports whether the query leaves no object out.
func (q Query) CoversAll() bool { return q.Namespace == "" && q.Selector == "" }

// List returns the NodePools and Clusters of both scopes and all namespaces that a
// label selector matches. A kind that is not installed has none.
func (f *Flags) List(ctx context.Context, selector string) ([]shared.Managed, error) {
	listings, err := f.Read(ctx, Query{Selector: selector})
	return Objects(listings), err
}

// A Listing is the objects of one kind at one moment.
type Listing struct {
	kind    Kind
	options client.ListOptions
	objects []client.Object
	// forbidden is why the kind could not be listed.
	forbidden error
}

// Objects returns the NodePools and Clusters of all listings.
func Objects(listings []*Listing) []shared.Managed { return itemsOf[shared.Managed](listings) }

// ForbiddenKinds returns NodePool or Cluster if the caller may not list that kind in the namespace.
func ForbiddenKinds(listings []*Listing) (kinds []string) {
	for _, l := range listings {
		if l.forbidden != nil && !l.kind.isPolicy() {
			kinds = append(kinds, l.kind.Kind)
		}
	}
	return kinds
}

func itemsOf[T client.Object](listings []*Listing) (all []T) {
	for _, l := range listings {
		for _, o := range l.objects {
			if item, ok := o.(T); ok {
				all = append(all, item)
			}
		}
	}
	return all
}

// emptyListings returns a listing, yet to be read, for each kind of NodePool and Cluster that the query covers.
func (q Query) emptyListings() ([]*Listing, error) {
	selector, err := labels.Parse(q.Selector)
	if err != nil {
		return nil, fmt.Errorf("%q is not a label selector: %w", q.Selector, err)
	}
	var listings []*Listing
	for _, kind := range Kinds {
		if q.Namespace == "" || kind.Namespaced {
			listings = append(listings, &Listing{kind: kind, options: client.ListOptions{Namespace: q.Namespace, LabelSelector: selector}})
		}
	}
	return listings, nil
}

// isOptional reports whether a command can go on if it is forbidden to list the kind.
// A tenant may have been given the NodePools of a namespace, but no Clusters or RolloutPolicies.
func (l *Listing) isOptional() bool { return l.options.Namespace != "" || l.kind.isPolicy() }

// Read returns a listing for each kind that is installed.
func (f *Flags) Read(ctx context.Context, q Query) ([]*Listing, error) {
	wanted, err := q.emptyListings()
	if err != nil {
		return nil, err
	}
	c, err := f.connect()
	if err != nil {
		return nil, err
	}
	var listings []*Listing
	for _, l := range wanted {
		switch err := l.read(ctx, c); {
		case meta.IsNoMatchError(err):
			continue
		case apierrors.IsForbidden(err) && l.isOptional():
			l.forbidden = fmt.Errorf("cannot list %s: %w", l.kind.Resource(), err)
		case err != nil:
			return nil, fmt.Errorf("cannot list %s: %w", l.kind.Resource(), err)
		}
		listings = append(listings, l)
	}
	if len(listings) > 0 && len(ForbiddenKinds(listings)) == len(listings) {
		return nil, listings[0].forbidden
	}
	if !q.Policies || len(listings) == 0 {
		return listings, nil
	}
	policies, err := readPolicies(ctx, c)
	return append(listings, policies...), err
}

func (l *Listing) read(ctx context.Context, c client.Client) error {
	for next := ""; ; {
		page := l.kind.newList()
		if err := c.List(ctx, page, &l.options, client.Limit(pageSize), client.Continue(next)); err != nil {
			return err
		}
		err := meta.EachListItem(page, func(item runtime.Object) error {
			o, err := l.kind.object(item)
			l.objects = append(l.objects, o)
			return err
		})
		next = page.GetContinue()
		if err != nil || next == "" {
			return err
		}
	}
}

func (k Kind) managed(o runtime.Object) (shared.Managed, error) { return typed[shared.Managed](k, o) }

func (k Kind) object(o runtime.Object) (client.Object, error) { return typed[client.Object](k, o) }

// typed gives an object back its kind, which a typed client drops.
func typed[T client.Object](k Kind, o runtime.Object) (T, error) {
	item, ok := o.(T)
	if !ok {
		return item, fmt.Errorf("%T is not a %s", o, k.Kind)
	}
	item.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	return item, nil
}
