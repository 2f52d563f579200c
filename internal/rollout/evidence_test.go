package rollout_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// showing gives a member's first value some evidence. Unless that is pending, the member asks whether it must go on watching.
func showing(evidence shared.Evidence) memberOption {
	return func(o *object) {
		o.report.Values[0].Workloads = evidence
		if evidence != shared.EvidencePending {
			o.report.Watches = []string{o.report.Values[0].ID}
		}
	}
}

func canaryRequiresWorkloads(s *spec) { s.Stages[0].RequireWorkloads = true }
func canaryHasNoSoak(s *spec)         { s.Stages[0].Soak = "" }

// rolledCanary has a canary that has just finished x, and prod waiting for it.
func rolledCanary(t *testing.T, options ...specOption) (_ *story, ranX memberOption) {
	t.Helper()
	s := newStory(t, canaryThenProd(options...))
	s.set("canary", rolling("x", 1))
	s.set("prod", requestsX)
	s.wait(poll)
	return s, s.done("x")
}

func TestABlindProofIsNamedAndMayCountForNothing(t *testing.T) {
	for name, tc := range map[string]struct {
		canaries []shared.Evidence
		blind    string
	}{
		"PodsRanWell":          {canaries: []shared.Evidence{shared.EvidenceWell}},
		"OneOfTwoRanPods":      {canaries: []shared.Evidence{shared.EvidenceNoPods, shared.EvidenceWell}},
		"NoneRanPods":          {canaries: []shared.Evidence{shared.EvidenceNoPods}, blind: "no member has run pods"},
		"OneOfTwoWasUnseen":    {canaries: []shared.Evidence{shared.EvidenceWell, shared.EvidenceUnseen}, blind: "cluster was unseen"},
		"ItWasCreatedWithIt":   {canaries: []shared.Evidence{""}, blind: "in a change that was watched"},
		"ItsHarmWasJustAgreed": {canaries: []shared.Evidence{shared.EvidenceAccepted}, blind: "regression was accepted"},
	} {
		for _, requires := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				s, ranX := rolledCanary(t, func(s *spec) { s.Stages[0].RequireWorkloads = requires })
				for i, evidence := range tc.canaries {
					s.set("canary"+strings.Repeat("2", i), ranX, showing(evidence))
				}
				s.wait(2 * time.Hour)
				if got := s.status().Changes[0].Blind; !strings.Contains(got, tc.blind) || (got == "") != (tc.blind == "") {
					t.Errorf("the change is blind as %q, want %q", got, tc.blind)
				}
				if !requires || tc.blind == "" {
					s.want(v1alpha1.Waiting, "prod")
					return
				}
				s.want(v1alpha1.AwaitingApproval, "")
				s.wantMessage("requireWorkloads", tc.blind, "--skip canary")

				approved("prod", "x")(&s.store.policy.Spec)
				s.wait(poll)
				s.want(v1alpha1.AwaitingApproval, "")
				approved("prod", "x", "canary")(&s.store.policy.Spec)
				s.wait(poll)
				s.want(v1alpha1.Waiting, "prod")
			})
		}
	}
}

func TestAStageWithNoSoakStillWaitsForTheGrace(t *testing.T) {
	s, ranX := rolledCanary(t, canaryHasNoSoak)
	s.set("canary", ranX, showing(shared.EvidencePending))
	s.wait(time.Hour)
	s.want(v1alpha1.Soaking, "")
	s.wantMessage("startupGrace")

	s.set("canary", ranX, showing(shared.EvidenceWell))
	s.wait(0)
	s.want(v1alpha1.Waiting, "prod")
}

func TestARequiredSoakStartsWithTheFirstPods(t *testing.T) {
	s, ranX := rolledCanary(t, canaryRequiresWorkloads)
	s.set("canary", ranX, showing(shared.EvidenceNoPods))
	s.wait(3 * time.Hour)
	s.set("canary", ranX, showing(shared.EvidenceWell))
	s.wait(time.Hour - poll)
	s.want(v1alpha1.Soaking, "")
	s.wait(2 * poll)
	s.want(v1alpha1.Waiting, "prod")
}

func TestRequiringWorkloadsLaterVoidsABlindProof(t *testing.T) {
	s, ranX := rolledCanary(t)
	s.set("canary", ranX, showing(shared.EvidenceUnseen))
	s.wait(2 * time.Hour)
	s.want(v1alpha1.Waiting, "prod")
	canaryRequiresWorkloads(&s.store.policy.Spec)
	s.wait(0)
	s.want(v1alpha1.AwaitingApproval, "")
}

func TestAShrinkNeedsNoEvidence(t *testing.T) {
	s := newStory(t, canaryThenProd(canaryRequiresWorkloads))
	s.set("canary", s.done("x"), atPath("nodeCount"))
	s.set("prod", requestsX, atPath("nodeCount"))
	s.wait(2 * time.Hour)
	s.want(v1alpha1.Waiting, "prod")
}

func TestAMemberWatchesUntilItsStageHasProvenTheValue(t *testing.T) {
	s, ranX := rolledCanary(t)
	mayStop := func() bool { return slices.Contains(s.decision.RolloutDecisions["canary"].OffTrial, "x") }
	s.set("canary", ranX, showing(shared.EvidenceWell))
	// The soak is watched even if prod's edit has yet to arrive.
	s.remove("prod")
	s.wait(time.Hour - poll)
	if mayStop() {
		t.Error("the canary may stop watching during its soak")
	}
	s.wait(2 * poll)
	if !mayStop() {
		t.Error("the canary must go on watching after its soak")
	}
}

func TestARegressionHaltsTheValueUntilARetryHasGotThroughItsGrace(t *testing.T) {
	s, _ := rolledCanary(t, canaryHasNoSoak)
	s.set("canary", s.failed("x", shared.CauseRegressed))
	s.wait(poll)
	s.want(v1alpha1.Halted, "")
	s.wantMessage("saw its workloads get worse")

	ranX := s.done("x")
	s.set("canary", ranX, showing(shared.EvidencePending))
	s.wait(time.Hour)
	s.want(v1alpha1.Halted, "")
	s.set("canary", ranX, showing(shared.EvidenceWell))
	s.wait(poll)
	s.want(v1alpha1.Waiting, "prod")
}
