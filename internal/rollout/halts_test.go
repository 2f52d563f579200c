package rollout_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// haltedStory has two canaries and prod. The first canary has failed at x, and the others wait for it.
func haltedStory(t *testing.T) *story {
	t.Helper()
	s := newStory(t, canaryThenProd())
	s.set("canary1", s.failed("x", shared.CauseFailed))
	s.set("canary2", requestsX)
	s.set("prod", requestsX)
	s.wait(poll)
	s.want(v1alpha1.Halted, "")
	return s
}

func TestAHaltOutlivesItsEvidence(t *testing.T) {
	reverted := hasRun("old", 0)
	for name, event := range map[string]func(*story){
		"TheFailedMemberIsReverted":   func(s *story) { s.set("canary1", reverted) },
		"TheFailedMemberIsDeleted":    func(s *story) { s.remove("canary1") },
		"TheFailedMemberOnlyObserves": func(s *story) { s.set("canary1", hasValue("x", shared.ValueNotApplied)) },
		"TheFailedMemberIsUnreadable": func(s *story) { s.set("canary1", unreadable) },
		"TheProviderRestarts": func(s *story) {
			s.remove("canary1")
			s.restartAfter(time.Hour)
		},
		"ThePolicyIsRestoredWithoutItsStatus": func(s *story) {
			s.remove("canary1")
			s.store.policy.Status = status{}
		},
		"ThePolicyIsReplacedWithoutItsAnnotations": func(s *story) {
			s.remove("canary1")
			s.store.policy.Annotations = nil
		},
		"EveryOtherMemberOnlyObservesForAWhile": func(s *story) {
			s.remove("canary1")
			s.remove("prod")
			s.set("canary2", hasValue("x", shared.ValueNotApplied))
			s.wait(poll)
			s.set("canary2", requestsX)
		},
		"TheLastToBeRevertedCannotBeRead": func(s *story) {
			s.set("canary1", reverted)
			s.set("canary2", reverted)
			s.set("prod", unreadable)
			s.wait(poll)
			s.set("canary2", requestsX)
		},
		"TheResumeIsForAnotherTime": func(s *story) {
			s.store.policy.Spec.Resumed = []v1alpha1.Resumption{{Change: "x", HaltedAt: ago(-time.Hour)}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := haltedStory(t)
			event(s)
			s.wait(3 * time.Hour)
			s.want(v1alpha1.Halted, "")
			s.wantMessage("NodePool canary1 failed at it, at 2027-01-04T12:00:00Z", "kubectl gke-pools resume p x")
		})
	}
}

func TestAHaltEndsOnceNobodyWantsTheValue(t *testing.T) {
	s := haltedStory(t)
	// No revert would touch a pool that has had the value for long.
	s.set("prod2", hasRun("x", 1000*time.Hour))
	for _, name := range []string{"canary1", "prod", "canary2"} {
		s.want(v1alpha1.Halted, "")
		s.set(name, hasRun("old", 0))
		s.wait(0)
	}
	s.want(v1alpha1.Idle, "")
	if p := s.store.policy; len(p.Status.Halts)+len(p.Annotations)+len(p.Finalizers) > 0 {
		t.Errorf("the halt has left something behind: %+v", p)
	}
}

func TestAMemberThatTookTheValueInThisRollOutKeepsTheHalt(t *testing.T) {
	s := haltedStory(t)
	s.set("canary2", s.done("x"))
	s.remove("canary1")
	s.remove("prod")
	s.wait(3 * time.Hour)
	s.want(v1alpha1.Halted, "")
	s.wantMessage("NodePool canary2 does")
}

func TestAHaltEndsOnceTheFailedMemberHasSucceededAndSoaked(t *testing.T) {
	s := haltedStory(t)
	// A renamed object is the same member.
	s.remove("canary1")
	s.set("canary9", s.done("x"), func(o *object) { o.Resource = "canary1" })
	s.wait(time.Hour)
	s.want(v1alpha1.Halted, "")
	s.wait(poll)
	s.want(v1alpha1.Waiting, "canary2")
}

func TestAResumeEndsOneHalt(t *testing.T) {
	s := haltedStory(t)
	s.resume()
	s.wait(poll)
	s.want(v1alpha1.Waiting, "canary2")

	// A sync that drops the entry again changes nothing.
	resumed := s.store.policy.Spec.Resumed
	s.store.policy.Spec.Resumed = nil
	s.wait(poll)
	s.want(v1alpha1.Waiting, "canary2")

	s.store.policy.Spec.Resumed = resumed
	s.set("canary1", s.failed("x", shared.CauseFailed))
	s.wait(poll)
	s.want(v1alpha1.Halted, "")
}

func TestAFailedRetryKeepsTheTimeThatAResumeNames(t *testing.T) {
	s := haltedStory(t)
	haltedAt := s.status().Halts[0].HaltedAt
	s.set("canary1", s.failed("x", shared.CauseFailed))
	s.wait(poll)
	if got := s.status().Halts[0].HaltedAt; got != haltedAt {
		t.Errorf("after a retry, haltedAt moved from %s to %s", haltedAt, got)
	}
	s.set("canary2", s.failed("x", shared.CauseFailed))
	s.wait(poll)
	if got := s.status().Halts[0].HaltedAt; got == haltedAt {
		t.Error("another member's failure left haltedAt as it was")
	}
}

func TestAHaltSaysWhatHappened(t *testing.T) {
	for want, event := range map[string]func(*story){
		"canary failed at it":            func(s *story) { s.set("canary", s.failed("x", shared.CauseFailed)) },
		"canary had its roll cancelled":  func(s *story) { s.set("canary", s.failed("x", shared.CauseCancelled)) },
		"canary broke while it soaked":   func(s *story) { s.set("canary", s.done("x"), s.broken()) },
		"canary was deleted in mid-roll": func(s *story) { s.remove("canary") },
	} {
		s := newStory(t, canaryThenProd())
		s.set("canary", rolling("x", 1))
		s.set("prod", requestsX)
		s.wait(poll)
		event(s)
		s.wait(poll)
		s.want(v1alpha1.Halted, "")
		s.wantMessage(want)
	}
}

func TestARenameInMidRollHaltsNothing(t *testing.T) {
	s := newStory(t, spec{})
	s.set("old", rolling("x", 1))
	s.wait(0)
	s.remove("old")
	s.set("new", rolling("x", 1), func(o *object) { o.Resource = "old" })
	s.wait(0)
	s.want(v1alpha1.Rolling, "")
}

func TestAMemberLearnsWhichFailuresAreOnRecord(t *testing.T) {
	s := haltedStory(t)
	if known := s.decision.RolloutDecisions["canary1"].KnownFailures; len(known) != 1 || known[0].Change != "x" {
		t.Errorf("got known failures %v, want that at x", known)
	}
}

func TestADeletedPolicyStaysWhileItIsBusy(t *testing.T) {
	s := haltedStory(t)
	s.store.policy.DeletionTimestamp = new(metav1.NewTime(s.at))
	s.remove("canary1")
	s.wait(poll)
	s.want(v1alpha1.Halted, "")
	ready := s.status().Conditions[0]
	if len(s.store.policy.Finalizers) != 1 || ready.Reason != "Deleting" || ready.Message != s.status().Warnings[0] {
		t.Errorf("got finalizers %v and status %+v, want the policy to stay and say so", s.store.policy.Finalizers, s.status())
	}

	s.remove("canary2")
	s.remove("prod")
	s.wait(0)
	if finalizers := s.store.policy.Finalizers; len(finalizers) > 0 {
		t.Errorf("got finalizers %v, want none", finalizers)
	}
}

func TestHaltsStayBounded(t *testing.T) {
	for name, changeOf := range map[string]func(int) string{
		"OneChange":   func(int) string { return "x" },
		"ManyChanges": func(i int) string { return fmt.Sprint("change", i) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, spec{})
			for i := range 500 {
				s.set(fmt.Sprint("pool", i), s.failed(changeOf(i), shared.CauseCancelled))
			}
			s.set("next", requests(changeOf(499), 1))
			s.wait(poll)
			saves := s.store.saves
			s.wait(3 * poll)
			s.want(v1alpha1.Halted, "")
			if text, _ := json.Marshal(s.store.policy); len(text) > 128*1024 || s.store.saves != saves {
				t.Errorf("the policy has %d bytes, and was written %d times more", len(text), s.store.saves-saves)
			}
		})
	}
}

func TestAHaltOfRelease498ca67CarriesOn(t *testing.T) {
	s := newStory(t, canaryThenProd())
	s.store.policy.Status = status{ObservedGeneration: 1, Changes: []v1alpha1.Change{{
		ID: "x", State: v1alpha1.Halted, Stage: "canary", Failed: 1, Waiting: 1,
		Message: "NodePool canary1 failed at it, was cancelled, or broke while it soaked; its conditions say which",
	}}}
	s.set("canary1", hasRun("old", 0))
	s.set("canary2", requestsX)
	s.wait(poll)
	s.want(v1alpha1.Halted, "")
	s.wantMessage("NodePool canary1 failed at it")
}
