package stop

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/cli/kube"
)

// ErrKindInactive means that the control plane has no RolloutPolicies.
var ErrKindInactive = errors.New("the kind RolloutPolicy is not active in this control plane")

// Place creates the scope's policy, or restores a policy that has been edited or is being
// deleted. It reports whether the policy stood already.
func Place(ctx context.Context, c client.Client, scope Scope) (stood bool, err error) {
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(kube.Retries, lostRace, func() (err error) {
		stood, err = place(ctx, c, scope.policy())
		return err
	})
	switch {
	case err == nil:
		return stood, nil
	case meta.IsNoMatchError(err):
		return false, ErrKindInactive
	case apierrors.IsForbidden(err):
		return false, fmt.Errorf("you may not create or restore rolloutpolicy/%s: %w", scope.PolicyName(), err)
	}
	return false, fmt.Errorf("cannot create rolloutpolicy/%s: %w", scope.PolicyName(), err)
}

func place(ctx context.Context, c client.Client, wanted *fleet.RolloutPolicy) (stood bool, err error) {
	found := &fleet.RolloutPolicy{}
	if err := c.Get(ctx, client.ObjectKeyFromObject(wanted), found); err != nil {
		// Whatever kept the policy from being read, it may still be possible to create it.
		return false, c.Create(ctx, wanted, kube.FieldOwner)
	}
	switch {
	case !found.IsStop():
		return false, fmt.Errorf("a policy without the label %s has that name", fleet.LabelStop)
	case found.DeletionTimestamp != nil:
		// A deletion cannot be taken back, and the provider could end it at any time.
		if err := Lift(ctx, c, found); err != nil {
			return false, err
		}
		return false, c.Create(ctx, wanted, kube.FieldOwner)
	case equality.Semantic.DeepEqual(found.Spec, wanted.Spec):
		return true, nil
	}
	found.Spec = wanted.Spec
	return false, c.Update(ctx, found, kube.FieldOwner)
}

// AwaitProvider waits until the provider has read the scope's policy, for at most patience.
func AwaitProvider(ctx context.Context, c client.Client, scope Scope, patience time.Duration) error {
	const lookEvery = 100 * time.Millisecond
	var readErr error
	err := wait.PollUntilContextTimeout(ctx, lookEvery, patience, true, func(waiting context.Context) (bool, error) {
		p := &fleet.RolloutPolicy{}
		err := c.Get(waiting, client.ObjectKey{Name: scope.PolicyName()}, p)
		if waiting.Err() == nil {
			readErr = err
		}
		return err == nil && IsSeen(p), nil
	})
	switch {
	case err == nil:
		return nil
	case readErr != nil:
		return fmt.Errorf("cannot tell whether the provider has read rolloutpolicy/%s: %w", scope.PolicyName(), readErr)
	}
	return fmt.Errorf("the provider has not read rolloutpolicy/%s; check that it runs", scope.PolicyName())
}

// IsSeen reports whether the provider has read a policy as it is now.
func IsSeen(p *fleet.RolloutPolicy) bool {
	return p.Status.State != "" && p.Status.ObservedGeneration == p.Generation
}

// Lift removes a stop's policy. The provider would keep a deleted policy while a change waits or is
// halted, so Lift removes the finalizer too. The deletion comes first: from then on, the API server
// lets nobody put the finalizer back.
func Lift(ctx context.Context, c client.Client, p *fleet.RolloutPolicy) error {
	err := c.Delete(ctx, p)
	if err == nil {
		err = retry.RetryOnConflict(kube.Retries, func() error { return removeFinalizer(ctx, c, p.Name) })
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot remove rolloutpolicy/%s: %w", p.Name, err)
	}
	return nil
}

func removeFinalizer(ctx context.Context, c client.Client, name string) error {
	p := &fleet.RolloutPolicy{}
	if err := c.Get(ctx, client.ObjectKey{Name: name}, p); err != nil {
		return err
	}
	if p.DeletionTimestamp == nil {
		// The deleted policy has gone, and this is someone's new stop.
		return nil
	}
	before := p.DeepCopy()
	controllerutil.RemoveFinalizer(p, fleet.Finalizer)
	return c.Patch(ctx, p, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), kube.FieldOwner)
}
