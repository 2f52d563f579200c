package rollout_test

import (
	"testing"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// soakingStory has a canary that is 40 minutes into its soak of an hour, and prod waiting for it.
func soakingStory(t *testing.T) (_ *story, ranX memberOption) {
	t.Helper()
	s := newStory(t, canaryThenProd())
	s.set("canary", rolling("x", 1))
	s.set("prod", requestsX)
	s.wait(poll)
	ranX = s.done("x")
	s.set("canary", ranX)
	s.wait(40 * time.Minute)
	s.want(v1alpha1.Soaking, "")
	return s, ranX
}

func TestASoakIsTimeThatWasWatched(t *testing.T) {
	const unbroken, startedAgain = 21 * time.Minute, 61 * time.Minute
	// interrupt gives the canary an option for a time.
	interrupt := func(d time.Duration, option memberOption) func(*story, memberOption) {
		return func(s *story, ranX memberOption) {
			s.set("canary", ranX, option)
			s.at = s.at.Add(poll)
			s.wait(d - 2*poll)
			s.at = s.at.Add(poll)
			s.set("canary", ranX)
		}
	}
	for name, tc := range map[string]struct {
		event func(s *story, ranX memberOption)
		// left is how long prod must still wait after the event.
		left time.Duration
	}{
		"NothingHappens":    {func(*story, memberOption) {}, unbroken},
		"AFewReadsFail":     {interrupt(3*poll, unreadable), unbroken - 3*poll},
		"ManyReadsFail":     {interrupt(10*poll, unreadable), startedAgain},
		"TheCanaryIsPaused": {interrupt(10*poll, paused), startedAgain},
		"ItsNodesAreDown":   {interrupt(2*poll, func(o *object) { o.report.Health = shared.Unhealthy }), startedAgain},
		"AQuickRestart":     {func(s *story, _ memberOption) { s.restartAfter(2 * poll) }, unbroken - 2*poll},
		"ALongOutage":       {func(s *story, _ memberOption) { s.restartAfter(5 * time.Hour) }, startedAgain},
	} {
		t.Run(name, func(t *testing.T) {
			s, ranX := soakingStory(t)
			tc.event(s, ranX)
			if got := grantees(s.decision); got != "" {
				t.Fatalf("%s has a grant before anything has been read", got)
			}
			s.wait(tc.left - poll)
			s.want(v1alpha1.Soaking, "")
			s.wait(poll)
			s.want(v1alpha1.Waiting, "prod")
		})
	}
}

func TestARestartForgetsNoTroubleInASoak(t *testing.T) {
	for name, tc := range map[string]struct {
		trouble memberOption
		// left is how long prod must still wait after the restart.
		left time.Duration
	}{
		"NoTrouble":       {func(*object) {}, 18 * time.Minute},
		"ItsNodesAreDown": {func(o *object) { o.report.Health, o.report.HealthySince = shared.Unhealthy, "" }, 61 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			s, ranX := soakingStory(t)
			s.set("canary2", hasRun("x", 100*time.Hour))
			s.set("canary", ranX, tc.trouble)
			s.wait(2 * poll)
			wasHealthy := s.reports["canary"].HealthySince != ""

			s.restartAfter(poll)
			if !wasHealthy {
				s.set("canary", ranX, healthyFor(now.Sub(s.at)))
			}
			s.wait(tc.left - poll)
			s.want(v1alpha1.Soaking, "")
			s.wait(poll)
			s.want(v1alpha1.Waiting, "prod")
		})
	}
}

func TestASoakStartsAgainIfItsUnhealthyMemberLeaves(t *testing.T) {
	for name, leave := range map[string]func(*story){
		"ByDeletion": func(s *story) { s.remove("canary") },
		"ByRevert":   func(s *story) { s.set("canary", s.done("old"), returning) },
	} {
		t.Run(name, func(t *testing.T) {
			s, ranX := soakingStory(t)
			s.set("canary2", hasRun("x", 100*time.Hour))
			s.set("canary", ranX, func(o *object) { o.report.Health, o.report.HealthySince = shared.Unhealthy, "" })
			s.wait(time.Hour)
			leave(s)
			s.wait(time.Hour)
			s.want(v1alpha1.Soaking, "")
			s.wait(poll)
			s.want(v1alpha1.Waiting, "prod")
		})
	}
}

func TestACanaryThatBreaksWhileTheProviderIsDownHalts(t *testing.T) {
	s, ranX := soakingStory(t)
	s.restartAfter(5 * time.Hour)
	s.set("canary", ranX, s.broken())
	s.wait(0)
	s.want(v1alpha1.Halted, "")
}

func TestAProofIsAStoredFact(t *testing.T) {
	for name, tc := range map[string]struct {
		event   func(s *story, ranX memberOption)
		state   v1alpha1.State
		granted string
	}{
		"TheCanaryIsDeleted":    {func(s *story, _ memberOption) { s.remove("canary") }, v1alpha1.Waiting, "prod"},
		"TheCanaryIsPaused":     {func(s *story, ranX memberOption) { s.set("canary", ranX, paused) }, v1alpha1.Waiting, "prod"},
		"TheCanaryIsUnreadable": {func(s *story, ranX memberOption) { s.set("canary", ranX, unreadable) }, v1alpha1.Waiting, "prod"},
		"TheCanaryMovesOn":      {func(s *story, _ memberOption) { s.set("canary", s.done("y")) }, v1alpha1.Waiting, "prod"},
		"TheProviderRestarts":   {func(s *story, _ memberOption) { s.restartAfter(5 * time.Hour) }, v1alpha1.Waiting, "prod"},

		"TheCanaryIsReverted": {func(s *story, _ memberOption) { s.set("canary", s.done("old"), returning) }, v1alpha1.AwaitingApproval, ""},
		"TheCanaryBreaks":     {func(s *story, ranX memberOption) { s.set("canary", ranX, s.broken()) }, v1alpha1.Waiting, ""},
		"ACanaryJoins":        {func(s *story, _ memberOption) { s.set("canary2", rolling("x", 1)) }, v1alpha1.Rolling, ""},
		"TheSoakIsMadeLonger": {func(s *story, _ memberOption) { s.store.policy.Spec.Stages[0].Soak = "9h" }, v1alpha1.Soaking, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s, ranX := soakingStory(t)
			s.wait(time.Hour)
			s.want(v1alpha1.Waiting, "prod")
			tc.event(s, ranX)
			s.wait(poll)
			s.want(tc.state, tc.granted)
		})
	}
}

func TestAfterARestartAProvenStageIsReadBeforeTheNextGoesOn(t *testing.T) {
	s, _ := soakingStory(t)
	s.wait(time.Hour)
	s.restartAfter(5 * time.Hour)
	s.want(v1alpha1.Waiting, "")
}

func TestAProofAwaitsALateEdit(t *testing.T) {
	s, _ := soakingStory(t)
	s.set("prod")
	s.wait(time.Hour)
	saves := s.store.saves
	s.wait(time.Hour)
	s.want(v1alpha1.Idle, "")
	if s.store.saves != saves || !s.decision.Next.IsZero() {
		t.Errorf("a quiet policy was written %d times, and has a round at %s", s.store.saves-saves, s.decision.Next)
	}

	s.restartAfter(5 * time.Hour)
	s.set("prod", requestsX)
	s.wait(0)
	s.want(v1alpha1.Waiting, "prod")
}

func TestAStageThatRelease498ca67HasPassedStaysProven(t *testing.T) {
	for name, tc := range map[string]struct {
		spec    spec
		granted string
	}{
		"ByProof":    {canaryThenProd(), "prod2"},
		"ByApproval": {canaryThenProd(approved("prod", "x")), ""},
	} {
		s := newStory(t, tc.spec)
		s.store.policy.Status = status{ObservedGeneration: 1, Changes: []v1alpha1.Change{{ID: "x", State: v1alpha1.Waiting, Reached: "prod"}}}
		s.set("canary", soakedX)
		s.set("prod1", hasRun("x", 0))
		s.set("prod2", requestsX)
		s.wait(poll)
		if got := grantees(s.decision); got != tc.granted {
			t.Errorf("%s: got grants for %q, want %q", name, got, tc.granted)
		}
	}
}

func TestASoakCountsNoTimeBesideAMemberThatWasNeverHealthy(t *testing.T) {
	s := newStory(t, canaryThenProd())
	s.set("canary", s.done("x"), func(o *object) { o.report.Health, o.report.HealthySince = shared.Unhealthy, "" })
	s.set("canary2", s.done("x"))
	s.set("prod", requests("x", 1))
	s.wait(2 * time.Hour)
	s.remove("canary")
	s.wait(time.Hour)
	s.want(v1alpha1.Soaking, "")
	s.wait(poll)
	s.want(v1alpha1.Waiting, "prod")
}
