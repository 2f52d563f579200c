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
	e := harness.New(t, harness.Namespaced)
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
