package status_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
)

func TestRolloutValuesRememberWhatRan(t *testing.T) {
	// A pass finds the spec asking for one value and GKE showing another, so long after the last pass.
	type pass struct {
		wants, shows string
		after        time.Duration
	}
	rolled := []pass{{"a", "a", 0}, {"b", "a", time.Hour}, {"b", "b", time.Hour}}
	cases := map[string]struct {
		then []pass
		want string
	}{
		"ANewValue":                {[]pass{{"c", "b", time.Hour}}, "Pending, returning false, 1 requests"},
		"TheValueItLastRan":        {[]pass{{"a", "b", time.Hour}}, "Pending, returning true, 1 requests"},
		"PastOneThatNeverStarted":  {[]pass{{"c", "b", time.Hour}, {"d", "b", time.Hour}, {"c", "b", time.Hour}}, "Pending, returning false, 1 requests"},
		"AnOlderValue":             {[]pass{{"c", "b", time.Hour}, {"c", "c", time.Hour}, {"a", "c", time.Hour}}, "Pending, returning false, 1 requests"},
		"TheValueItWentBackFrom":   {[]pass{{"a", "b", time.Hour}, {"a", "a", time.Hour}, {"b", "a", time.Hour}}, "Pending, returning false, 1 requests"},
		"AChangeByHandIsPutBack":   {[]pass{{"b", "a", time.Minute}}, "Pending, returning true, 1 requests"},
		"AReadFromBeforeTheChange": {[]pass{{"b", "a", 50 * time.Second}}, "Done, returning false, 0 requests"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			in := status.Input{Now: time.Unix(1e9, 0)}
			for _, p := range append(rolled, tc.then...) {
				report := &plan.Rollout{Targets: []plan.Target{{ID: p.wants, LiveID: p.shows, Path: "path", State: shared.ValueDone}}}
				if p.wants != p.shows {
					report.Targets[0].State, report.Requests = shared.ValuePending, []shared.SlotRequest{{Changes: []string{p.wants}}}
				}
				in.Now, in.Plan = in.Now.Add(p.after), &plan.Plan{Rollout: report, Input: plan.Input{Retry: journal.RetryPolicy{Poll: time.Minute}}}
				in.Plan.Input.Policy.Create, in.Plan.Input.RolloutDecision = true, &gate.RolloutDecision{}
				in.Previous = status.Of(in)
			}
			r := in.Previous.Rollout
			if got := fmt.Sprintf("%s, returning %v, %d requests", r.Values[0].State, r.Values[0].Returning, len(r.Requests)); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestASizeIsDoneOnlyIfItWasSeen(t *testing.T) {
	// A pass finds the spec asking for a size, and that size in a state.
	type pass struct {
		wants string
		state shared.ValueState
	}
	const done, pending, growing, unknown = shared.ValueDone, shared.ValuePending, shared.ValueNotApplied, shared.ValueUnknown
	for name, tc := range map[string]struct {
		then []pass
		want string
	}{
		"AHeldShrinkDuringAnOperation": {[]pass{{"2", pending}, {"2", unknown}}, "Pending, returning false"},
		"AndAfterIt":                   {[]pass{{"2", pending}, {"2", unknown}, {"2", pending}}, "Pending, returning false"},
		"AnEditDuringAnOperation":      {[]pass{{"2", unknown}}, "Unknown, returning false"},
		"ASizeThatWasDone":             {[]pass{{"3", unknown}}, "Done, returning false"},
		"GrowthIsReverted":             {[]pass{{"10", growing}, {"10", done}, {"3", pending}}, "Pending, returning true"},
		"GrowthIsRevertedHalfWay":      {[]pass{{"10", growing}, {"3", pending}}, "Pending, returning true"},
		"QuickGrowthIsReverted":        {[]pass{{"10", done}, {"3", pending}}, "Pending, returning true"},
		"GrowthIsPartlyReverted":       {[]pass{{"10", growing}, {"10", done}, {"5", pending}}, "Pending, returning false"},
	} {
		in := status.Input{Now: time.Unix(1e9, 0)}
		for _, p := range append([]pass{{"3", done}}, tc.then...) {
			report := &plan.Rollout{Targets: []plan.Target{{ID: p.wants, LiveID: "live", Path: "nodeCount", State: p.state}}}
			in.Now, in.Plan = in.Now.Add(time.Hour), &plan.Plan{Rollout: report}
			in.Plan.Input.RolloutDecision = &gate.RolloutDecision{}
			in.Plan.Input.Policy.Create = true
			in.Previous = status.Of(in)
		}
		v := in.Previous.Rollout.Values[0]
		if got := fmt.Sprintf("%s, returning %v", v.State, v.Returning); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}
