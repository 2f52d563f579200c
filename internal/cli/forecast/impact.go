package forecast

import (
	"context"
	"slices"

	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/plan"
)

// nodeEffects say what a call does to nodes, whether or not those nodes can be counted.
type nodeEffects struct{ rolls, removes, evicts bool }

// A poolImpact is what one call does to one pool.
type poolImpact struct {
	nodeEffects
	// rolled, removed and evicted count nodes as the fields of an Impact do.
	rolled, removed, evicted int64
	// outAtOnce is the most nodes that are out of service together.
	outAtOnce int64
	// surge is the most nodes that run beside the pool's own during the call.
	surge int64
	// machinesDeleted counts the machines that are gone after the call. Unlike removed,
	// it includes those whose place a successor has taken.
	machinesDeleted int64
}

// addImpact adds a call that has just been applied to the result's Impact. poolsBefore are
// the pools that the call could reach, as they were before it.
func (r *dryRun) addImpact(ctx context.Context, sent *engine.Sent, poolsBefore []sizedPool) {
	total := &r.result.Impact
	poolsAfter := r.sizedPools(ctx, sent.Request.Target)

	var machinesAdded, machinesDeleted, outAtOnce, surge int64
	for _, after := range poolsAfter {
		machinesAdded += after.nodesMissingFrom(findSizedPool(poolsBefore, after.Name))
	}
	for _, before := range poolsBefore {
		after := findSizedPool(poolsAfter, before.Name)
		impact := r.impactOnPool(ctx, sent, before, after)
		total.NodesRolled += impact.rolled
		total.NodesRemoved += impact.removed
		total.NodesEvicted += impact.evicted
		machinesDeleted += impact.machinesDeleted
		if !after.exists() {
			impact.outAtOnce = r.nodesOutByDrain(before.Name, impact.outAtOnce)
		}
		outAtOnce += impact.outAtOnce
		surge += impact.surge
		if impact.nodeEffects != (nodeEffects{}) {
			r.disruptedPools = appendUnique(r.disruptedPools, before.Name)
		}
		if sent.Request.Method == fields.RollbackNodePool {
			r.rolledBackPools = appendUnique(r.rolledBackPools, before.Name)
		}
		if impact.rolls {
			r.overlay.rebuiltPools[before.Name] = true
		}
		if !before.sizeKnown {
			total.addUncounted(impact.nodeEffects)
		}
		if !r.isPool() {
			r.recordSideEffect(before, after, impact.nodeEffects)
		}
	}

	total.NodesOut = max(total.NodesOut, outAtOnce)
	// GKE may start the new nodes of a call before the old nodes have gone, so the peak ignores this call's deletions.
	total.PeakExtraNodes = max(total.PeakExtraNodes, r.netNodesAdded+machinesAdded+surge)
	r.netNodesAdded += machinesAdded - machinesDeleted
}

// addUncounted records what a call does to a pool of unknown size, so that a count of zero is not taken for no disruption.
func (i *Impact) addUncounted(effects nodeEffects) {
	i.Uncounted = i.Uncounted || effects != nodeEffects{}
	i.uncountedEffects.rolls = i.uncountedEffects.rolls || effects.rolls
	i.uncountedEffects.removes = i.uncountedEffects.removes || effects.removes
	i.uncountedEffects.evicts = i.uncountedEffects.evicts || effects.evicts
}

// impactOnPool works out what a call has done to one pool, from the pool before and after the call.
func (r *dryRun) impactOnPool(ctx context.Context, sent *engine.Sent, before, after sizedPool) poolImpact {
	impact := poolImpact{machinesDeleted: before.nodesMissingFrom(after)}
	deletesPoolInReplacement := sent.Purpose == gate.Replace && !after.exists()
	switch {
	case sent.Purpose == gate.RemoveBootstrapPool:
		// GKE needed this pool only to create the cluster, so its loss is no disruption.
		return impact
	case sent.Request.Method == fields.RollbackNodePool && sent.Plan.Journal.Roll != nil:
		// A rollback rebuilds only the nodes that the roll had reached.
		impact.rolls = true
		impact.rolled = nodesToRollBack(sent.Plan.Journal.Roll)
		impact.outAtOnce = sent.Nodes
		return impact
	case deletesPoolInReplacement && before.Name == sent.Plan.Pool.Name:
		return r.impactOfReplacement(ctx, sent.Plan.Pool.BackingPools, before)
	}

	losesZone := len(before.zonesMissingFrom(after)) > 0
	shrinks := slices.Contains(sent.Reasons, fields.ReasonResize)
	impact.removes = losesZone || shrinks
	impact.removed = impact.machinesDeleted
	impact.outAtOnce = impact.machinesDeleted

	// A call of a Cluster may reach only some of its pools.
	reachesPool := sent.Touches == nil || sent.Touches[before.Name] > 0
	if reachesPool {
		return r.withRollsAndEvictions(impact, changesAt(sent.Plan, sent.Fields), before)
	}
	return impact
}

// nodesToRollBack returns how many nodes have a stopped roll's new values.
func nodesToRollBack(stopped *journal.Roll) int64 {
	if stopped.Phase.IsRollback() {
		// The progress is that of an earlier rollback.
		return max(stopped.NodesTotal-stopped.NodesDone, 0)
	}
	return stopped.NodesDone
}

// withRollsAndEvictions adds to an impact what a call's changes do to the nodes that stay in a pool.
func (r *dryRun) withRollsAndEvictions(impact poolImpact, changes []manifest.Change, pool sizedPool) poolImpact {
	doc, _ := pool.Doc() // The engine has decoded the same pool without an error.
	nodes := pool.nodes
	if !pool.sizeKnown {
		nodes = gate.UnknownNodes
	}
	for _, change := range changes {
		pace := plan.PaceOf([]manifest.Change{change}, doc, nodes, pool.nodesInLargestZone)
		switch {
		case change.Evicts():
			impact.evicts = true
			impact.evicted = pool.nodes
		case !change.Rolls(), change.Row.Reason == fields.ReasonZones, nodes == 0:
			// No node is rebuilt. The nodes of a dropped zone have been counted as removed.
		case pace.AtOnce == 0:
			r.result.Notes = appendUnique(r.result.Notes, "GKE rebuilds no running node of a pool with short-lived upgrades. Only later nodes get the change.")
		default:
			impact.rolls = true
			impact.rolled = pool.nodes
		}
		if pace.AtOnce != gate.UnknownNodes {
			// The pool's upgradeSettings may allow more nodes at once than the pool has.
			impact.outAtOnce = max(impact.outAtOnce, min(pace.AtOnce, nodes))
		}
		if pool.sizeKnown {
			impact.surge = max(impact.surge, pace.Extra)
		}
	}
	return impact
}

// impactOfReplacement is for the deletion of a pool that a successor has replaced. A node counts as
// rolled if the successor has a node in its place, and as removed if the successor is smaller or lacks its zone.
func (r *dryRun) impactOfReplacement(ctx context.Context, backingPools []string, old sizedPool) poolImpact {
	newest := backingPools[len(backingPools)-1]
	successor := findSizedPool(r.sizedPools(ctx, r.overlay.name.Pool(newest)), newest)
	inDroppedZones := old.nodesIn(old.zonesMissingFrom(successor))
	removed := max(inDroppedZones, old.nodes-successor.nodes)
	return poolImpact{
		nodeEffects:     nodeEffects{rolls: true},
		rolled:          old.nodes - removed,
		removed:         removed,
		outAtOnce:       old.nodes,
		machinesDeleted: old.nodes,
	}
}
