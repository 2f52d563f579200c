package engine_test

import (
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/journal"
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

func TestAPoolThatAppearsAfterACreationWasLostIsAnothersWork(t *testing.T) {
	s := newShop(t)
	w := &watchedPool{managed: s.pool("web", `nodeCount: 1, `+onDemand)}
	s.must(s.sim.Delete(s.ref.WithPool("web")))
	_, err := s.sim.Inject(gkesim.Fault{Match: gkesim.Match{Method: gkesim.PoolsCreate}, Status: 500})
	s.must(err)
	isLost := func() bool {
		return w.journal().Write == nil && w.journal().Calls[journal.CallCreate].Result == journal.Deferred
	}
	for passes := 0; !isLost(); passes++ {
		if passes > 100 {
			t.Fatalf("the creation is never given up: %v", w.journal())
		}
		s.clock.Step(5 * time.Second)
		w.pass()
		w.Search = w.last.Search
	}

	s.must(s.sim.AddPool(s.ref.WithPool("web"), gkesim.Doc{"initialNodeCount": 1, "config": gkesim.Doc{"machineType": "e2-small"}}))
	w.run(10 * time.Minute)
	w.wantHeld("AdoptionDiffers")
}
