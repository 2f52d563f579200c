package rollout_test

import (
	"fmt"
	"testing"

	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/rollout"
)

// In each case pool b waits for the only slot, and the cache may be wrong about pool a.
func TestRoundIsSafeWithAStaleCache(t *testing.T) {
	var (
		waiter     = pool("b", requestsX)
		beforeRoll = pool("a")
		duringRoll = pool("a", rolling("x", 1))
		afterRoll  = pool("a", hasRun("x", 0))
		failedRoll = pool("a", hasValue("x", shared.ValueFailed), failedInJournal)

		slotRunning = storedSlot("a", v1alpha1.Running, slotRequest("x", 1))
		valueHalted = nextStatus(oneRoll, status{}, members{failedRoll, waiter})
	)
	cases := map[string]struct {
		stored       status
		cached, live *rollout.Member
		wantSlots    string
	}{
		"AStaleCopyFreesNoSlot":                 {stored: slotRunning, cached: beforeRoll, live: duringRoll, wantSlots: "a:Running"},
		"TheEndOfTheRollFreesTheSlot":           {stored: slotRunning, cached: afterRoll, live: afterRoll, wantSlots: "b:Granted"},
		"AHolderThatIsGoneFreesTheSlotAndHalts": {stored: slotRunning, cached: pool("c"), live: pool("c"), wantSlots: ""},
		"AStaleCopyInventsNoSlot":               {stored: status{ObservedGeneration: 1}, cached: duringRoll, live: afterRoll, wantSlots: "b:Granted"},
		"ALostStatusIsRebuiltFromTheJournals":   {stored: status{}, cached: beforeRoll, live: duringRoll, wantSlots: "a:Running"},
		"AStaleCopyLiftsNoHalt":                 {stored: valueHalted, cached: beforeRoll, live: failedRoll, wantSlots: ""},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			s := &fakeStore{policy: policy("p", oneRoll, tc.stored), members: members{tc.live, waiter}}
			if _, err := rollout.Round(t.Context(), s, cacheOf(tc.cached, waiter), watched); err != nil {
				t.Fatal(err)
			}
			if got := slots(s.policy.Status); got != tc.wantSlots {
				t.Errorf("got slots %q, want %q", got, tc.wantSlots)
			}
		})
	}
}

func TestAStaleCacheEndsNoHalt(t *testing.T) {
	failed := pool("a", hasValue("x", shared.ValueFailed), failedInJournal)
	s := &fakeStore{policy: policy("p", oneRoll, nextStatus(oneRoll, status{}, members{failed})), members: members{failed}}
	if _, err := rollout.Round(t.Context(), s, cacheOf(pool("a")), watched); err != nil {
		t.Fatal(err)
	}
	if len(s.policy.Status.Halts) != 1 {
		t.Errorf("got halts %v, want one", s.policy.Status.Halts)
	}
}

func TestRoundWithNothingNewWritesNothingAndReadsNoMember(t *testing.T) {
	all := members{pool("canary", rolling("x", 1)), pool("prod", requestsX)}
	stored := nextStatus(canaryThenProd(), status{}, all)
	s := &fakeStore{policy: policy("p", canaryThenProd(), stored), members: all}

	if _, err := rollout.Round(t.Context(), s, cacheOf(all...), watched); err != nil {
		t.Fatal(err)
	}
	if s.saves > 0 || s.memberReads > 0 {
		t.Errorf("got %d saves and %d reads of members, want none", s.saves, s.memberReads)
	}
}

func TestRoundWritesATruncatedStatusOnlyOnce(t *testing.T) {
	s := &fakeStore{policy: policy("p", oneRoll, status{})}
	for i := range 80 {
		s.members = append(s.members, pool(fmt.Sprint("m", i), requests(fmt.Sprint("c", i), 1)))
	}
	for range 3 {
		if _, err := rollout.Round(t.Context(), s, cacheOf(s.members...), watched); err != nil {
			t.Fatal(err)
		}
	}
	if s.saves != 1 || s.policy.Status.OmittedChanges != 30 {
		t.Errorf("got %d saves and %d omitted changes, want 1 and 30", s.saves, s.policy.Status.OmittedChanges)
	}
}

func TestRoundGrantsNothingIfItCannotSave(t *testing.T) {
	s := &fakeStore{policy: policy("p", spec{}, status{}), members: members{pool("a", requestsX)}, conflicts: 1}
	d, err := rollout.Round(t.Context(), s, nil, watched)
	if !kerrors.IsConflict(err) || grantees(d) != "" {
		t.Errorf("got grants for %q and error %v, want only a conflict", grantees(d), err)
	}
}
