package judge

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// A write is a request beside what it met. For a Cluster, its Ref is always the cluster.
type write struct {
	gkesim.Request
	by   *object
	body gkesim.Doc
	// addressee is what the request's path names. For a Cluster, that may be its default pool.
	addressee gkesim.Ref
	// target, and its sibling in a replacement, are as they were before.
	target, sibling View
	// older is set if the target is the older of the two.
	older bool
	// managed are the pools of a Cluster's cluster that have a NodePool.
	managed []managedPool
}

// meet looks at what a write is about to change.
func (j *Judge) meet(r gkesim.Request) write {
	wr := write{Request: r, by: j.pass.of, body: r.Doc(), addressee: r.Ref}
	j.takeCharge(wr.by)
	j.Watch()
	if wr.by.IsCluster {
		wr.Pool = ""
		wr.managed = j.managedPools(wr.Ref)
	}
	wr.target = j.Look(wr.Ref)
	if !wr.target.Exists {
		wr.target.Lineage = cmp.Or(text(wr.body, "nodePool", "config", "resourceLabels", lineageLabel), wr.Pool)
	}
	for _, name := range []string{wr.Pool, wr.target.Lineage} {
		if name == "" || !slices.Contains(wr.by.past.named, wr.WithPool(name)) {
			continue
		}
		pools := j.Resources(wr.WithPool(name))
		for i, ref := range pools {
			if ref != wr.Ref {
				wr.sibling, wr.older = j.Look(ref), i > slices.Index(pools, wr.Ref)
			}
		}
	}
	return wr
}

// answered judges a write if GKE has accepted it, and then remembers it.
func (j *Judge) answered(wr write, answer gkesim.Request) {
	j.trace("%s: %s %s %s: %d", wr.by.uid, wr.Method, cmp.Or(answer.Pool, answer.Cluster), answer.Body, answer.Status)
	j.noteWrite(answer)
	p := wr.by.past
	p.stoppedAutoscaler = p.stoppedAutoscaler || wr.switches(false)
	if answer.Status != http.StatusOK {
		j.noteRefusal(wr)
		return
	}

	j.verdict.Writes++
	for _, check := range writeChecks {
		check(j, wr)
	}
	j.hasStoppedRolls = j.hasStoppedRolls || (wr.Method == gkesim.OperationsCancel && wr.by.deleting)
	if j.ward != nil {
		j.ward.accepted(wr.Request)
	}
	j.noteIntendedWrite(wr)
	j.noteRoll(wr, answer.Fault != "")
	j.noteMachine(cmp.Or(wr.machine(), text(wr.body, "nodePool", "config", "machineType")))
	p.home, _ = wr.answersTo()
	if wr.by.MayWrite() {
		j.holder[wr.Ref] = p
	}
	switch {
	case wr.creates():
		j.forget(wr.Ref)
		// A pool that the object has built while it had none of its own is not adopted.
		p.adopted = p.adopted && p.seenAdopted == p.home
	case wr.Method == gkesim.ClustersDelete && wr.Ref == HostCluster:
		for _, pool := range j.sim.Pools(wr.Ref) {
			j.DeletedByHand(pool)
		}
	case wr.deletes():
		j.drained[wr.Ref] = p
	case wr.switches(true) && j.stopped[wr.Ref] != nil:
		j.applies(AutoscalerIsGivenBack)
		delete(j.stopped, wr.Ref)
	case wr.switches(false) && (wr.by.MaxNodes > 0 || !p.hadAutoscaler):
		j.stopped[wr.Ref] = p
	}
}

// answersTo returns the name under which the writer has the target, if it ever named it.
func (wr write) answersTo() (gkesim.Ref, bool) {
	for _, name := range []gkesim.Ref{wr.Ref, wr.WithPool(wr.target.Lineage)} {
		if slices.Contains(wr.by.past.named, name) {
			return name, true
		}
	}
	return gkesim.Ref{}, false
}

func (wr write) creates() bool {
	return wr.Method == gkesim.PoolsCreate || wr.Method == gkesim.ClustersCreate
}

func (wr write) deletes() bool {
	return wr.Method == gkesim.PoolsDelete || wr.Method == gkesim.ClustersDelete
}

// machine returns the machine type that the write rolls a pool to, or "".
func (wr write) machine() string { return text(wr.body, "machineType") }

// rebuildsNodes reports whether the write is a roll of any field.
func (wr write) rebuildsNodes() bool { return wr.machine() != "" || text(wr.body, "nodeVersion") != "" }

// preparesDeletion reports whether the write only has GKE respect PodDisruptionBudgets when it deletes the pool.
func (wr write) preparesDeletion() bool {
	return wr.setsOnly("nodeDrainConfig") && at(wr.body, "nodeDrainConfig", "respectPdbDuringNodePoolDeletion") == true
}

// setsOnly reports whether the write changes no other field.
func (wr write) setsOnly(field string) bool {
	for key := range wr.body {
		if key != field && key != "name" && key != "etag" {
			return false
		}
	}
	return true
}

func (wr write) switches(on bool) bool {
	return wr.Method == gkesim.PoolsSetAutoscaling && (at(wr.body, "autoscaling", "enabled") == true) == on
}

// nodesOutOf returns the fewest nodes that the write takes out of its target, or out of a pool of that.
func (wr write) nodesOutOf(v View) int64 {
	if wr.deletes() {
		return v.Running
	}
	var nodes int64
	if zones, movesZones := cmp.Or(wr.body["locations"], at(wr.body, "update", "desiredLocations")).([]any); movesZones {
		nodes = v.nodesOutside(zones)
	}
	if wr.Method == gkesim.PoolsSetSize {
		for _, size := range v.Sizes {
			nodes += max(size-number(wr.body, "nodeCount"), 0)
		}
	}
	isRolled := wr.machine() != "" && (v.Ref == wr.Ref || v.Ref == wr.addressee)
	if isRolled && v.Nodes > 0 {
		return max(nodes, 1)
	}
	return nodes
}

// nodesOutside counts the nodes that are in none of some zones.
func (v View) nodesOutside(zones []any) (nodes int64) {
	for zone, size := range v.Sizes {
		if !slices.Contains(zones, any(zone)) {
			nodes += size
		}
	}
	return nodes
}
