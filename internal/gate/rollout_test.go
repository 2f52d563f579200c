package gate_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
)

func governed(decision gate.RolloutDecision) edit {
	decision.Policies = []string{"a", "b"}
	return func(f *gate.Facts) { f.RolloutDecision = gate.Known(&decision) }
}

func TestADisruptiveStepNeedsItsSlot(t *testing.T) {
	making := func(s gate.Step, replaces string) gate.Step {
		s.Changes, s.Replaces = []string{"x"}, replaces
		return s
	}
	slot := func(id string, nodes int64, reasons ...string) *shared.SlotRequest {
		return &shared.SlotRequest{Changes: []string{id}, Nodes: nodes, Reasons: append(reasons, "Version")}
	}
	refused := func(needed *shared.SlotRequest, refusal gate.Refusal) *gate.Hold {
		return &gate.Hold{Law: gate.ByRollout, Message: refusal.Message, SlotRequest: *needed, Refusal: refusal}
	}
	undecided := func(needed *shared.SlotRequest) *gate.Hold {
		hold := refused(needed, gate.Refusal{Message: "a slot from RolloutPolicy a, b"})
		hold.Undecided = true
		return hold
	}
	granting := func(grant *shared.SlotRequest) []edit { return with(governed(gate.RolloutDecision{Grant: grant})) }
	refusing := func(id string) []edit {
		return with(governed(gate.RolloutDecision{Refusals: []gate.Refusal{{Changes: []string{id}, Message: "no"}}}))
	}
	silent := governed(gate.RolloutDecision{})

	roll, needs := making(step(gate.Update, fields.UpdateNodePool, web, 2), ""), slot("x", 2)
	cases := map[string]struct {
		step  gate.Step
		facts []edit
		slot  *shared.SlotRequest
		hold  *gate.Hold
	}{
		"WithoutAPolicy":       {step: roll},
		"NotYetAnswered":       {step: roll, facts: with(silent), hold: undecided(needs)},
		"Granted":              {step: roll, facts: granting(needs), slot: needs},
		"GrantedMore":          {step: roll, facts: granting(new(needs.And(*slot("y", 5)))), slot: needs},
		"GrantedFewerNodes":    {step: roll, facts: granting(slot("x", 1)), hold: undecided(needs)},
		"GrantedAnotherChange": {step: roll, facts: granting(slot("y", 2)), hold: undecided(needs)},
		"GrantedAnotherReason": {
			step: roll, facts: granting(&shared.SlotRequest{Changes: needs.Changes, Nodes: 2, Reasons: []string{"Image"}}), hold: undecided(needs),
		},
		"Refused":              {step: roll, facts: refusing("x"), hold: refused(needs, gate.Refusal{Changes: needs.Changes, Message: "no"})},
		"RefusedAnotherChange": {step: roll, facts: refusing("y"), hold: undecided(needs)},
		"ThePoliciesAreUnknown": {
			step: roll, facts: with(governed(gate.RolloutDecision{Unknown: "why"})), hold: refused(needs, gate.Refusal{Message: "held, as why", Stalled: true}),
		},
		"AnEmptyPoolStillAsks": {step: roll, facts: with(silent, sized(gate.Sizes{"web": 0})), hold: undecided(slot("x", 0))},
		"AControlPlaneAsks": {
			step: making(step(gate.Update, fields.UpdateCluster, cluster, 0), ""), facts: with(silent), hold: undecided(slot("x", 0)),
		},
		"ASuccessorCountsTheOldPool": {
			step: making(step(gate.Replace, fields.CreateNodePool, other, 0), "web"), facts: with(silent), hold: undecided(slot("x", 20)),
		},
		"TheOldPoolsDeletionCountsItsNodes": {
			step: making(step(gate.Replace, fields.DeleteNodePool, web, 0), ""), facts: with(silent), hold: undecided(slot("x", 20, "Replacement")),
		},
		"AnInPlaceEditNeedsNone":     {step: step(gate.Update, fields.UpdateNodePool, web, 0), facts: with(silent)},
		"ACreationNeedsNone":         {step: step(gate.Create, fields.CreateNodePool, other, 0), facts: with(silent)},
		"ARollbackNeedsNone":         {step: step(gate.Steer, fields.RollbackNodePool, web, 2), facts: with(silent)},
		"DeletingTheObjectNeedsNone": {step: step(gate.Delete, fields.DeleteNodePool, web, 0), facts: with(silent, deleted)},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			admitted, hold := gate.Admit(tc.step, factsWith(tc.facts...))
			if diff := cmp.Diff(tc.hold, hold); diff != "" || (admitted.Step() == nil) != (tc.hold != nil) {
				t.Fatalf("got step %v; the hold (-want +got):\n%s", admitted.Step(), diff)
			}
			if hold == nil && !cmp.Equal(tc.slot, admitted.Step().Slot) {
				t.Errorf("got slot %v, want %v", admitted.Step().Slot, tc.slot)
			}
		})
	}
	t.Run("ItsOwnBudgetComesFirst", func(t *testing.T) {
		if _, hold := gate.Admit(roll, factsWith(silent, budget("1"))); hold == nil || hold.Law != gate.ByBudget {
			t.Errorf("got %v, want a hold by the pool's budget, which asks for no slot", hold)
		}
	})
}
