package steer_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/internal/cli/steer"
)

func TestOnlyHoldsOfTheCurrentSpecCanBeAccepted(t *testing.T) {
	const (
		current = `generation: 2`
		both    = `{reason: NoEffect}, {reason: WouldDowngrade, accept: WouldDowngrade-1a}, {reason: StaleNodeCount, accept: StaleNodeCount-2b}`
	)
	for name, c := range map[string]struct {
		metadata, findings string
		choices            []string
		want, problem      string
	}{
		"AllByDefault":  {metadata: current, findings: both, want: "WouldDowngrade-1a StaleNodeCount-2b"},
		"OneByReason":   {metadata: current, findings: both, choices: []string{"stalenodecount"}, want: "StaleNodeCount-2b"},
		"OneNamedTwice": {metadata: current, findings: both, choices: []string{"WouldDowngrade-1a", "WouldDowngrade"}, want: "WouldDowngrade-1a"},
		"AnOldToken":    {metadata: current, findings: both, choices: []string{"WouldDowngrade-00"}, problem: "it has WouldDowngrade-1a, StaleNodeCount-2b"},
		"AnEmptyChoice": {metadata: current, findings: both, choices: []string{""}, problem: `has no hold ""`},
		"AnotherStall":  {metadata: current, findings: `{reason: BudgetBlocked}`, problem: "stalled for another reason: the cause"},
		"AnUnseenEdit":  {metadata: `generation: 3`, findings: both, problem: "its status is older than its spec"},
		"APausedObject": {metadata: current + `, annotations: {crossplane.io/paused: "true"}`, findings: both, problem: "it is paused"},
	} {
		t.Run(name, func(t *testing.T) {
			pool := &v1beta2.NodePool{}
			err := yaml.UnmarshalStrict([]byte(`{metadata: {name: web, `+c.metadata+`}, spec: {managementPolicies: ["*"]}, status: {findings: [`+c.findings+`],
				conditions: [{type: Synced, observedGeneration: 2}, {type: Stalled, status: "True", message: the cause, observedGeneration: 2}]}}`), pool)
			if err != nil {
				t.Fatal(err)
			}
			holds, err := steer.Acceptable(pool, c.choices)
			if got := strings.Join(steer.Tokens(holds), " "); got != c.want {
				t.Errorf("got the tokens %q, want %q", got, c.want)
			}
			if (err != nil) != (c.problem != "") || (err != nil && !strings.Contains(err.Error(), c.problem)) {
				t.Errorf("got the error %v, want %q", err, c.problem)
			}
		})
	}
}
