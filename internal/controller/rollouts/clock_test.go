package rollouts

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/metrics"
	"github.com/providergke/provider-gke/internal/rollout"
)

// These tests move only the injected clock. They run under synctest, where no real timer
// fires while the test is busy, so they fail if the controller waits on any other clock.

var mondayNoon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

const poolUID = "pool"

// A fakeStore holds one policy, and one pool that requests a slot. It discards each
// status, so every round reads the pool from here and not from a cache.
type fakeStore struct {
	rollout.Store
	policy      *v1alpha1.RolloutPolicy
	unavailable atomic.Bool
}

func newFakeStore(budgets ...v1alpha1.Budget) *fakeStore {
	return &fakeStore{policy: &v1alpha1.RolloutPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: "p", Generation: 1},
		Spec:       v1alpha1.RolloutPolicySpec{Budgets: budgets},
	}}
}

func (s *fakeStore) Policies(context.Context) ([]*v1alpha1.RolloutPolicy, error) {
	if s.unavailable.Load() {
		return nil, errors.New("the API server is unavailable")
	}
	return []*v1alpha1.RolloutPolicy{s.policy.DeepCopy()}, nil
}

func (s *fakeStore) Members(context.Context) ([]*rollout.Member, error) {
	pool := rollout.Member{Holder: v1alpha1.Holder{Kind: "NodePool", Name: "pool", UID: poolUID}, Generation: 1}
	report := &shared.Rollout{Generation: 1, Requests: []shared.SlotRequest{{Nodes: 1}}}
	return []*rollout.Member{pool.Observe(shared.PoolStatus{Status: shared.Status{Rollout: report}}, journal.Journal{})}, nil
}

func (s *fakeStore) SaveStatus(context.Context, *v1alpha1.RolloutPolicy, rollout.News) error {
	return nil
}

func (s *fakeStore) SaveMetadata(context.Context, *v1alpha1.RolloutPolicy) error { return nil }

// startLoop runs the controller's loop until the test ends, and waits for its first turn.
func startLoop(t *testing.T, store *fakeStore, clk *testingclock.FakeClock) *Rollouts {
	t.Helper()
	r := &Rollouts{
		log:          logging.NewNopLogger(),
		clock:        clk,
		pollInterval: 24 * time.Hour,
		store:        store,
		metrics:      &metrics.Rollouts{},
		wakeLoop:     make(chan struct{}, 1),
	}
	r.members = newMemberWatch(nil, r.signalLoop)
	r.policies = newPolicyWatch(clk, r.onPolicyChange)
	r.policies.OnAdd(store.policy, true)
	r.policies.markKnown()
	go r.run(t.Context())
	synctest.Wait()
	return r
}

// advance moves the clock, and waits until the controller has done all that became due.
func advance(clk *testingclock.FakeClock, d time.Duration) {
	clk.Step(d)
	synctest.Wait()
}

func poolHasGrant(r *Rollouts) bool {
	decision := r.decisions.get(poolUID)
	return decision != nil && decision.Grant != nil
}

func TestTheLoopGrantsASlotWhenAFreezeEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clk := testingclock.NewFakeClock(mondayNoon)
		frozenUntilFive := v1alpha1.Budget{Rolls: "0", Schedule: "0 9 * * 1", Duration: "8h"}
		r := startLoop(t, newFakeStore(frozenUntilFive), clk)

		advance(clk, 5*time.Hour-time.Second)
		if poolHasGrant(r) {
			t.Fatal("got a grant a second before the freeze ends, want none")
		}
		advance(clk, time.Second)
		if !poolHasGrant(r) {
			t.Error("got no grant when the freeze ends, want one")
		}
	})
}

func TestTheLoopRetriesAFailedRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clk := testingclock.NewFakeClock(mondayNoon)
		store := newFakeStore()
		store.unavailable.Store(true)
		r := startLoop(t, store, clk)
		if poolHasGrant(r) {
			t.Fatal("got a grant from a round that failed, want none")
		}

		store.unavailable.Store(false)
		advance(clk, maxRetryWait)
		if !poolHasGrant(r) {
			t.Error("got no grant after the backoff, want one")
		}
	})
}

func TestTheWaitForTheFirstListOfPoliciesIsLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clk := testingclock.NewFakeClock(mondayNoon)
		w := newPolicyWatch(clk, func() {})
		go w.limitWait(t.Context())
		var waitOver atomic.Bool
		go func() {
			w.awaitFirstList(t.Context())
			waitOver.Store(true)
		}()
		synctest.Wait()

		advance(clk, firstListWait-time.Second)
		if waitOver.Load() {
			t.Fatal("the wait ended a second early")
		}
		advance(clk, time.Second)
		if !waitOver.Load() {
			t.Fatal("the wait has not ended")
		}
		if _, whyUnknown := w.current(); whyUnknown == "" {
			t.Error("the policies count as known, though they were never listed")
		}
	})
}
