package e2e

import (
	"context"
	"io"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

func TestAStopCancelsRollsAndHoldsEditsUntilItIsLifted(t *testing.T) {
	t.Parallel()
	// Only a stop's "*" lets in namespaced objects.
	e := harness.New(t, harness.Namespaced)
	c, policy := terminal{t, e}, rolloutPolicy(e, "web", `namespaces: ["${namespace}"]`)
	t.Cleanup(func() { c.run(context.WithoutCancel(t.Context()), io.Discard, "stop --lift -l fleet=${id}") })
	pools := members(e, "", "a", "b", "later")
	rolling, later := pools[:2], pools[2]
	e.Sim.Hold(e.Scope())
	for _, pool := range rolling {
		setMachine(pool, newMachine)
		waitRolling(pool)
	}

	c.want("stop -l fleet=${id} --timeout 2m", 0, "created", `Stopped \(2\):\n  nodepool/${id}-a -n ${namespace}: the roll of nodeConfig.machineType is cancelled`)
	e.Sim.Release(e.Scope())
	for _, pool := range rolling {
		pool.WaitValue("status.roll.state", "Cancelled")
	}
	setMachine(later, "e2-standard-16")
	later.WaitFor(rolloutBlocked.Saying("gke-pools-stop-"))
	c.want("stop -l fleet==${id}", 0, "already stands", `Stopped \(2\):\n.* is halted`)
	c.want("status -l fleet=${id}", 0, "^STOPPED since")
	if cancels := e.Writes().Of(gkesim.OperationsCancel); len(cancels) != 2 {
		t.Errorf("GKE got %d cancels, want one for each roll", len(cancels))
	}

	policy.WaitValue("status.halts[0].state", "Halted")
	c.want("stop --lift -l fleet=${id}", 0, "deleted", "roll resume nodepool/${id}-b -n ${namespace}", "gke-pools resume ${id}-web "+newMachineID)
	c.want("stop --lift -l fleet=${id}", 0, "no such stop")
	waitMachine(e, "e2-standard-16", later)
	for _, pool := range rolling {
		pool.Want("status.roll.state", "Cancelled")
	}

	c.want("resume ${id}-web", 0, "resumes change "+newMachineID, "${id}-a .*was cancelled", "roll resume nodepool/${id}-a -n ${namespace}", "haltedAt: ")
	c.want("roll resume ${id}-nope ${id}-later ${id}-a -n ${namespace}", 1, "found no NodePool", "it has no roll", "${id}-a annotated")
	waitMachine(e, newMachine, pools[0])
	c.want("roll resume -l fleet=${id}", 0, `^nodepool/${id}-b annotated.*\n$`)
	waitMachine(e, newMachine, pools[1])
	c.want("history", 0, `(?s)Stop started[^\n]*${id}.*${id}-a +Cancel requested +- +while the fleet is stopped.*Stop lifted[^\n]*${id}`)
}
