package plan_test

import (
	"encoding/json"
	"testing"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
)

// A moment is a spec and a live resource, as one pass finds them.
type moment struct {
	spec, live string
	// nodes is a pool's size, in its one zone.
	nodes int64
}

// remember gives an input what the last pass has stored. last may be nil.
func remember(in *plan.Input, last *plan.Plan) {
	if last == nil {
		return
	}
	in.ManagedFields, in.Memory, in.Annotations = last.ManagedFields, last.Memory, last.Input.Annotations
	in.Status.Drift = &shared.Drift{}
	for _, c := range last.Changes {
		wanted, _ := c.Shown()
		in.Status.Drift.Fields = append(in.Status.Drift.Fields, shared.DriftedField{Path: c.Row.Path, Wanted: wanted})
	}
}

// poolStory plans a pool at each moment in turn, and returns the last plan.
// adjust, which may be nil, changes every input.
func poolStory(t *testing.T, adjust func(*plan.Input), moments ...moment) *plan.Plan {
	t.Helper()
	var last *plan.Plan
	for _, m := range moments {
		last = poolAfter(t, last, m, adjust)
	}
	return last
}

func poolAfter(t *testing.T, last *plan.Plan, m moment, adjust func(*plan.Input)) *plan.Plan {
	t.Helper()
	in := input(t, m.spec, m.live, m.nodes)
	in.ControlPlane.Version = "1.34.3-gke.1"
	remember(&in, last)
	if adjust != nil {
		adjust(&in)
	}
	return decide(t, in)
}

// clusterStory is poolStory for a Cluster.
func clusterStory(t *testing.T, adjust func(*plan.Input), moments ...moment) *plan.Plan {
	t.Helper()
	var last *plan.Plan
	for _, m := range moments {
		live := doc(t, m.live)
		live["name"], live["status"] = "c", gke.StatusRunning
		text, err := json.Marshal(live)
		if err != nil {
			t.Fatal(err)
		}
		cluster, err := gke.DecodeCluster(text)
		if err != nil {
			t.Fatal(err)
		}
		in := clusterInput(t, m.spec, `{}`, cluster)
		remember(&in, last)
		if adjust != nil {
			adjust(&in)
		}
		if last, err = plan.For(in); err != nil {
			t.Fatal(err)
		}
	}
	return last
}

// nextField names the first field that the plan's next call changes, or the call if it changes none.
func nextField(p *plan.Plan) string {
	switch step := p.Next.Step(); {
	case step == nil:
		return ""
	case len(step.Fields) == 0:
		return string(step.Request.Method)
	default:
		return step.Fields[0]
	}
}

func wantDecision(t *testing.T, p *plan.Plan, hold plan.Reason, field string) {
	t.Helper()
	if got := p.FirstHold(); got.Reason != hold || nextField(p) != field {
		t.Errorf("got the hold %q and a call for %q, want %q and %q; findings: %v", got.Reason, nextField(p), hold, field, p.Findings)
	}
}
