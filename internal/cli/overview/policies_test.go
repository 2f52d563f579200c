package overview_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/cli/overview"
)

func TestAPolicyShowsWhatHoldsItsMembers(t *testing.T) {
	const stopLabel = `metadata: {name: s, labels: {provider-gke/stop: "true"}}`
	for name, tc := range map[string]struct{ policy, want, unwanted string }{
		"Halt": {
			policy: `{metadata: {name: web}, status: {state: Halted, halts: [{change: b, state: Resumed}, {change: a, path: version, value: "1.35", state: Halted, haltedAt: T2,
			  failures: [{kind: NodePool, namespace: team, name: api, stage: canary, at: T1, cause: Failed, message: "no\nroom"}]}]}}`,
			want: `  Halt: change a (version: 1.35), halted at T2
    NodePool team/api in stage canary failed at T1: no\nroom
    To let other members start on it: kubectl gke-pools resume web a
`,
			unwanted: "change b",
		},
		"Frozen":  {policy: `{status: {state: Frozen}}`, want: "Frozen (its budgets allow nothing now)"},
		"Stalled": {policy: `{status: {state: Stalled, conditions: [{type: Stalled, status: "True", message: waits for api}]}}`, want: "  waits for api\n"},
		"Deleted": {policy: `{metadata: {deletionTimestamp: "2027-01-04T09:00:00Z"}, status: {state: Halted}}`, want: "Halted; deleted, but it stays"},
		"Stop": {
			policy: `{` + stopLabel + `, spec: {paused: true, selector: {matchExpressions: [{key: env, operator: In, values: [prod]}]}}, status: {state: Paused}}`,
			want:   "start on objects with env=prod\n  To end the stop: kubectl gke-pools stop --lift -l 'env=prod'\n", unwanted: "MEMBERS",
		},
		"UnreadStop":   {policy: `{` + stopLabel + `, spec: {paused: true}}`, want: "the provider has yet to read it\n  To end the stop"},
		"UnpausedStop": {policy: `{` + stopLabel + `, status: {state: Idle}}`, want: "RolloutPolicy s: Idle", unwanted: "STOPPED"},
	} {
		t.Run(name, func(t *testing.T) {
			policies := []*fleet.RolloutPolicy{{}}
			if err := yaml.UnmarshalStrict([]byte(tc.policy), policies[0]); err != nil {
				t.Fatal(err)
			}
			got := overview.Stops(policies, nil, true) + overview.Policies(policies, nil, true)
			if !strings.Contains(got, tc.want) || (tc.unwanted != "" && strings.Contains(got, tc.unwanted)) {
				t.Errorf("want %q and no %q in:\n%s", tc.want, tc.unwanted, got)
			}
		})
	}
}
