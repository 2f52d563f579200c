package rows_test

import (
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/rows"
)

// Should GKE not behave as we think it does, an edit must still work, or else
// stop after one request and say so.
func TestOtherReadingsOfGKE(t *testing.T) {
	const oneLabel, twoLabels = `{nodeConfig: {resourceLabels: {a: x}}}`, `{nodeConfig: {resourceLabels: {a: x, b: x}}}`
	for name, tc := range map[string]struct {
		settings          gkesim.Settings
		from, to, problem string
	}{
		"OwnedLabelsRejected": {settings: gkesim.Settings{RejectOwnedLabels: true}, from: oneLabel, to: twoLabels},
		"OwnedLabelsRequired": {settings: gkesim.Settings{RequireOwnedLabels: true}, from: oneLabel, to: twoLabels, problem: "GKE refused"},
		// Users often write this taint themselves, so it cannot be taken for GKE's.
		"SpotPoolsAreTainted": {
			settings: gkesim.Settings{SpotTaint: true}, problem: "gke-spot",
			from: `{nodeConfig: {spot: true}}`, to: `{nodeConfig: {spot: true, taint: [{key: a, value: x, effect: NO_SCHEDULE}]}}`,
		},
		"ChannelsNeedManagement": {
			settings: gkesim.Settings{ChannelNeedsManagement: true},
			from:     `{management: {autoRepair: true}}`, to: `{management: {autoRepair: true}, nodeConfig: {labels: {a: x}}}`,
		},
		"BlocksAreMerged": {
			settings: gkesim.Settings{MergeBlocks: true}, problem: "podPidsLimit",
			from: `{nodeConfig: {kubeletConfig: {podPidsLimit: 2048, cpuManagerPolicy: static}}}`, to: `{nodeConfig: {kubeletConfig: {cpuManagerPolicy: static}}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			world := rows.NewWorld(t)
			world.Sim.Configure(gkesim.Ref{Project: rows.Project}, tc.settings)
			pool := world.Resource(t, fields.NodePool(), "web")
			pool.Converge(t, rows.Parse(t, tc.from))
			out := pool.Apply(t, rows.Parse(t, tc.to))
			stopped := tc.problem != ""
			if len(out.Requests) != 1 || (out.Problem != "") != stopped || (len(out.Differing) > 0) != stopped || !strings.Contains(out.Problem, tc.problem) {
				t.Errorf("got %q, differences in %v and the problem %q; want one request and %q", rows.Describe(out.Requests), out.Differing, out.Problem, tc.problem)
			}
		})
	}
}
