package gate_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
)

func TestAdmitUnderARolloutPolicy(t *testing.T) {
	making := func(s gate.Step, replaces string) gate.Step {
		s.Changes, s.Replaces = []string{"x"}, replaces
		return s
	}
	demand := func(id string, nodes int64, reasons ...string) *shared.SlotRequest {
		return &shared.SlotRequest{Changes: []string{id}, Nodes: nodes, Reasons: append(reasons, "Version")}
	}
	undecided := func(d *shared.SlotRequest) *gate.Hold {
		return &gate.Hold{Law: gate.ByRollout, SlotRequest: *d, Undecided: true, Refusal: gate.Refusal{Message: "a slot from RolloutPolicy a, b"}}
	}
	permit := func(d *shared.SlotRequest) func(*gate.Rules) {
		return func(r *gate.Rules) { r.RolloutDecision.Grant = d }
	}
	refuse := func(id string) func(*gate.Rules) {
		return func(r *gate.Rules) {
			r.RolloutDecision.Refusals = []gate.Refusal{{Changes: []string{id}, Message: "no"}}
		}
	}
	roll, needs := making(step(gate.Update, fields.UpdateNodePool, web, 2), ""), demand("x", 2)
	cases := map[string]struct {
		step  gate.Step
		rules func(*gate.Rules)
		slot  *shared.SlotRequest
		hold  *gate.Hold
	}{
		"WithoutAPolicy":         {step: roll, rules: func(r *gate.Rules) { r.RolloutDecision = nil }},
		"NotYetAnswered":         {step: roll, hold: undecided(needs)},
		"Permitted":              {step: roll, rules: permit(needs), slot: needs},
		"PermittedMore":          {step: roll, rules: permit(new(needs.And(*demand("y", 5)))), slot: needs},
		"PermittedFewerNodes":    {step: roll, rules: permit(demand("x", 1)), hold: undecided(needs)},
		"PermittedAnotherChange": {step: roll, rules: permit(demand("y", 2)), hold: undecided(needs)},
		"PermittedAnotherReason": {step: roll, rules: permit(&shared.SlotRequest{Changes: needs.Changes, Nodes: 2, Reasons: []string{"Image"}}), hold: undecided(needs)},
		"Refused":                {step: roll, rules: refuse("x"), hold: &gate.Hold{Law: gate.ByRollout, SlotRequest: *needs, Refusal: gate.Refusal{Changes: needs.Changes, Message: "no"}}},
		"RefusedAnotherChange":   {step: roll, rules: refuse("y"), hold: undecided(needs)},
		"ThePoliciesAreUnknown": {
			step: roll, rules: func(r *gate.Rules) { r.RolloutDecision.Unknown = "why" },
			hold: &gate.Hold{Law: gate.ByRollout, SlotRequest: *needs, Refusal: gate.Refusal{Message: "held, as why", Stalled: true}},
		},
		"AnEmptyPoolStillAsks":       {step: roll, rules: func(r *gate.Rules) { r.Nodes["web"] = 0 }, hold: undecided(demand("x", 0))},
		"AControlPlaneAsks":          {step: making(step(gate.Update, fields.UpdateCluster, cluster, 0), ""), hold: undecided(demand("x", 0))},
		"ASuccessorCountsTheOldPool": {step: making(step(gate.Replace, fields.CreateNodePool, other, 0), "web"), hold: undecided(demand("x", 20))},
		"SoDoesTheOldPoolsDeletion":  {step: making(step(gate.Replace, fields.DeleteNodePool, web, 0), ""), hold: undecided(demand("x", 20, "Replacement"))},
		"AnInPlaceEditNeverWaits":    {step: step(gate.Update, fields.UpdateNodePool, web, 0)},
		"NorACreation":               {step: step(gate.Create, fields.CreateNodePool, other, 0)},
		"NorARollback":               {step: step(gate.Stop, fields.RollbackNodePool, web, 2)},
		"NorDeletingTheObject":       {step: step(gate.Delete, fields.DeleteNodePool, web, 0), rules: func(r *gate.Rules) { r.Deleting = true }},
	}
	rules := func() gate.Rules {
		return gate.Rules{Policy: everything, Own: []gke.Name{web}, Nodes: map[string]int64{"web": 20}, Now: time.Unix(0, 0), RolloutDecision: &gate.RolloutDecision{Policies: []string{"a", "b"}}}
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			r := rules()
			if tc.rules != nil {
				tc.rules(&r)
			}
			admitted, hold := gate.Admit(tc.step, r)
			if diff := cmp.Diff(tc.hold, hold); diff != "" || (admitted.Step() == nil) != (tc.hold != nil) {
				t.Fatalf("got step %v; the hold (-want +got):\n%s", admitted.Step(), diff)
			}
			if hold == nil && !cmp.Equal(tc.slot, admitted.Step().Slot) {
				t.Errorf("got slot %v, want %v", admitted.Step().Slot, tc.slot)
			}
		})
	}
	t.Run("ItsOwnBudgetComesFirst", func(t *testing.T) {
		r := rules()
		r.Budgets = []shared.Budget{{Nodes: "1"}}
		if _, hold := gate.Admit(roll, r); hold == nil || hold.Law != gate.ByBudget {
			t.Errorf("got %v, want a hold by the pool's budget, which asks for no slot", hold)
		}
	})
}
