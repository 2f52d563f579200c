package engine_test

import (
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

func TestANewObjectAdoptsNothingByAReadFromBeforeItWasApplied(t *testing.T) {
	s := newShop(t)
	first := s.webPool()
	s.clock.Step(time.Hour)
	first.pass()

	// The list that this pass has left behind still has the old machines.
	s.must(s.sim.Patch(s.ref.WithPool("web"), gkesim.Doc{"config": gkesim.Doc{"machineType": "e2-small"}}))
	s.clock.Step(10 * time.Second)
	namesake := *first
	namesake.UID, namesake.AppliedAt, namesake.Annotations = "namesake", s.clock.Now().Add(-time.Second), map[string]string{}
	namesake.Status.Records, namesake.ObservedID = nil, ""
	namesake.pass()

	if !namesake.last.Plan.Memory.Stranger {
		t.Errorf("the pool was adopted, with the findings %v", namesake.last.Plan.Findings)
	}
}
