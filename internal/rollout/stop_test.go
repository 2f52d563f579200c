package rollout_test

import (
	"testing"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/rollout"
)

func TestOnlyAPausedStopCancelsRolls(t *testing.T) {
	for name, tc := range map[string]struct {
		label        string
		paused, want bool
	}{
		"APausedStop":      {"true", true, true},
		"AnUnpausedStop":   {"true", false, false},
		"AnyOtherPause":    {"", true, false},
		"AnotherValueOfIt": {"false", true, false},
	} {
		stop := policy("a", spec{Paused: tc.paused}, status{})
		stop.Labels = map[string]string{v1alpha1.LabelStop: tc.label}
		policies := []*rollout.Policy{rollout.Compile(stop), rollout.Compile(policy("b", spec{}, status{}))}
		if got := rollout.Decide(policies, members{pool("web")}, watched).RolloutDecisions["web"].Stopped; got != tc.want {
			t.Errorf("%s: got %t, want %t", name, got, tc.want)
		}
		if got := rollout.IsStopped(policies, "", nil); got != tc.want {
			t.Errorf("%s, before any round: got %t, want %t", name, got, tc.want)
		}
	}
}
