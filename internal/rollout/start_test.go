package rollout_test

import (
	"errors"
	"testing"

	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/rollout"
)

// storeWithGrant returns a store whose policy has granted the request that startA makes.
func storeWithGrant() *fakeStore {
	return &fakeStore{policy: policy("p", spec{}, storedSlot("a", v1alpha1.Granted, slotRequest("x", 2)))}
}

func startA(t *testing.T, s *fakeStore) error {
	t.Helper()
	return rollout.Start(t.Context(), s, map[string]shared.SlotRequest{"p": slotRequest("x", 2)}, "a")
}

func TestStartTurnsAGrantIntoARunningSlot(t *testing.T) {
	for name, conflicts := range map[string]int{"AtOnce": 0, "AfterConflicts": 2} {
		t.Run(name, func(t *testing.T) {
			s := storeWithGrant()
			s.conflicts = conflicts
			if err := startA(t, s); err != nil {
				t.Fatal(err)
			}
			if got := slots(s.policy.Status); got != "a:Running" {
				t.Errorf("got slots %q, want a:Running", got)
			}
		})
	}
}

func TestStartNeedsNoSlotFromADeletedPolicy(t *testing.T) {
	if err := startA(t, &fakeStore{}); err != nil {
		t.Errorf("got error %v, want none", err)
	}
}

func TestStartGivesUpOnEndlessConflicts(t *testing.T) {
	s := storeWithGrant()
	s.conflicts = 1000
	if err := startA(t, s); !kerrors.IsConflict(err) {
		t.Errorf("got error %v, want a conflict", err)
	}
}

func TestStartRefusesWithoutAValidGrant(t *testing.T) {
	cases := map[string]func(*v1alpha1.RolloutPolicy){
		"TheGrantWasTakenBack":      func(p *v1alpha1.RolloutPolicy) { p.Status.Slots = nil },
		"TheSlotIsAlreadyRunning":   func(p *v1alpha1.RolloutPolicy) { p.Status.Slots[0].State = v1alpha1.Running },
		"TheGrantIsForAnotherUID":   func(p *v1alpha1.RolloutPolicy) { p.Status.Slots[0].UID = "other" },
		"TheGrantIsForFewerNodes":   func(p *v1alpha1.RolloutPolicy) { p.Status.Slots[0].Nodes = 1 },
		"TheGrantIsForAnotherValue": func(p *v1alpha1.RolloutPolicy) { p.Status.Slots[0].Changes = []string{"y"} },
		"ThePolicyHasBeenEdited":    func(p *v1alpha1.RolloutPolicy) { p.Generation++ },
	}
	for name, edit := range cases {
		t.Run(name, func(t *testing.T) {
			s := storeWithGrant()
			edit(s.policy)
			if err := startA(t, s); !errors.Is(err, rollout.ErrNoSlot) {
				t.Errorf("got error %v, want %v", err, rollout.ErrNoSlot)
			}
		})
	}
}
