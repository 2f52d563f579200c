package steer_test

import (
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/internal/cli/steer"
)

func TestOnlyOrdersThatARollWouldObeyAreGiven(t *testing.T) {
	for name, tc := range map[string]struct {
		status string
		want   []string
	}{
		"NoRoll":           {status: `{}`},
		"Running":          {status: `{roll: {state: Running}}`, want: []string{"cancel", "rollback"}},
		"Soaking":          {status: `{roll: {state: Soaking}}`, want: []string{"cancel", "rollback", "complete"}},
		"Cancelled":        {status: `{roll: {state: Cancelled}}`, want: []string{"resume", "rollback"}},
		"DeletingOldNodes": {status: `{roll: {state: Running}, operation: {progress: DELETING_BLUE_POOL}}`},
	} {
		t.Run(name, func(t *testing.T) {
			pool := &v1beta2.NodePool{}
			if err := yaml.UnmarshalStrict([]byte(`{spec: {managementPolicies: ["*"]}, status: `+tc.status+`}`), pool); err != nil {
				t.Fatal(err)
			}
			var given []string
			for _, order := range steer.Orders {
				if order.Check(pool) == nil {
					given = append(given, order.Verb)
				}
			}
			if !slices.Equal(given, tc.want) {
				t.Errorf("got %q, want %q", given, tc.want)
			}
		})
	}
}
