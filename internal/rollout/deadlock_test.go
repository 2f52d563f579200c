package rollout_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/rollout"
)

func TestPoliciesThatWaitForEachOtherAreStalled(t *testing.T) {
	startingWith := func(name, first string, approvals ...v1alpha1.Approval) *rollout.Policy {
		stages := []v1alpha1.Stage{{Name: "first", Selector: selectEnv(first)}, {Name: "rest"}}
		return rollout.Compile(policy(name, spec{Stages: stages, Approved: approvals}, status{}))
	}
	for name, tc := range map[string]struct {
		byRegion *rollout.Policy
		stalled  bool
	}{
		"InOppositeOrders": {startingWith("region", "b"), true},
		"InTheSameOrder":   {startingWith("region", "a"), false},
		"WithASkip":        {startingWith("region", "b", v1alpha1.Approval{Stage: "rest", Change: "x", Skip: []string{"first"}}), false},
	} {
		t.Run(name, func(t *testing.T) {
			policies := []*rollout.Policy{startingWith("env", "a"), tc.byRegion}
			d := rollout.Decide(policies, members{pool("a", requestsX), pool("b", requestsX), pool("c", requestsX)}, watched)

			for name, s := range d.Statuses {
				if meta.IsStatusConditionTrue(s.Conditions, "Stalled") != tc.stalled || (s.State == v1alpha1.Stalled) != tc.stalled {
					t.Errorf("policy %s has the state %s and the conditions %v", name, s.State, s.Conditions)
				}
			}
			for _, name := range []string{"b", "c"} {
				refused := d.RolloutDecisions[name].Refusals[0]
				if refused.Stalled != tc.stalled || strings.Contains(refused.Message, "env and region wait for each other") != tc.stalled {
					t.Errorf("%s got %+v", name, refused)
				}
			}
		})
	}
}
