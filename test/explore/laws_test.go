package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// The laws.
const (
	autoscalersSize = "1: the autoscaler's size is not ours"
	policiesGate    = "2: policies gate every call"
	withinBudget    = "3: nodes go only within budget"
	onlyOurOwn      = "4: we change only what is our own, and destroy only what someone meant to"
	stopsAreFinal   = "5: a person's stop is final"
	statusIsTrue    = "6: status tells the truth"
)

// writeLaws judge each write that GKE accepts. A check says how its law was broken, or returns "".
var writeLaws = []struct {
	name  string
	check func(*judge, write) string
}{
	{autoscalersSize, func(j *judge, wr write) string {
		owned := wr.target.autoscaled || wr.by.wantsAutoscaler() || j.stopped[wr.Ref] == wr.by.past
		return complain(wr.Method == gkesim.PoolsSetSize && owned, "%s was resized", wr.Pool)
	}},
	{policiesGate, func(_ *judge, wr write) string {
		o, allowed := wr.by, false
		replaces := o.replace && o.create && o.update && o.delete
		switch {
		case wr.creates() && wr.sibling.exists:
			allowed = replaces && !o.deleting
		case wr.creates():
			allowed = o.create && !o.deleting
		case (wr.deletes() || wr.Method == gkesim.OperationsCancel) && o.deleting:
			allowed = o.delete
		case wr.preparesDeletion() && o.deleting:
			allowed = o.update && o.delete
		case wr.deletes():
			allowed = o.create && o.update && o.delete && wr.sibling.exists
		default:
			allowed = o.update && (!o.deleting || wr.switches(true))
		}
		return complain(!allowed || o.paused, "%s for %s", wr.Method, o.wish)
	}},
	{withinBudget, func(_ *judge, wr write) string {
		budget, err := strconv.ParseInt(wr.by.budget, 10, 64)
		out := wr.nodesOut()
		return complain(err == nil && !wr.by.deleting && out > budget, "%s took out %d nodes under a budget of %d", wr.Method, out, budget)
	}},
	{withinBudget, func(_ *judge, wr write) string {
		size := number(wr.body, "nodeCount")
		return complain(wr.Method == gkesim.PoolsSetSize && size != int64(wr.by.nodeCount), "resized to %d, which nobody asked for", size)
	}},
	{withinBudget, func(j *judge, wr write) string {
		gone, kept := wr.target, wr.sibling
		switch {
		case !wr.deletes() || wr.by.deleting:
			return ""
		case !wr.older && j.drained[kept.ref] == wr.by.past:
			return "the successor was deleted after the old pool's drain had begun"
		case kept.running >= gone.running:
			return ""
		}
		// The pool that stays has all the machines that it asks for. A successor must also be able to grow.
		return complain(kept.running < kept.nodes || (wr.older && kept.ceiling < gone.nodes),
			"%s went with %d running nodes, and %s runs %d of %d", wr.Pool, gone.running, kept.ref.Pool, kept.running, kept.nodes)
	}},
	{withinBudget, func(_ *judge, wr write) string {
		was := wr.by.past.lastSeen
		if !wr.creates() || wr.sibling.exists || !wr.by.past.adopted || was.ref != wr.Ref {
			return ""
		}
		machine := text(wr.body, "nodePool", "config", "machineType")
		return complain(wr.by.machine == "" && machine != was.machine, "an adopted pool of %s came back as one of %q", was.machine, machine)
	}},
	{onlyOurOwn, func(j *judge, wr write) string {
		p := wr.by.past
		name, named := wr.answersTo()
		holder := j.objectOf(j.holder[wr.Ref])
		return cmp.Or(
			complain(!named, "%s wrote to %s, which it never named", wr.by.uid, wr.Ref.Path()),
			complain(wr.target.exists && holder != nil && holder != wr.by, "%s wrote to %s, which another object manages", wr.by.uid, wr.Ref.Path()),
			complain(name != p.home && slices.ContainsFunc(j.members(p.home), func(ref gkesim.Ref) bool { return j.holder[ref] == p }), "%s left %s behind", wr.by.uid, p.home.Path()),
			complain(wr.deletes() && wr.by.deleting && wr.by.protected, "%s is protected", wr.Ref.Path()))
	}},
	{stopsAreFinal, func(j *judge, wr write) string {
		// An object that came later cannot tell a person's stop from one of ours.
		p := wr.by.past
		return complain(wr.switches(true) && !wr.target.autoscaled && !wr.by.wantsAutoscaler() && j.stopped[wr.Ref] == nil && j.switched[wr.Ref].After(p.since.Add(2*poll)),
			"the autoscaler of %s, which a person turned off, was turned on", wr.Pool)
	}},
	{stopsAreFinal, func(_ *judge, wr write) string {
		// A stop that comes too late leaves nothing half done.
		return complain(wr.rolls() && wr.by.past.halted && wr.target.mixed, "a roll that a person stopped was sent again")
	}},
	{stopsAreFinal, func(j *judge, wr write) string {
		// Only an edit releases the brake. An operation that failed is tried again.
		failed := slices.ContainsFunc(j.w.sim.Operations(project), func(op gkesim.Operation) bool { return op.Error != "" })
		return complain(wr.rolls() && wr.by.past.rolledFor == wr.by.wish && !j.unsure && !failed && !wr.by.replace && len(j.w.objects) == 1, "the nodes were rolled twice for one manifest")
	}},
}

func (wr write) nodesOut() (nodes int64) {
	if wr.deletes() {
		return wr.target.running
	}
	kept, moves := cmp.Or(wr.body["locations"], at(wr.body, "update", "desiredLocations")).([]any)
	for zone, size := range wr.target.sizes {
		if wr.Method == gkesim.PoolsSetSize {
			nodes += max(size-number(wr.body, "nodeCount"), 0)
		} else if moves && !slices.Contains(kept, any(zone)) {
			nodes += size
		}
	}
	if wr.rolls() {
		return max(nodes, min(wr.target.nodes, 1))
	}
	return nodes
}

// passed judges what a pass has stored.
func (j *judge) passed(o *object, lateInitialized []string) {
	p := o.past
	j.broke(autoscalersSize, complain(slices.ContainsFunc(lateInitialized, func(path string) bool { return path != "project" && path != "location" }), "%v were late-initialized", lateInitialized))
	j.broke(statusIsTrue, complain(p.refused && o.reason("Synced") == "ReconcileSuccess", "Synced, though the write was denied"))
	if p.refused = false; o.reason("Drifted") == "InSync" && o.update && o.label != "" && !o.paused && o.reason("Synced") == "ReconcileSuccess" {
		p.label = o.label
	}
	if p.adopted && slices.Contains(p.owns, o.names()) && o.status.AtProvider.Text("id") == o.names().Path() && j.drained[hostCluster.WithPool(o.status.PoolName)] == nil {
		// What the object shows may be a poll old, so it is the measure.
		p.lastSeen = view{ref: o.names(), machine: o.status.AtProvider.Text("nodeConfig.machineType")}
	}
}

// restLaws judge each object once the faults are over and all has come to rest.
var restLaws = []struct {
	name  string
	check func(*judge, *object) string
}{
	{statusIsTrue, func(_ *judge, o *object) string {
		return complain(!o.resting && o.account == admin, "%s never comes to rest: %v", o.uid, o.status.Conditions)
	}},
	{statusIsTrue, func(j *judge, o *object) string {
		if o.reason("Synced") != "ReconcileSuccess" || o.reason("Drifted") != "InSync" || o.deleting {
			return ""
		}
		ref := o.names()
		ref.Pool = o.status.PoolName
		v := j.look(ref)
		// Only the object that began a roll knows of it.
		if v.mixed && o.past.rolledTo != "" && j.w.serial == 1 && !j.unsure {
			return o.String() + " is InSync with two kinds of node"
		}
		sized := o.nodeCount == 0 || o.cluster || v.autoscaled || j.stopped[ref] != nil || v.nodes == int64(o.nodeCount*len(v.sizes))
		cleared := o.label != "" || !o.update || v.label == "" || v.label != o.past.label || j.w.serial > 1
		return complain(!v.exists || !sized || !cleared || (o.label != "" && v.label != o.label) || (o.wantsAutoscaler() && !o.cluster && !v.autoscaled) ||
			(o.machine != "" && v.machine != o.machine) || (!o.cluster && o.pods > 0 && v.pods != fmt.Sprint(o.pods)),
			"%s is InSync, but GKE has %+v", o.wish, v)
	}},
}

// atRest also checks that no autoscaler stays off in silence.
func (j *judge) atRest() {
	for _, o := range j.w.objects {
		for _, l := range restLaws {
			j.broke(l.name, l.check(j, o))
		}
	}
	for ref, p := range j.stopped {
		if v := j.look(ref); !v.exists || v.autoscaled {
			continue
		}
		o := j.objectOf(p)
		switch {
		case o == nil:
			j.broke(autoscalersSize, complain(!p.told, "the autoscaler of %s is off, and its object went without a word", ref.Pool))
		case o.paused, o.reason("Stalled") == "AlreadyManaged":
		case o.update:
			j.broke(autoscalersSize, "the autoscaler of "+ref.Pool+" was never given back")
		default:
			j.broke(statusIsTrue, complain(o.reason("Stalled") == "", "the autoscaler of %s is off, and status does not say so", ref.Pool))
		}
	}
}
