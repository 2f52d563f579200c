package released

import (
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

const (
	oldMachine = "e2-standard-2"
	fixedSize  = `forProvider: {nodeCount: 3, nodeConfig: {machineType: ` + oldMachine + `}}`
	oneAttempt = `disruption: {maxRollAttempts: 1}`
)

var rollHalted = harness.Drifted.Because("RollHalted")

// stoppedRollScenes each leave a pool with one node of three rebuilt. Only the journal tells that it is mixed.
var stoppedRollScenes = []scene{
	{
		// A budget keeps the second attempt back.
		name: "failed",
		play: func(e *harness.Env) {
			p := settled(e, "failed", `{`+fixedSize+`}`)
			startRoll(e, p)
			p.PatchSpec(`{disruption: {budgets: [{nodes: "0"}]}}`)
			p.WaitFor(harness.Drifted)
			failRoll(e)
			waitFailedOnce(e)
		},
		meanwhile: failRoll,
		found:     waitFailedOnce,
		edit:      func(e *harness.Env) { pool(e, "failed").PatchSpec(`{disruption: {budgets: null}}`) },
		goOn:      func(e *harness.Env) { waitRollOver(pool(e, "failed")) },
		remaining: []gkesim.Method{gkesim.PoolsUpdate},
	},
	{
		name: "exhausted", namespaced: true,
		play: func(e *harness.Env) {
			p := settled(e, "exhausted", `{`+fixedSize+`, `+oneAttempt+`}`)
			startRoll(e, p)
			failRoll(e)
			p.WaitFor(rollHalted)
		},
		meanwhile: failRoll,
		found:     func(e *harness.Env) { pool(e, "exhausted").WaitFor(rollHalted, stalled) },
		goOn: func(e *harness.Env) {
			p := pool(e, "exhausted")
			p.Annotate("provider-gke/resume", p.WaitFor(rollHalted).String("status.roll.operation"))
			waitRollOver(p)
		},
		remaining: []gkesim.Method{gkesim.PoolsUpdate},
	},
	{
		// The old values in the journal are what makes the edit a revert.
		name: "cancelled",
		play: func(e *harness.Env) {
			p := settled(e, "cancelled", `{`+fixedSize+`}`)
			startRoll(e, p)
			cancelRoll(e)
			p.WaitFor(rollHalted)
		},
		meanwhile: cancelRoll,
		found: func(e *harness.Env) {
			pool(e, "cancelled").WaitFor(rollHalted, stalled)
			pool(e, "cancelled").Want("status.roll.state", "Cancelled")
		},
		edit: func(e *harness.Env) {
			pool(e, "cancelled").PatchSpec(`{forProvider: {nodeConfig: {machineType: ` + oldMachine + `}}}`)
		},
		goOn:      func(e *harness.Env) { waitRollOver(pool(e, "cancelled")) },
		remaining: []gkesim.Method{gkesim.PoolsRollback},
	},
}

// startRoll leaves a roll running, with GKE held.
func startRoll(e *harness.Env, p *harness.Object) {
	e.Sim.Hold(e.ClusterRef())
	p.PatchSpec(rollEdit)
	p.WaitValue("status.roll.state", "Running")
}

func failRoll(e *harness.Env) {
	e.Sim.Advance(e.ClusterRef(), 1)
	e.Sim.Fail(e.ClusterRef(), "Node failed to register.")
	e.Sim.Release(e.ClusterRef())
}

func cancelRoll(e *harness.Env) {
	e.Sim.Cancel(e.ClusterRef())
	e.Sim.Advance(e.ClusterRef(), 1) // GKE finishes the node that it has begun.
	e.Sim.Release(e.ClusterRef())
}

func waitFailedOnce(e *harness.Env) {
	p := pool(e, "failed")
	p.WaitValue("status.roll.state", "Failed")
	p.WaitFor(harness.Drifted.Because("BudgetBlocked"))
	p.Want("status.roll.attempts", "1")
}

func waitRollOver(p *harness.Object) {
	p.WaitValue("status.roll", "null")
	p.WaitSettled()
}
