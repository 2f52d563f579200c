package e2e

import (
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/utils/clock"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

var budgetBlocked = harness.Drifted.Because("BudgetBlocked")

// budgetClock runs at the real speed from wherever it was last set.
type budgetClock struct {
	clock.RealClock
	offset atomic.Int64
}

func (c *budgetClock) Now() time.Time { return time.Now().Add(time.Duration(c.offset.Load())) }

func (c *budgetClock) set(t *testing.T, rfc3339 string) {
	t.Helper()
	at, err := time.Parse(time.RFC3339, rfc3339)
	if err != nil {
		t.Fatal(err)
	}
	c.offset.Store(int64(time.Until(at)))
}

func TestBudgetHoldsOnlyItsOwnReasons(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		pool := e.NodePool("web", `{forProvider: {nodeCount: 3, version: "1.32"}, disruption: {budgets: [{nodes: "50%"}, {nodes: "0", reasons: [Version]}]}}`)
		pool.WaitSettled()

		pool.PatchSpec(`{forProvider: {version: "1.33", nodeConfig: {machineType: e2-standard-4, labels: {team: a}}}}`)
		pool.WaitFor(harness.Ready, harness.Synced, budgetBlocked.Saying("version", "budgets[1]", "allows 0", "takes out 1"))
		e.WantLive(pool.Ref(), "config.machineType", "e2-standard-4")
		e.WantLive(pool.Ref(), "config.labels.team", "a")
		pool.Want("status.disruption", `{allowed: 0, current: 0}`)
		e.WaitMetric(1, "provider_gke_node_pool_held", "object_name="+pool.Name)

		// An in-place edit goes through, and the hold is not announced again.
		pool.PatchSpec(`{forProvider: {nodeConfig: {labels: {team: b}}}}`)
		e.WaitLive(pool.Ref(), "config.labels.team", "b")
		pool.WaitFor(budgetBlocked)
		pool.Quiet()
		pool.WaitEvent("DisruptionHeld")
		if n := pool.CountEvents("DisruptionHeld"); n != 1 {
			t.Errorf("the hold was announced %d times, want once", n)
		}

		e.Sim.Hold(pool.Ref())
		pool.PatchSpec(`{disruption: {budgets: [{nodes: "50%"}]}}`)
		pool.WaitValue("status.disruption", `{allowed: 2, current: 1}`)
		e.Sim.Release(pool.Ref())
		pool.WaitSettled()
		if rolled := e.Sim.Facts(pool.Ref()).Rolled; rolled != 2 {
			t.Errorf("nodes rolled %d times, want once for the machine type and once for the version", rolled)
		}
		for _, call := range e.Writes().Of(gkesim.PoolsUpdate) {
			if harness.Doc(call.Doc()).Has("upgradeSettings") {
				t.Errorf("upgradeSettings were rewritten: %s", call.Body)
			}
		}
	})
}

func TestBudgetCountsWhatACallTakesOut(t *testing.T) {
	t.Parallel()
	cases := map[string]struct{ spec, edit, budget, says string }{
		"SurgeAndUnavailable": {
			spec:   `nodeCount: 3, upgradeSettings: {maxSurge: 2, maxUnavailable: 1}`,
			edit:   `nodeConfig: {machineType: e2-standard-4}`,
			budget: `{nodes: "2"}`, says: "allows 2 nodes out at once and the change takes out 3",
		},
		"ParentReasonIsStricter": {
			spec:   `nodeCount: 3`,
			edit:   `nodeConfig: {imageType: UBUNTU_CONTAINERD}`,
			budget: `{nodes: "5", reasons: [Image]}, {nodes: "0", reasons: [Drifted]}`, says: "budgets[1]",
		},
		"OneCallTwoReasons": {
			spec:   `nodeCount: 1`,
			edit:   `nodeConfig: {machineType: e2-standard-4, diskSizeGb: 200}`,
			budget: `{nodes: "0", reasons: [Disk]}`, says: "nodeConfig.diskSizeGb, nodeConfig.machineType: held",
		},
		"BlueGreenBatch": {
			spec:   `nodeCount: 3, upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {standardRolloutPolicy: {batchPercentage: 0.5}}}`,
			edit:   `nodeConfig: {machineType: e2-standard-4}`,
			budget: `{nodes: "30%"}`, says: "allows 3 nodes out at once and the change takes out 4",
		},
		"BlueGreenBatchOfAtLeastOne": {
			spec:   `nodeCount: 1, upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {standardRolloutPolicy: {batchPercentage: 0.1}}}`,
			edit:   `nodeConfig: {machineType: e2-standard-4}`,
			budget: `{nodes: "0"}`, says: "takes out 1",
		},
		"WhatSurgesInABlueGreenPool": {
			spec:   `nodeCount: 3, upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {standardRolloutPolicy: {batchPercentage: 0.5}}}`,
			edit:   `nodeConfig: {kubeletConfig: {podPidsLimit: 2048}}`,
			budget: `{nodes: "0"}`, says: "takes out 1",
		},
		"Shrink": {
			spec: `nodeCount: 3`, edit: `nodeCount: 1`,
			budget: `{nodes: "5", reasons: [Resize]}`, says: "takes out 6",
		},
		"DroppedZone": {
			spec: `nodeCount: 2, nodeLocations: [us-central1-a, us-central1-b]`, edit: `nodeLocations: [us-central1-a]`,
			budget: `{nodes: "1", reasons: [Zones]}`, says: "takes out 2",
		},
		"UnknownTimeZone": {
			spec: `nodeCount: 1`, edit: `nodeConfig: {machineType: e2-standard-4}`,
			budget: `{nodes: "9", schedule: "0 9 * * *", duration: 1h, timeZone: Europe/Atlantis}`, says: "Europe/Atlantis",
		},
		"ScheduleThatNeverFires": {
			spec: `nodeCount: 1`, edit: `nodeConfig: {machineType: e2-standard-4}`,
			budget: `{nodes: "9", schedule: "0 9 31 2 *", duration: 1h}`, says: "cannot be applied",
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t, harness.Location("us-central1"))
			pool := e.NodePool("web", `{forProvider: {`+tc.spec+`}, disruption: {budgets: [`+tc.budget+`]}}`)
			pool.WaitSettled()
			pool.PatchSpec(`{forProvider: {` + tc.edit + `}}`)
			pool.WaitFor(harness.Synced, budgetBlocked.Saying(tc.says))
			pool.QuietFor(2)
			e.WantWrites(gkesim.PoolsCreate)

			pool.PatchSpec(`{disruption: null}`)
			pool.WaitSettled()
			if n := len(e.Writes()); n != 2 {
				t.Errorf("want one write after the budget went, got:\n%s", e.Writes())
			}
		})
	}
}

func TestBudgetGatesNeitherGrowthNorDeletion(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1}, disruption: {budgets: [{nodes: "0"}]}}`)
	pool.WaitSettled()
	pool.PatchSpec(`{forProvider: {nodeCount: 4}}`)
	pool.WaitSettled()
	pool.DeleteAndWait()
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsSetSize, gkesim.PoolsUpdate, gkesim.PoolsDelete)
}

func TestBudgetPercentageOfAnUnknownSizeHolds(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.Inject(gkesim.Fault{Match: gkesim.Match{Method: "instanceGroupManagers.*"}, Kind: gkesim.FaultDenied})
	pool := e.NodePool("web", `{forProvider: {nodeCount: 3}, disruption: {budgets: [{nodes: "50%"}]}}`)
	pool.WaitSettled()
	pool.PatchSpec(`{forProvider: {nodeConfig: {machineType: e2-standard-4}}}`)
	pool.WaitFor(harness.Synced, budgetBlocked.Saying("budgets[0]", "size"))
	e.WantWrites(gkesim.PoolsCreate)
}

// Stockholm's clocks go forward on Sunday 28 March 2027, so the same office
// hours end at 16:00 UTC on the Friday and at 15:00 UTC on the Monday.
func TestBudgetWindowAcrossDaylightSavingAndRestarts(t *testing.T) {
	e := harness.New(t)
	now := &budgetClock{}
	now.set(t, "2027-03-26T12:00:00Z")
	e.Provider().Restart(harness.InProcess(now))
	pool := e.NodePool("web", `
		forProvider: {nodeCount: 2}
		disruption:
		  budgets: [{nodes: "0", schedule: "0 9 * * mon-fri", duration: 8h, timeZone: Europe/Stockholm}]`)
	pool.WaitSettled()
	pool.PatchSpec(`{forProvider: {nodeConfig: {machineType: e2-standard-4}}}`)
	pool.WaitFor(budgetBlocked.Saying("until 2027-03-26T16:00:00Z"))

	e.Provider().Stop()
	now.set(t, "2027-03-29T07:00:00Z")
	e.Provider().Start()
	pool.WaitValue("status.disruption.heldUntil", `"2027-03-29T15:00:00Z"`)
	pool.QuietFor(3)
	e.WantWrites(gkesim.PoolsCreate)

	// From here on no poll is due, so only the window's end can start the roll.
	now.set(t, "2027-03-29T14:00:00Z")
	pool.Annotate("crossplane.io/poll-interval", "8760h")
	pool.PatchSpec(`{disruption: {replacePolicy: Never}}`)
	pool.WaitFor(budgetBlocked)
	now.set(t, "2027-03-29T14:59:57Z")
	pool.Annotate("example.com/wake", "1")
	e.WaitLive(pool.Ref(), "config.machineType", "e2-standard-4")
	opening := time.Date(2027, 3, 29, 15, 0, 0, 0, time.UTC)
	if sent := e.Writes().Of(gkesim.PoolsUpdate)[0].Time.Add(time.Duration(now.offset.Load())); sent.Before(opening) {
		t.Errorf("the roll started at %s, before the window opened", sent)
	}
	pool.WaitSettled()
	pool.Want("status.disruption", `{current: 0}`)
}
