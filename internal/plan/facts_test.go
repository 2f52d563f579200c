package plan_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
)

func TestNothingIsSentThatDependsOnWhatWasNotRead(t *testing.T) {
	liveCluster := func() *gke.Cluster { return &gke.Cluster{Status: gke.StatusRunning, JSON: []byte(`{}`)} }
	deletedCluster := clusterInput(t, `{deletionProtection: false}`, `{}`, liveCluster())
	deletedCluster.Deleting = true
	noControlPlane := func(in *plan.Input) { in.ControlPlane = nil }
	noManagers := func(in *plan.Input) { in.Managers = nil }

	for name, tc := range map[string]struct {
		in     plan.Input
		forget func(*plan.Input)
		says   string
	}{
		"AnUpgrade":            {input(t, `{for: {version: "1.33"}}`, `{version: 1.32.1-gke.1}`, 1), noControlPlane, "has not been read"},
		"ANewPoolWithAVersion": {input(t, `{for: {version: "1.33"}}`, ""), noControlPlane, "has not been read"},
		"AClustersUpdate":      {clusterInput(t, `{enableIntranodeVisibility: true}`, `{}`, liveCluster()), noManagers, "does not know the budgets"},
		"AClustersDeletion":    {deletedCluster, noManagers, "does not know whether the resource is protected"},
	} {
		t.Run(name, func(t *testing.T) {
			if p := decide(t, tc.in); p.Next.Step() == nil {
				t.Fatalf("with everything read, nothing is sent: %v", p.Findings)
			}
			tc.forget(&tc.in)
			p := decide(t, tc.in)
			if p.Next.Step() != nil || len(p.Findings) == 0 || !strings.Contains(p.Findings[0].Message, tc.says) {
				t.Errorf("got the call %q and the findings %v", next(p), p.Findings)
			}
		})
	}
}

// A snapshot's pools are shared with other objects' reads, and the engine plans twice on one input.
func TestPlanningLeavesItsInputAsItIs(t *testing.T) {
	halted := input(t, `{for: {nodeConfig: {machineType: e2-small}}}`, `{config: {machineType: e2-medium}}`, 3)
	halted.Journal = endWith(decide(t, halted), gke.Operation{Failure: "stopped", Cause: gke.Cancelled})
	halted.Annotations = map[string]string{shared.AnnotationCancel: "op", shared.AnnotationRollback: "op"}
	following := input(t, `{}`, `{version: 1.33.1-gke.1}`, 3)
	following.Disruption.FollowControlPlane = true

	for name, in := range map[string]plan.Input{
		"ARollback": halted, "FollowingAControlPlane": following, "AReplacement": midway(t, spotSpec, oldPool, 2), "ACreation": input(t, spotSpec, ""),
	} {
		encode := func() string {
			text, err := json.Marshal([]any{in.Spec, in.BackingPools, in.Journal, in.Memory, in.ManagedFields})
			if err != nil {
				t.Fatal(err)
			}
			return string(text)
		}
		before := encode()
		if p := decide(t, in); p.Next.Step() == nil || encode() != before {
			t.Errorf("%s: got the call %q, and the input went from\n%s to\n%s", name, next(p), before, encode())
		}
	}
}
