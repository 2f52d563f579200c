package plan_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/replace"
)

const (
	spotSpec = `{for: {nodeConfig: {spot: true}}}`
	oldPool  = `{locations: [us-central1-a], version: 1.32.1-gke.1, config: {preemptible: true}}`
)

// midway returns a spec and a live pool, beside the running successor that
// spotSpec led to when oldPool had 2 nodes.
func midway(t *testing.T, spec, live string, nodes int64) plan.Input {
	t.Helper()
	start := input(t, spotSpec, oldPool, 2)
	start.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
	request := decide(t, start).Next.Step().Request
	built := request.Body.Object("nodePool")
	text, err := json.Marshal(built)
	if err != nil {
		t.Fatal(err)
	}
	group := gke.GroupName{Project: "p", Zone: "us-central1-a", Name: "next"}
	successor := &gke.Pool{Name: request.Target.PoolID(), Status: "RUNNING", JSON: text, Groups: []gke.GroupName{group}, OwnLabels: map[string]string{}}
	for key, value := range built.Object("config.resourceLabels") {
		successor.OwnLabels[key], _ = value.(string)
	}
	in := input(t, spec, live, nodes)
	in.Disruption, in.BackingPools, in.Sizes[group] = start.Disruption, append(in.BackingPools, successor), gke.GroupSize{Target: 2, Running: 2}
	return in
}

func TestAPoolWithTheSuccessorsNameStopsAReplacement(t *testing.T) {
	in := input(t, spotSpec, oldPool, 2)
	in.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
	in.Listed = []*gke.Pool{in.BackingPools[0], {Name: "web-4b5e5-1"}}
	p := decide(t, in)
	if step := p.Next.Step(); step != nil {
		t.Errorf("sends %s", step.Request.Method)
	}
	if p.Idle() {
		t.Error("the object is idle, and would miss that the other pool has gone")
	}
	if !slices.ContainsFunc(p.Findings, func(f plan.Finding) bool {
		return f.Reason == plan.ReplacementStopped && strings.Contains(f.Message, "another pool has the successor's name, web-4b5e5-1")
	}) {
		t.Errorf("findings = %v", p.Findings)
	}
}

func TestSecondHalfOfAReplacement(t *testing.T) {
	const successor = "web-4b5e5-1" // Pools in GKE carry this name, so it may never change.
	cases := map[string]struct {
		spec, live string
		nodes      int64
		budgets    []shared.Budget
		// step is the replacement's; the next call goes to target and holds body.
		step, target, body string
	}{
		"HandOver":           {spec: spotSpec, live: oldPool, nodes: 2, step: "DeletingPredecessor", target: "web", body: "respectPdb"},
		"OldPoolHasGrown":    {spec: spotSpec, live: oldPool, nodes: 30, step: "DeletingSuccessor", target: successor, body: "respectPdb"},
		"OldNameHasReturned": {spec: spotSpec, live: `{config: {spot: true}}`, nodes: 2, step: "Stopped"},
		"InvalidEdit":        {spec: `{for: {nodeCount: 1.5, nodeConfig: {spot: true}}}`, live: oldPool, nodes: 2, step: "Stopped"},
		"MissedLabelComesFirst": {
			spec: `{for: {nodeConfig: {spot: true, labels: {a: b}}}}`, live: `{config: {labels: {a: b}}}`, nodes: 2,
			step: "DeletingPredecessor", target: successor, body: `"labels":{"a":"b"}`,
		},
		"FreezeOnAPassengerHolds": {
			spec: `{for: {version: "1.33", nodeConfig: {spot: true}}}`, live: oldPool, nodes: 2,
			budgets: []shared.Budget{{Nodes: "0", Reasons: []string{"Version"}}}, step: "WaitingForBudget",
		},
		"EndlessHoldLetsOtherRollsGo": {
			spec: `{for: {version: "1.33", nodeConfig: {spot: true}}}`, live: oldPool, nodes: 2,
			budgets: []shared.Budget{{Nodes: "1"}}, step: "WaitingForBudget", target: "web", body: "nodeVersion",
		},
		"ASuccessorWithNodesIsWeighedToo": {
			spec: `{for: {maxPodsPerNode: 8, nodeConfig: {spot: true}}}`, live: oldPool, nodes: 1,
			budgets: []shared.Budget{{Nodes: "1"}}, step: "WaitingForBudget",
		},
		"EvenAfterARevert": {spec: `{}`, live: oldPool, nodes: 0, budgets: []shared.Budget{{Nodes: "0"}}, step: "WaitingForBudget"},
		"ARevertWithinBudgetDropsIt": {
			spec: `{}`, live: oldPool, nodes: 30, budgets: []shared.Budget{{Nodes: "2"}}, step: "DeletingSuccessor", target: successor, body: "respectPdb",
		},
		"HoldLetsThePoolGrow": {
			spec: `{for: {nodeCount: 9, nodeConfig: {spot: true}}}`, live: oldPool, nodes: 2,
			budgets: []shared.Budget{{Nodes: "0"}}, step: "WaitingForBudget", target: "web", body: `"nodeCount":9`,
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			in := midway(t, tc.spec, tc.live, tc.nodes)
			in.Disruption.Budgets = tc.budgets
			p := decide(t, in)
			target := ""
			if p.Next.Step() != nil {
				target = p.Next.Step().Request.Target.PoolID()
			}
			if p.Pool.Replacement.Step != tc.step || target != tc.target || !strings.Contains(next(p), tc.body) {
				t.Errorf("got step %s and %q on %q, want %s and %s on %q", p.Pool.Replacement.Step, next(p), target, tc.step, tc.body, tc.target)
			}
		})
	}
}

func TestARemovalIsRememberedForTheSuccessor(t *testing.T) {
	in := midway(t, spotSpec, oldPool, 2)
	in.ManagedFields = journal.ManagedFields{Paths: []string{"nodeConfig", "nodeConfig.tags"}, Keys: map[string][]string{"nodeConfig.tags": {"web"}}}
	if diff := cmp.Diff(in.ManagedFields.Keys, decide(t, in).ManagedFields.Keys); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestSpotSucceedsPreemptible(t *testing.T) {
	built, err := midway(t, spotSpec, oldPool, 2).BackingPools[1].Doc()
	if err != nil || !built.Flag("config.spot") || built.Flag("config.preemptible") {
		t.Errorf("got %v, %v; want spot alone", built["config"], err)
	}
}

func TestAClonedPoolIsNoBackingPool(t *testing.T) {
	members := midway(t, spotSpec, oldPool, 2).BackingPools
	clone := &gke.Pool{Name: "copy", OwnLabels: members[1].OwnLabels}
	if diff := cmp.Diff(members, replace.BackingPools([]*gke.Pool{clone, members[1], members[0]}, "web")); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAReplacementThatIsNotAllowedBlocksOnlyItself(t *testing.T) {
	const allThree = "Create, Update and Delete"
	cases := map[string]struct {
		replacePolicy shared.ReplacePolicy
		policy        gate.Policy
		says          string
	}{
		"ByDefault":       {"", gate.Policy{Create: true, Update: true, Delete: true}, "replacePolicy"},
		"WithoutCreate":   {shared.ReplaceCreateBeforeDelete, gate.Policy{Update: true, Delete: true}, allThree},
		"WithoutDelete":   {shared.ReplaceCreateBeforeDelete, gate.Policy{Create: true, Update: true}, allThree},
		"OrphanOverruled": {shared.ReplaceCreateBeforeDelete, gate.Policy{Create: true, Update: true, Delete: true, Orphan: true}, "Orphan"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			atSize := func(nodes int64) *plan.Plan {
				in := input(t, `{for: {maxPodsPerNode: 64, nodeCount: 2}}`, `{maxPodsConstraint: {maxPodsPerNode: "32"}}`, nodes)
				in.Policy, in.Disruption.ReplacePolicy = tc.policy, tc.replacePolicy
				return decide(t, in)
			}
			if got := next(atSize(1)); !strings.Contains(got, "setSize") {
				t.Errorf("sends %q, want the resize", got)
			}

			resized := atSize(2)
			said := fmt.Sprint(resized.Findings)
			if next(resized) != "" || !strings.Contains(said, "maxPodsPerNode") || !strings.Contains(said, tc.says) {
				t.Errorf("then sends %q and says %q, want nothing sent, and maxPodsPerNode and %q said", next(resized), said, tc.says)
			}
		})
	}
}
