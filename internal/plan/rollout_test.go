package plan_test

import (
	"testing"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
)

func governed(in *plan.Input) { in.RolloutDecision = &gate.RolloutDecision{Policies: []string{"p"}} }

func stateOf(p *plan.Plan, path string) shared.ValueState {
	for _, target := range p.Rollout.Targets {
		if target.Path == path {
			return target.State
		}
	}
	return ""
}

func TestASizeInFluxIsNotDone(t *testing.T) {
	for name, tc := range map[string]struct {
		nodes  []int64
		adjust func(*plan.Input)
		want   shared.ValueState
	}{
		"Reached":         {[]int64{2}, func(*plan.Input) {}, shared.ValueDone},
		"YetToShrink":     {[]int64{5}, func(*plan.Input) {}, shared.ValuePending},
		"YetToGrow":       {[]int64{1}, func(*plan.Input) {}, shared.ValueNotApplied},
		"AnOperationRuns": {[]int64{5}, func(in *plan.Input) { in.Running = &gke.Operation{} }, shared.ValueUnknown},
		"AGrowthOfOursRuns": {[]int64{2}, func(in *plan.Input) {
			in.Journal.Write = &journal.Write{Method: fields.SetNodePoolSize, Fields: []string{"nodeCount"}, Operation: "op-1"}
		}, shared.ValueUnknown},
		"Unreadable": {[]int64{5}, func(in *plan.Input) { in.Sizes = nil }, shared.ValueUnknown},
	} {
		in := input(t, `{for: {nodeCount: 2}}`, `{initialNodeCount: 2}`, tc.nodes...)
		governed(&in)
		tc.adjust(&in)
		if got := stateOf(decide(t, in), "nodeCount"); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestAControlPlaneThatEmulatesHasNotRunItsVersion(t *testing.T) {
	for emulated, want := range map[string]shared.ValueState{"1.33": shared.ValueRolling, "": shared.ValueDone} {
		p := clusterStory(t, governed, moment{spec: `{minMasterVersion: "1.34"}`, live: `{currentMasterVersion: 1.34.3-gke.1, currentEmulatedVersion: "` + emulated + `"}`})
		if got := stateOf(p, "minMasterVersion"); got != want {
			t.Errorf("emulating %q: got %s, want %s", emulated, got, want)
		}
	}
}

func TestAFollowerRetriesOnlyTheVersionThatItFailedAt(t *testing.T) {
	in := input(t, `{}`, `{version: 1.33.5-gke.1}`, 3)
	in.Disruption.FollowControlPlane, in.ControlPlane.Version = true, "1.33.9-gke.1"
	first := decide(t, in)
	j := begin(first)
	j.Write.Roll = first.Next.Step().Roll
	in.Journal = j.Follow("op", false).End(&gke.Operation{Failure: "it failed"}, in.Now, in.Retry)
	governed(&in)

	for version, want := range map[string]shared.ValueState{"1.33.9-gke.1": shared.ValueFailed, "1.34.3-gke.1": shared.ValuePending} {
		in.ControlPlane.Version = version
		p := decide(t, in)
		_, isRetry := journal.FailureAt(p.Journal.Failures, p.ChangeID("version"))
		if got := stateOf(p, "version"); got != want || isRetry != (want == shared.ValueFailed) {
			t.Errorf("at %s: got %s and the failures %v, want %s", version, got, p.Journal.Failures, want)
		}
	}
}

func TestAFailureOutlastsARevertUntilThePoliciesKnowOfIt(t *testing.T) {
	s := startRoll(t, "maxSurge: 1")
	governed(&s.in)
	s.in.Journal.Write.Slot = &shared.SlotRequest{Changes: []string{s.last.ChangeID("nodeConfig.machineType")}}
	s.do("fails")
	s.do("revert")
	s.pass()
	failures := s.in.Journal.Failures
	if len(failures) != 1 || failures[0].Cause != shared.CauseFailed || failures[0].Message != "it failed" {
		t.Fatalf("got the failures %v, want the roll's", failures)
	}

	s.in.RolloutDecision.KnownFailures = failures
	s.pass()
	if left := s.in.Journal.Failures; len(left) > 0 {
		t.Errorf("got the failures %v, want none", left)
	}
}

func TestARollCountsAsCancelledOnceItIsToldToStop(t *testing.T) {
	s := startRoll(t, "maxSurge: 1")
	governed(&s.in)
	s.do("cancel")
	s.pass()
	if failures := s.in.Journal.Failures; len(failures) != 1 || failures[0].Cause != shared.CauseCancelled {
		t.Errorf("got the failures %v, want a cancel", failures)
	}
}

func TestARollbackCountsTheNodesThatItTakesOut(t *testing.T) {
	s := startRoll(t, "maxSurge: 1, maxUnavailable: 1")
	s.do("fails")
	s.do("revert")
	if step := decide(t, s.in).Next.Step(); step.Calls[0] != "rollback" || step.Nodes != 2 {
		t.Errorf("got the step %+v, want a rollback of 2 nodes at once", step)
	}
}
