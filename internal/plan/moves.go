package plan

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/health"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/workload"
)

// This file says what each kind of step does to the cluster's pools. workloads.go judges that.

var (
	rowLabels      = poolRow("nodeConfig.labels")
	rowTaintConfig = poolRow("nodeConfig.taintConfig")
)

// A loss is what a step takes from a cluster's pods.
type loss int

const (
	takesNothing loss = iota
	// takesHeadroom is for nodes that an autoscaler could have added. No pod moves, but the pods
	// that another pool is giving up may be counting on those nodes.
	takesHeadroom
	// takesNodes is for nodes that go, or that pods can no longer use.
	takesNodes
)

// A move is a step as the cluster's pods meet it.
type move struct {
	loss loss
	// action names the step at the start of a sentence, and otherwise says how to avoid it.
	action, otherwise string
	// changes are those that the step makes. A deletion has none.
	changes Changes
	// subject is what a token for the step names. A token for one of the parts covers the step too,
	// so that a roll which has been accepted can take others along.
	subject []string
	parts   [][]string
	// pools are the pools that the step changes, and apply returns what becomes of each: itself
	// with edits, a successor, or nothing.
	pools []*gke.Pool
	apply func(workload.Pool) []workload.Pool

	// isDrained is set if we move the pods ourselves, and so wait for every PodDisruptionBudget.
	isDrained bool

	// reach says on which Nodes the workloads are watched. It is "" for a step that is not watched.
	reach health.Reach
	// successor is the pool that those Nodes are in, if the step ends a replacement.
	successor string
	// reachesAllPools is set for a Cluster's step that changes every pool.
	reachesAllPools bool
}

// lossOf returns the most that any of some changes takes.
func lossOf(changes Changes) loss {
	most := takesNothing
	for _, c := range changes {
		switch {
		case c.Row.Reason == fields.ReasonZones && !dropsZone(c):
		case c.Reason() != "", losesLabel(c), addsTaint(c):
			return takesNodes
		case lowersAutoscalersLimit(c), c.Row.Path == rowAutoscaling.Path:
			most = takesHeadroom
		}
	}
	return most
}

func dropsZone(c *Change) bool {
	wanted := zoneSet(fields.AsStrings(c.Wanted))
	return slices.ContainsFunc(zoneSet(fields.AsStrings(c.Live)), func(zone string) bool { return !slices.Contains(wanted, zone) })
}

// losesLabel is true of a label that gets another value too. Live has only the entries that differ.
func losesLabel(c *Change) bool { return c.Row.Path == rowLabels.Path && len(fields.AsDoc(c.Live)) > 0 }

func addsTaint(c *Change) bool {
	if c.Row.Path != rowTaints.Path {
		return manifest.Within(c.Row.Path, rowTaintConfig.Path)
	}
	added, _ := c.Wanted.([]any)
	return slices.ContainsFunc(added, func(taint any) bool {
		return !strings.EqualFold(fields.AsDoc(taint).Text("effect"), "PREFER_NO_SCHEDULE")
	})
}

// subjectOf names some changes for a token. It leaves out the live values, which can move by
// themselves, except those of labels and taints: the wanted value does not say which of them go.
func subjectOf(changes Changes) []string {
	return sortedSet(collect(changes, func(c *Change) string {
		if c.Row.Path == rowLabels.Path || c.Row.Path == rowTaints.Path {
			return exactly(c)
		}
		return editID(c)
	}))
}

// subjectsByCall returns a subject for each call that some changes need.
func subjectsByCall(changes Changes) [][]string {
	return collect(manifest.CallsOf(changes.plain()), func(call *fields.Call) []string {
		return subjectOf(changes.where(func(c *Change) bool { return c.Row.Call == call }))
	})
}

// updateMove starts the move of an update. The caller adds the pools, and what becomes of them.
func updateMove(changes Changes) *move {
	m := &move{loss: lossOf(changes), changes: changes, reach: reachOf(changes)}
	if m.loss != takesNothing {
		m.action, m.otherwise = "The change of "+strings.Join(sortedSet(changes.paths()), ", "), "revert the edit"
		m.subject, m.parts = subjectOf(changes), subjectsByCall(changes)
	}
	return m
}

// moveOfUpdate describes an update of one backing pool.
func (p poolPlan) moveOfUpdate(pool *gke.Pool, comparison *manifest.Comparison, changes Changes) *move {
	m := updateMove(changes)
	m.pools = []*gke.Pool{pool}
	m.apply = func(before workload.Pool) []workload.Pool {
		after := p.edited(before, comparison, changes.where(func(c *Change) bool { return c.Row.Call != sizeCall }))
		for _, c := range changes.where(func(c *Change) bool { return c.Row.Call == sizeCall }) {
			perZone, _ := fields.AsNumber(c.Wanted)
			after = after.Resized(int64(perZone))
		}
		return []workload.Pool{after}
	}
	return m
}

// edited returns a pool with some changes made, and with nothing else altered.
func (p *Plan) edited(pool workload.Pool, comparison *manifest.Comparison, changes Changes) workload.Pool {
	doc, changed := pool.Doc.Clone(), comparison.Rebuilt(changes.plain())
	for _, c := range changes {
		path := c.Row.APIPath
		if manifest.Within(path, rowAutoscaling.APIPath) {
			// The block's switch and its other limits change along with one limit.
			path = rowAutoscaling.APIPath
		}
		if path == "" {
			continue
		}
		doc.Delete(path)
		if value := changed.Get(path); value != nil {
			doc.Set(path, value)
		}
		if c.Row.Path == rowTaints.Path {
			doc.Set(path, slices.Concat(doc.Items(path), taintsOfGKE(comparison)))
		}
	}
	after := pool.Edited(doc, p.Input.Workloads.Machines[strings.ToLower(doc.Text(rowMachineType.APIPath))])
	after.Rebuilt = changes.paced()
	return after
}

// taintsOfGKE returns the taints that GKE has added to a pool. They are in no request, and stay all the same.
func taintsOfGKE(comparison *manifest.Comparison) []any {
	ours := comparison.Rebuilt(nil).Items(rowTaints.APIPath)
	return slices.DeleteFunc(slices.Clone(comparison.Live.Items(rowTaints.APIPath)), func(taint any) bool {
		return slices.ContainsFunc(ours, func(our any) bool { return fields.AsDoc(our).Text("key") == fields.AsDoc(taint).Text("key") })
	})
}

// moveOfUpdate describes an update of a cluster, which can reach every pool.
func (p clusterPlan) moveOfUpdate(changes Changes) *move {
	ofDefaultPool := changes.where(func(c *Change) bool { return c.Row.OfDefaultPool })
	ofAllPools := changes.where(func(c *Change) bool { return !c.Row.OfDefaultPool }).with(fields.RollsNodes, fields.EvictsPods)
	m := updateMove(slices.Concat(ofDefaultPool, ofAllPools))
	if len(ofAllPools) > 0 {
		m.pools, m.reachesAllPools = p.in.Cluster.Pools, true
	} else if p.defaultPool != nil {
		m.pools = []*gke.Pool{p.defaultPool}
	}

	m.apply = func(pool workload.Pool) []workload.Pool {
		if p.defaultPool != nil && pool.Name == p.defaultPool.Name {
			pool = p.edited(pool, p.Comparison, ofDefaultPool)
		}
		rebuilt := pool.Rebuilt || ofAllPools.paced()
		for _, c := range ofAllPools.at([]string{rowNodeLocations.Path}) {
			zones := fields.AsStrings(c.Wanted)
			// A zonal cluster keeps its own zone, whatever the spec lists.
			if cluster := p.in.Target.InCluster(); cluster.Zonal() {
				zones = append(zones, cluster.Location)
			}
			doc := pool.Doc.Clone()
			doc[rowNodeLocations.APIPath] = collect(zoneSet(zones), func(zone string) any { return zone })
			pool = pool.Edited(doc, pool.Machine)
		}
		pool.Rebuilt = rebuilt
		return []workload.Pool{pool}
	}
	return m
}

// deletionMove describes the deletion of some pools.
func deletionMove(action, otherwise string, subject []string, pools ...*gke.Pool) *move {
	return &move{
		loss: takesNodes, action: action, otherwise: otherwise, subject: subject, pools: pools,
		apply: func(workload.Pool) []workload.Pool { return nil },
	}
}

// moveOfDeletion describes the deletion of a deleted object's pools. They are judged together, so
// that the first does not go only for the second to be held.
func (p poolPlan) moveOfDeletion() *move {
	m := deletionMove("Deleting the pool", "set spec.managementPolicies to [Observe], which lets this object go and keeps the pool", []string{"delete"}, p.in.BackingPools...)
	if p.in.ClusterObject.DeletionBegun {
		// The pods go with their cluster.
		m.loss = takesNothing
	}
	return m
}

// subjectOfReplacement names a replacement for a token. One token covers the creation of the
// successor, and the deletion of the old pool.
func subjectOfReplacement(changes Changes) []string {
	return append([]string{"replace"}, subjectOf(changes.where(func(c *Change) bool { return c.Reason() != "" && c.Row.Call != sizeCall }))...)
}

// moveOfReplacement describes the deletion of the old pool. successor is the pool that is to be
// created first, in GKE's JSON, or nil if it is there already.
func (r replacer) moveOfReplacement(successor fields.Doc) *move {
	m := deletionMove("Replacing the pool", "revert the edit", subjectOfReplacement(r.Changes), r.serving)
	m.changes = r.brought()
	if successor == nil {
		return m
	}
	m.apply = func(old workload.Pool) []workload.Pool {
		pool := workload.DescribePool(successor, nil, r.in.Workloads.Machines[strings.ToLower(successor.Text(rowMachineType.APIPath))])
		if len(pool.Zones) == 0 {
			pool.Zones = old.Zones
		}
		pool.Replaces = old.Name
		return []workload.Pool{pool.Resized(int64(successor.Number(rowInitialNodeCount.APIPath)))}
	}
	return m
}

// moveOfPoolDeletion describes the deletion of either pool of a replacement.
func (r replacer) moveOfPoolDeletion(pool *gke.Pool) *move {
	if pool == r.serving {
		m := r.moveOfReplacement(nil)
		m.reach, m.successor = health.NewNodes, r.successor.Name
		return m
	}
	return deletionMove("Deleting successor "+pool.Name, "restore the edit that it was built for", []string{"delete", pool.Name}, pool)
}
