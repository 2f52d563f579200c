package rollouts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	kmeta "k8s.io/apimachinery/pkg/api/meta"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/rollout"
)

// firstListWait is how long after a start the members' reconciles wait for the policies
// to be listed. After that they go on, and hold only their disruptive calls.
const firstListWait = 5 * time.Second

// A policyWatch keeps the compiled RolloutPolicies, to tell which policies govern an
// object. Slots are never decided on these copies: a round reads the policies again.
type policyWatch struct {
	clock clock.Clock
	// onChange is called after a policy has changed, and when the policies become known.
	onChange func()

	// waitOver is closed once the policies are known, or are not worth waiting for any longer.
	waitOver     chan struct{}
	waitOverOnce sync.Once

	mu sync.RWMutex
	// policies is sorted by name. The slice is replaced, never modified, so a reader may keep it.
	policies []*rollout.Policy
	// whyUnknown says why policies may be incomplete. It is empty once they are known.
	whyUnknown string
}

func newPolicyWatch(clk clock.Clock, onChange func()) *policyWatch {
	return &policyWatch{
		clock:      clk,
		onChange:   onChange,
		waitOver:   make(chan struct{}),
		whyUnknown: "the provider has yet to read the RolloutPolicies",
	}
}

// current returns the policies. If whyUnknown is not empty, some may be missing.
func (w *policyWatch) current() (policies []*rollout.Policy, whyUnknown string) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.policies, w.whyUnknown
}

// awaitFirstList blocks until the policies are known, or firstListWait has passed since the start.
func (w *policyWatch) awaitFirstList(ctx context.Context) {
	select {
	case <-w.waitOver:
	case <-ctx.Done():
	}
}

// run watches the policies until ctx ends. whenServed must call its argument once
// the API server serves the kind RolloutPolicy.
func (w *policyWatch) run(ctx context.Context, mgr manager.Manager, whenServed func(callback func())) {
	kind := v1alpha1.RolloutPolicyGroupVersionKind
	if _, err := mgr.GetRESTMapper().RESTMapping(kind.GroupKind(), kind.Version); kmeta.IsNoMatchError(err) {
		// No policy can exist while the kind is not served.
		w.markKnown()
	}
	go w.limitWait(ctx)

	served := make(chan struct{})
	whenServed(func() { close(served) })
	select {
	case <-ctx.Done():
		return
	case <-served:
	}

	err := w.runInformer(ctx, mgr)
	if err != nil && ctx.Err() == nil {
		w.recordError(err)
		w.endWait()
		mgr.GetLogger().Error(err, "Cannot follow RolloutPolicies, so disruptive changes are held")
	}
}

// limitWait ends the wait for the first list after firstListWait.
func (w *policyWatch) limitWait(ctx context.Context) {
	timer := w.clock.NewTimer(firstListWait)
	defer timer.Stop()
	select {
	case <-timer.C():
		w.endWait()
	case <-w.waitOver:
	case <-ctx.Done():
	}
}

func (w *policyWatch) endWait() { w.waitOverOnce.Do(func() { close(w.waitOver) }) }

// runInformer feeds the watch from a cache of its own until ctx ends. The manager waits
// for its cache to sync, so if the provider were forbidden to list the policies, an
// informer in that cache would keep every controller from starting.
func (w *policyWatch) runInformer(ctx context.Context, mgr manager.Manager) error {
	policyCache, err := cache.New(mgr.GetConfig(), cache.Options{
		Scheme:           mgr.GetScheme(),
		Mapper:           mgr.GetRESTMapper(),
		HTTPClient:       mgr.GetHTTPClient(),
		DefaultTransform: cache.TransformStripManagedFields(),
		DefaultWatchErrorHandler: func(ctx context.Context, r *toolscache.Reflector, err error) {
			w.recordError(err)
			toolscache.DefaultWatchErrorHandler(ctx, r, err)
		},
	})
	if err != nil {
		return err
	}
	informer, err := policyCache.GetInformer(ctx, &v1alpha1.RolloutPolicy{})
	if err != nil {
		return err
	}
	handler, err := informer.AddEventHandler(w)
	if err != nil {
		return err
	}
	go func() {
		if toolscache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
			w.markKnown()
		}
	}()
	return policyCache.Start(ctx)
}

// OnAdd implements toolscache.ResourceEventHandler.
func (w *policyWatch) OnAdd(object any, _ bool) {
	if p, ok := object.(*v1alpha1.RolloutPolicy); ok {
		w.set(p.Name, rollout.Compile(p))
	}
}

// OnUpdate implements toolscache.ResourceEventHandler.
func (w *policyWatch) OnUpdate(_, object any) { w.OnAdd(object, false) }

// OnDelete implements toolscache.ResourceEventHandler.
func (w *policyWatch) OnDelete(object any) {
	if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
		w.set(name.Name, nil)
	}
}

// set adds or replaces the policy that has a name. It removes that policy if p is nil.
func (w *policyWatch) set(name string, p *rollout.Policy) {
	w.mu.Lock()
	policies := slices.DeleteFunc(slices.Clone(w.policies), func(other *rollout.Policy) bool { return other.Name == name })
	if p != nil {
		policies = append(policies, p)
	}
	slices.SortFunc(policies, func(a, b *rollout.Policy) int { return cmp.Compare(a.Name, b.Name) })
	w.policies = policies
	w.mu.Unlock()
	w.onChange()
}

// markKnown records that the watch has every policy that exists.
func (w *policyWatch) markKnown() {
	w.mu.Lock()
	w.whyUnknown = ""
	w.mu.Unlock()
	w.endWait()
	w.onChange()
}

// recordError keeps an error as the reason why the policies are unknown. An error after
// the first list is ignored, because an object reads its policies again to take a slot.
func (w *policyWatch) recordError(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.whyUnknown != "" {
		w.whyUnknown = fmt.Sprintf("the provider cannot read RolloutPolicies: %v", err)
	}
}
