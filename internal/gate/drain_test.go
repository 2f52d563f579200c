package gate_test

import (
	"testing"

	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
)

func TestTheStepsOfADrainPassTheSameGate(t *testing.T) {
	evict := func(purpose gate.Purpose, target gke.Name) gate.Step {
		s := step(purpose, fields.EvictPods, target, 0)
		s.DrainsAtOnce, s.Evictions = 2, make([]drain.Eviction, 1)
		return s
	}
	patch := func(purpose gate.Purpose, method fields.Method, pool string, has, wants drain.Marks) gate.Step {
		s := step(purpose, method, web, 0)
		s.DrainsAtOnce, s.Patches = 2, []drain.Patch{{Node: drain.Node{Pool: pool, Marks: has}, Marks: wants}}
		return s
	}
	none, cordoned := drain.Marks{}, drain.Marks{Cordoned: true}
	release := patch(gate.ReleaseNodes, fields.ReleaseNodes, "web", cordoned, none)
	deleteDrained := step(gate.Replace, fields.DeleteNodePool, web, 0)
	deleteDrained.DrainsAtOnce = 2

	stopped := func(f *gate.Facts) { f.RolloutDecision = gate.Known(&gate.RolloutDecision{Stopped: true}) }
	halted := func(f *gate.Facts) { f.Halt = gate.Known(gate.Halt{AllRolls: true}) }
	observes := func(f *gate.Facts) { f.Policy = gate.Known(gate.Policy{}) }
	protected := func(f *gate.Facts) { f.Protected = gate.Known(true) }
	atRisk := func(f *gate.Facts) { f.Clearance = gate.Known(gate.WorkloadsAtRisk) }

	for name, tc := range map[string]struct {
		step  gate.Step
		facts []edit
		want  gate.Law
	}{
		"ABudgetCountsTheNodesAtOnce": {step: evict(gate.Replace, web), facts: with(budget("2"))},
		"SoDoesTheDeletionAfterwards": {step: deleteDrained, facts: with(budget("2"))},
		"ABudgetThatIsTooSmall":       {evict(gate.Replace, web), with(budget("1", "Replacement")), gate.ByBudget},
		"WithoutASlot":                {evict(gate.Replace, web), with(stopped), gate.ByRollout},
		"DuringAHalt":                 {evict(gate.Replace, web), with(halted), gate.ByHalt},
		"WithWorkloadsAtRisk":         {evict(gate.Replace, web), with(atRisk), gate.ByWorkloads},
		"OfAnotherPool":               {evict(gate.Replace, other), nil, gate.ByOwnership},
		"CalledAnUpdate":              {evict(gate.Update, web), nil, gate.ByPolicy},
		"ACordonOfAnotherPoolsNode":   {patch(gate.Replace, fields.CordonNodes, "other", none, cordoned), nil, gate.ByPolicy},
		"ACordonCalledARelease":       {patch(gate.ReleaseNodes, fields.ReleaseNodes, "web", none, cordoned), nil, gate.ByPolicy},

		"NothingHoldsTheWayBack": {step: evict(gate.DrainBack, web), facts: with(budget("0"), stopped, halted)},
		"NorARelease":            {step: release, facts: with(budget("0"), stopped, halted, deleted, protected, atRisk)},
		"ButItNeedsUpdate":       {release, with(observes), gate.ByPolicy},

		"ADeletionUnderAFreeze": {step: evict(gate.PrepareDeletion, web), facts: with(deleted, budget("0"))},
		"ADeletionUnderAStop":   {evict(gate.PrepareDeletion, web), with(deleted, stopped), gate.ByRollout},
		"AProtectedDeletion":    {evict(gate.PrepareDeletion, web), with(deleted, protected), gate.ByProtection},
	} {
		t.Run(name, func(t *testing.T) {
			var got gate.Law
			if _, hold := gate.Admit(tc.step, factsWith(tc.facts...)); hold != nil {
				got = hold.Law
			}
			if got != tc.want {
				t.Errorf("held by %q, want %q", got, tc.want)
			}
		})
	}
}
