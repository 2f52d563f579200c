package stop_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/stop"
)

var (
	everything   stop.Scope
	errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no such right"))
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// placed returns a control plane with a stop of everything, after an edit of its policy.
func placed(t *testing.T, edit func(*fleet.RolloutPolicy)) (client.Client, *fleet.RolloutPolicy) {
	t.Helper()
	c := fake.NewClientBuilder().WithScheme(kube.Scheme()).Build()
	_, err := stop.Place(t.Context(), c, everything)
	must(t, err)
	p := &fleet.RolloutPolicy{}
	must(t, c.Get(t.Context(), client.ObjectKey{Name: everything.PolicyName()}, p))
	edit(p)
	must(t, c.Update(t.Context(), p))
	return c, p
}

func addFinalizer(p *fleet.RolloutPolicy) { p.Finalizers = []string{fleet.Finalizer} }

func TestASecondStopLeavesAPausedPolicy(t *testing.T) {
	for name, tc := range map[string]struct {
		edit           func(*fleet.RolloutPolicy)
		deleted, stood bool
	}{
		"Untouched":    {edit: addFinalizer, stood: true},
		"Unpaused":     {edit: func(p *fleet.RolloutPolicy) { p.Spec.Paused = false }},
		"BeingDeleted": {edit: addFinalizer, deleted: true},
	} {
		t.Run(name, func(t *testing.T) {
			c, first := placed(t, tc.edit)
			if tc.deleted {
				must(t, c.Delete(t.Context(), first))
			}
			stood, err := stop.Place(t.Context(), c, everything)
			must(t, err)
			p := &fleet.RolloutPolicy{}
			must(t, c.Get(t.Context(), client.ObjectKeyFromObject(first), p))
			if stood != tc.stood || !p.Spec.Paused || p.DeletionTimestamp != nil {
				t.Errorf("stood is %t, and the policy is %+v", stood, p)
			}
		})
	}
}

func TestAStopLeavesSomeoneElsesPolicyAlone(t *testing.T) {
	c, _ := placed(t, func(p *fleet.RolloutPolicy) { p.Labels = nil })
	if _, err := stop.Place(t.Context(), c, everything); err == nil || !strings.Contains(err.Error(), "has that name") {
		t.Errorf("got %v", err)
	}
}

func TestAStopSaysWhyItHasNoPolicy(t *testing.T) {
	for want, refusal := range map[string]error{"is not active": &meta.NoKindMatchError{}, "you may not create": errForbidden} {
		c := fake.NewClientBuilder().WithScheme(kube.Scheme()).WithInterceptorFuncs(interceptor.Funcs{
			Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error { return refusal },
		}).Build()
		if _, err := stop.Place(t.Context(), c, everything); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheWaitForTheProviderEnds(t *testing.T) {
	c, p := placed(t, addFinalizer)
	if err := stop.AwaitProvider(t.Context(), c, everything, time.Millisecond); err == nil || !strings.Contains(err.Error(), "check that it runs") {
		t.Errorf("with no provider: got %v", err)
	}
	p.Status = fleet.RolloutPolicyStatus{State: fleet.Paused, ObservedGeneration: p.Generation}
	must(t, c.Update(t.Context(), p))
	must(t, stop.AwaitProvider(t.Context(), c, everything, time.Minute))
}

func TestALiftRemovesAPolicyThatTheProviderWouldKeep(t *testing.T) {
	c, p := placed(t, addFinalizer)
	must(t, stop.Lift(t.Context(), c, p))
	if err := c.Get(t.Context(), client.ObjectKeyFromObject(p), p); !apierrors.IsNotFound(err) {
		t.Errorf("got %v, want the policy gone", err)
	}
	must(t, stop.Lift(t.Context(), c, p))
}
