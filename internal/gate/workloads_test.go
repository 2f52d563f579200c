package gate_test

import (
	"testing"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
)

func TestOnlyAClearedStepMovesPods(t *testing.T) {
	successor := step(gate.Replace, fields.CreateNodePool, web, 0)
	successor.Replaces = "web"
	cases := map[string]struct {
		step           gate.Step
		deleting       bool
		needsClearance bool
	}{
		"Update":            {step: step(gate.Update, fields.UpdateNodePool, web, 0), needsClearance: true},
		"Successor":         {step: successor, needsClearance: true},
		"OldPool":           {step: step(gate.Replace, fields.DeleteNodePool, web, 0), needsClearance: true},
		"DefaultPool":       {step: step(gate.RemoveDefaultPool, fields.DeleteNodePool, web, 0), needsClearance: true},
		"Deletion":          {step: step(gate.Delete, fields.DeleteNodePool, web, 0), deleting: true, needsClearance: true},
		"DeletionOfCluster": {step: step(gate.Delete, fields.DeleteCluster, cluster, 0), deleting: true},
		"BootstrapPool":     {step: step(gate.RemoveBootstrapPool, fields.DeleteNodePool, web, 0)},
		"Cancel":            {step: step(gate.Steer, fields.CancelOperation, web, 0)},
		"Rollback":          {step: step(gate.Steer, fields.RollbackNodePool, web, 0)},
	}
	refusals := map[gate.Fact[gate.Clearance]]gate.Law{
		{}:                               gate.ByMissingFact,
		gate.Known(gate.WorkloadsAtRisk): gate.ByWorkloads,
		gate.Known(gate.WorkloadsUnseen): gate.ByWorkloads,
		gate.Known(gate.RoomUnsettled):   gate.ByWorkloads,
	}
	for name, tc := range cases {
		for clearance, law := range refusals {
			facts := factsWith()
			facts.Deleting, facts.Clearance = gate.Known(tc.deleting), clearance
			_, hold := gate.Admit(tc.step, facts)
			if (hold != nil) != tc.needsClearance || (hold != nil && hold.Law != law) {
				t.Errorf("%s with the clearance %v: got the hold %v", name, clearance, hold)
			}
		}
	}
}
