package e2e

import (
	"context"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/test/harness"
)

// stubbornLedger has a PodDisruptionBudget that keeps a drain waiting for as long as the test needs.
const stubbornLedger = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger}
spec:
  replicas: 2
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec: {containers: [{name: ledger, image: shop.example/ledger}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ledger}
spec: {maxUnavailable: 0, selector: {matchLabels: {app: ledger}}}`

// The steps share one test, since a lab takes seconds to start.
func TestThePluginPlansShowsSteersAndStopsDrains(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	cluster, c := e.Lab(), terminal{t, e}
	t.Cleanup(func() { c.run(context.WithoutCancel(t.Context()), io.Discard, "stop --lift -l test=${id}") })
	spec := func(machine string) string {
		return `{disruption: {rollBy: Replacement}, forProvider: {cluster: ` + e.ClusterName + `, location: ` + e.Location + `, nodeCount: 2, nodeConfig: {machineType: ` + machine + `}}}`
	}
	before, after := spec("e2-standard-4"), spec("e2-standard-8")
	web := e.NodePool("web", before)
	web.Patch(`{metadata: {labels: {test: ` + e.ID + `}}}`)
	web.WaitSettled()
	web.WaitValue("status.workloads.canDrain", "true")
	e.Must(cluster.Apply(t.Context(), stubbornLedger))
	e.Must(cluster.WaitReady(t.Context(), "default"))
	wantPlan := func(pool *harness.Object, spec string, patterns ...string) {
		t.Helper()
		out := planOutput(t, e, pool, spec, "text")
		for _, pattern := range patterns {
			if !regexp.MustCompile(pattern).MatchString(out) {
				t.Errorf("the plan lacks %q:\n%s", pattern, out)
			}
		}
	}
	const awaitsLedger = "PodDisruptionBudget default/ledger"

	wantPlan(web, after, "1 to replace", "! Cannot finish draining", "Drain: the provider moves 2 pods", "Waits for: "+awaitsLedger)
	web.PatchSpec(after)
	web.WaitValue("status.replacement.waitingFor", awaitsLedger)
	c.want("status -l test=${id}", 0, `Replacing +Draining \(2 pods left\)`, "Waiting for "+awaitsLedger)
	c.wantCompletion("roll rollback ${id}", "${id}-web")
	wantPlan(web, after, "1 to replace", "Calls: nodePools.update, nodePools.delete\n", "Drain: the provider moves 2 pods")

	c.want("stop -l test=${id} --timeout 2m", 0, `Stopped \(1\):\n.*the replacement for nodeConfig.machineType is cancelled`)
	c.want("stop --lift -l test=${id}", 0, "roll resume nodepool/${id}-web")
	web.WaitValue("status.replacement.step", "Cancelled")
	c.want("status -l test=${id}", 0, "Halted: nodepool/${id}-web")
	c.want("roll cancel ${id}-web", 1, "cancelled already")
	wantPlan(web, after, "1 blocked", "is halted part-way")

	c.want("roll resume -l test=${id}", 0, "provider-gke/resume=drain-")
	web.WaitValue("status.replacement.waitingFor", awaitsLedger)
	wantPlan(web, before, `^Plan: 1 to replace.\n  ! Replaces`, "Drain back: the provider drains the successor, which has no pod to move")
	c.want("roll rollback ${id}-web", 0, "provider-gke/rollback=drain-")
	web.WaitValue("status.replacement.step", "RolledBack")
	web.PatchSpec(before)
	web.WaitSettled()

	spare := e.NodePool("spare", before)
	spare.WaitSettled()
	wantPlan(web, "", "1 to delete", "Drain: the provider moves 2 pods")
	web.Delete()
	web.WaitFor(harness.NotReady.Saying(awaitsLedger))
	c.want("status -l test=${id}", 0, `Draining \(2 pods left\)`, awaitsLedger)
	c.want("roll cancel ${id}-web", 1, "it is being deleted")
	c.want("stop -l test=${id} --timeout 2m", 0, `Stopped \(1\):\n.*is held between two pods`)
	c.want("stop --lift -l test=${id}", 0, "deleted")
	e.Must(cluster.Apply(t.Context(), strings.Replace(stubbornLedger, "maxUnavailable: 0", "maxUnavailable: 1", 1)))
	web.WaitGone()

	// The pods are on the spare pool now, and move on to its successor.
	spare.Patch(`{metadata: {labels: {test: ` + e.ID + `}}, spec: {disruption: {workloads: {startupGrace: 1h}}}}`)
	spare.PatchSpec(after)
	spare.WaitValue("status.replacement.step", "Watching")
	wantPlan(spare, after, "1 to replace", "Calls: nodePools.update, nodePools.delete\n", "the old pool, which has no pod to move")
	wantPlan(spare, before, "1 to replace", "Drain back: the provider moves 2 pods")
}
