package approval

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/cli/kube"
)

// ErrNoPolicy means that a name is not that of a RolloutPolicy.
var ErrNoPolicy = errors.New("there is none of that name")

// edit reads a policy, lets change alter its spec, and stores any difference. After a conflict it starts again.
func edit(ctx context.Context, c client.Client, name string, change func(*fleet.RolloutPolicy) error) error {
	return retry.RetryOnConflict(kube.Retries, func() error {
		p, err := get(ctx, c, Fold(name))
		if err != nil {
			return err
		}
		before := p.DeepCopy()
		if err := change(p); err != nil {
			return err
		}
		if equality.Semantic.DeepEqual(before.Spec, p.Spec) {
			return nil
		}
		// The patch replaces a whole list, which without the lock would drop what someone else has just added.
		return c.Patch(ctx, p, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), kube.FieldOwner)
	})
}

func get(ctx context.Context, c client.Client, name string) (*fleet.RolloutPolicy, error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%w, as that is not the name of an object", ErrNoPolicy)
	}
	p := &fleet.RolloutPolicy{}
	err := c.Get(ctx, client.ObjectKey{Name: name}, p)
	switch {
	case meta.IsNoMatchError(err):
		return nil, fmt.Errorf("%w, as this control plane does not serve the kind; check the context, and that the kind is activated", ErrNoPolicy)
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("%w; kubectl get rolloutpolicies lists them", ErrNoPolicy)
	}
	return p, err
}
