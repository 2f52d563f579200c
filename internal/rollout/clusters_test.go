package rollout_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/rollout"
)

func withControlPlane(version string) memberOption {
	return func(o *object) { o.report.ControlPlane = version }
}

func TestAControlPlaneWaitsForTheFollowingPoolsOfEarlierStages(t *testing.T) {
	controlPlane := atPath("minMasterVersion")
	upgraded := pool("canary", ofKindCluster, soakedX, controlPlane, withControlPlane("1.34.3"))
	next := pool("prod", ofKindCluster, inCluster("west"), requests("x", 0), controlPlane, withControlPlane("1.33.9"))
	fleet := func(version string, options ...memberOption) members {
		follower := pool("canary1", append(options, atPath("version"), withControlPlane(version))...)
		return members{upgraded, follower, next}
	}
	unfinished := &gate.Refusal{Message: "waits for stage canary to finish", Yields: true}
	runRefusalCases(t, map[string]refusalCase{
		"TheFollowerHasYetToNotice": {spec: canaryThenProd(), members: fleet("1.33.9", hasRun("old", 9*time.Hour)), want: unfinished},
		"TheFollowerRolls":          {spec: canaryThenProd(), members: fleet("1.34.3", rolling("v", 1)), want: unfinished},
		"TheFollowerHasFailed":      {spec: canaryThenProd(), members: fleet("1.34.3", hasValue("v", shared.ValueFailed), failedInJournal), want: halted},
		"TheFollowerSoaks":          {spec: canaryThenProd(), members: fleet("1.34.3", hasRun("v", 40*time.Minute)), want: stillSoaking},
		"TheFollowerHasSoaked":      {spec: canaryThenProd(), members: fleet("1.34.3", hasRun("v", time.Hour))},
		"ThePoolDoesNotFollow":      {spec: canaryThenProd(), members: fleet("", rolling("v", 1))},
	})
}

// takesOut requests a slot for a setting of a Cluster, which takes nodes out of some pools.
func takesOut(pools map[string]int64) memberOption {
	return func(o *object) {
		var nodes int64
		for _, n := range pools {
			nodes += n
		}
		requests("x", nodes)(o)
		atPath("enableShieldedNodes")(o)
		o.Kind, o.report.Requests[0].Pools = "Cluster", pools
	}
}

func TestAClusterObeysThePoliciesOfThePoolsThatItTouches(t *testing.T) {
	onlyWeb := func(s spec) spec {
		s.Selector = *selectEnv("web")
		return s
	}
	web, other := pool("web"), pool("other")
	touchesBoth := members{web, other, pool("prod", takesOut(map[string]int64{"web": 2, "other": 9}))}
	runRefusalCases(t, map[string]refusalCase{
		"APauseHolds":             {spec: onlyWeb(spec{Paused: true}), members: touchesBoth, want: stalled("it is paused")},
		"ABudgetHolds":            {spec: onlyWeb(budgets(budget{Nodes: "1"})), members: touchesBoth, want: stalled("the change takes out 2")},
		"OnlyItsPoolsNodesCount":  {spec: onlyWeb(budgets(budget{Nodes: "2"})), members: touchesBoth},
		"AStageNeedsItsApproval":  {spec: onlyWeb(canaryThenProd()), members: touchesBoth, want: needsApproval("no member of stage canary")},
		"AnApprovalLetsItGo":      {spec: onlyWeb(canaryThenProd(approved("prod", "x"))), members: touchesBoth},
		"AnUntouchedPoolHasNoSay": {spec: onlyWeb(spec{Paused: true}), members: members{web, other, pool("prod", takesOut(map[string]int64{"other": 9}))}},
		"ACanaryClusterGoesWithItsProdPool": {
			spec:    canaryThenProd(),
			members: members{web, pool("prod", takesOut(map[string]int64{"web": 2}), func(o *object) { o.Labels["env"] = "canary" })},
			want:    needsApproval("so the Cluster counts for that stage; no member of stage canary"),
		},
	})
}

func TestAGuestThatWaitsShowsInItsPoolsStage(t *testing.T) {
	s := canaryThenProd()
	s.Selector = *selectEnv("web")
	got := nextStatus(s, status{}, members{pool("web"), pool("prod", takesOut(map[string]int64{"web": 2}))})
	if prod := got.Stages[1]; prod.Members != 1 || prod.Waiting != 1 || got.Waiting != 1 {
		t.Errorf("got %+v, and %d waiting in all", prod, got.Waiting)
	}
}

func TestAGuestsFailureHaltsOnlyWhatThePolicyFollows(t *testing.T) {
	onlyProd := spec{Selector: *selectEnv("prod")}
	fleet := func(path string) members {
		guest := pool("guest", ofKindCluster, hasValue("x", shared.ValueFailed), atPath(path), failedInJournal)
		return members{guest, pool("prod1"), pool("prod", ofKindCluster, inCluster("west"), requests("x", 0), atPath(path))}
	}
	runRefusalCases(t, map[string]refusalCase{
		"ASettingForAllPools": {spec: onlyProd, members: fleet("enableShieldedNodes"), want: halted},
		"ItsControlPlane":     {spec: onlyProd, members: fleet("minMasterVersion")},
	})
}

func TestAClusterTakesOnlyItsShareOfASlot(t *testing.T) {
	cluster := pool("cluster", takesOut(map[string]int64{"web": 2, "other": 9}))
	policies := []*rollout.Policy{
		rollout.Compile(policy("idle", spec{Selector: *selectEnv("idle")}, status{})),
		rollout.Compile(policy("web", spec{Selector: *selectEnv("web")}, status{})),
	}
	d := rollout.Decide(policies, members{pool("web"), pool("idle"), cluster}, watched)

	want := map[string]shared.SlotRequest{"web": slotRequest("x", 2)}
	if diff := cmp.Diff(want, d.RolloutDecisions["cluster"].Slots); diff != "" {
		t.Errorf("the slots differ (-want +got):\n%s", diff)
	}
	if got := d.Statuses["web"]; got.Members != 1 || slots(got) != "cluster:Granted" {
		t.Errorf("got %d members and the slots %q, want 1 and the Cluster's", got.Members, slots(got))
	}
}
