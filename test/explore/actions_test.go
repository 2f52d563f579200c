package explore

import (
	"net/http"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// An action is something that a person, GKE or the network does. It gets an object
// and a small number to choose with, and does nothing where it makes no sense.
type action struct {
	name string
	// weight is how often it is drawn for pools, and for clusters.
	weight [2]int
	do     func(w *world, o *object, n int)
}

func choose[T any](n int, from ...T) T { return from[n%len(from)] }

func edit(change func(m *wish, n int)) func(*world, *object, int) {
	return func(w *world, o *object, n int) {
		before := o.wish
		w.edit(o, func(m *wish) { change(m, n) })
		o.past.before = &before
	}
}

// onMember acts on one of the pools, or the cluster, that an object stands for.
func onMember(act func(w *world, ref gkesim.Ref, n int)) func(*world, *object, int) {
	return func(w *world, o *object, n int) {
		if members := w.members(o.names()); len(members) > 0 {
			act(w, choose(n, members...), n/2)
		}
	}
}

var machines = []string{"e2-standard-2", "e2-standard-4", "n2-standard-4"}

var actions = slices.Concat(everydayActions, intentActions)

var everydayActions = []action{
	{"wait", [2]int{2, 2}, func(*world, *object, int) {}},

	{"edit the machine type", [2]int{4, 3}, edit(func(m *wish, n int) { m.machine = choose(n, machines...) })},
	{"edit a label", [2]int{3, 4}, edit(func(m *wish, n int) { m.label = choose(n, "", "a", "b") })},
	{"edit maxPodsPerNode", [2]int{10, 0}, edit(func(m *wish, n int) { m.pods = choose(n, 16, 32, 64) })},
	{"edit nodeCount", [2]int{2, 0}, edit(func(m *wish, n int) { m.nodeCount = choose(n, 0, 1, 2, 5) })},
	{"edit the zones", [2]int{2, 2}, edit(func(m *wish, n int) { m.zones = choose(n, 1, 2, 3) })},
	{"edit autoscaling", [2]int{2, 0}, edit(func(m *wish, n int) { m.maxNodes, m.seedOnly = choose(n, 0, 9, 12), n >= 6 })},
	{"edit the budget", [2]int{3, 3}, edit(func(m *wish, n int) { m.budget = choose(n, "", "", "0", "4") })},
	{"edit replacePolicy", [2]int{1, 0}, edit(func(m *wish, _ int) { m.replace = !m.replace })},
	{"edit the protection", [2]int{1, 2}, edit(func(m *wish, _ int) { m.protected = !m.protected })},
	{"edit the external name", [2]int{1, 2}, edit(func(m *wish, n int) { m.externalName = choose(n, "web", "scratch") })},
	{"edit the location", [2]int{0, 2}, edit(func(m *wish, n int) { m.location = choose(n, "us-central1", "us-east1") })},
	{"edit the policies", [2]int{3, 3}, edit(func(m *wish, n int) {
		p := choose(n, "CUD", "CUD", "CU-", "---", "C-D", "-UD")
		m.create, m.update, m.delete = p[0] == 'C', p[1] == 'U', p[2] == 'D'
	})},
	{"pause or resume", [2]int{1, 1}, edit(func(m *wish, _ int) { m.paused = !m.paused })},
	{"revert", [2]int{4, 2}, func(w *world, o *object, _ int) {
		if before := o.past.before; before != nil {
			w.edit(o, func(m *wish) { *m = *before })
		}
	}},

	{"delete", [2]int{2, 3}, deleteObject},
	{"orphan and delete", [2]int{2, 1}, func(w *world, o *object, n int) {
		w.edit(o, func(m *wish) { m.delete = false })
		deleteObject(w, o, n)
	}},
	{"kubectl replace", [2]int{4, 4}, func(_ *world, o *object, _ int) {
		// The generation moves, as what was late-initialized is dropped.
		if !o.deleting {
			o.past.halted = o.past.halted && o.reason("Drifted") == "RollHalted"
			o.annotations, o.finalizer, o.created, o.generation, o.wake = map[string]string{}, false, false, o.generation+1, time.Now()
			o.annotateTokens()
		}
	}},
	{"restore from a backup", [2]int{2, 2}, func(w *world, o *object, _ int) {
		if !o.deleting {
			w.remove(o)
			w.restored(w.add(*o))
		}
	}},
	{"copy", [2]int{3, 5}, func(w *world, o *object, n int) {
		clone := *o
		clone.past, clone.protected, clone.externalName = &past{intent: o.past.copied()}, false, choose(n, o.externalName, "scratch")
		clone.label, clone.nodeCount = "copy", 1
		if added := w.add(clone); n >= 6 {
			deleteObject(w, added, n)
		}
	}},
	{"import under the real name", [2]int{1, 0}, onMember(func(w *world, ref gkesim.Ref, _ int) {
		w.add(object{wish: wish{externalName: ref.Pool, account: admin, location: ref.Location, nodeCount: 3, create: true, update: true, delete: true}})
	})},
	{"apply the manifest anew", [2]int{1, 1}, func(w *world, o *object, n int) {
		again := o.wish
		again.account, again.paused = choose(n, admin, admin, outsider), false
		w.add(object{wish: again})
	}},

	{"the autoscaler acts", [2]int{6, 0}, onMember(func(w *world, ref gkesim.Ref, n int) {
		if pool := w.look(ref); pool.autoscaled {
			w.must(w.sim.Autoscale(ref, min(choose[int64](n, 0, 1, 4, 7, 9), pool.ceiling/int64(len(pool.sizes)))))
		}
	})},
	{"turn autoscaling on or off in GKE", [2]int{1, 0}, onMember(func(w *world, ref gkesim.Ref, _ int) {
		var autoscaling any
		if w.switchedByHand(ref); !w.look(ref).autoscaled {
			autoscaling = gkesim.Doc{"enabled": true, "maxNodeCount": 9}
		}
		w.must(w.sim.Patch(ref, gkesim.Doc{"autoscaling": autoscaling}))
	})},
	{"change the machine type in GKE", [2]int{1, 0}, onMember(func(w *world, ref gkesim.Ref, n int) {
		w.unsure = true
		w.meddle()
		w.must(w.sim.Patch(ref, gkesim.Doc{"config": gkesim.Doc{"machineType": choose(n, machines...)}}))
	})},
	{"delete it in GKE", [2]int{4, 2}, onMember(func(w *world, ref gkesim.Ref, _ int) {
		w.deletedByHand(ref)
		w.must(w.sim.Delete(ref))
	})},
	{"Spot machines are taken", [2]int{2, 0}, onMember(func(w *world, ref gkesim.Ref, n int) { w.must(w.sim.Preempt(ref, int64(n%2))) })},
	{"a stock-out", [2]int{2, 0}, func(w *world, _ *object, _ int) { w.sim.StockOut(project, "us-central1-a", "") }},
	{"machines are back", [2]int{1, 0}, func(w *world, _ *object, _ int) { w.sim.Restock(project) }},
	{"the running operation fails", [2]int{2, 1}, func(w *world, _ *object, _ int) {
		for _, o := range w.objects {
			w.overtakeStop(o)
		}
		w.sim.Fail(project, "Internal error.")
	}},
	{"the running operation is cancelled", [2]int{1, 1}, func(w *world, _ *object, _ int) {
		w.sim.Fail(project, "Operation was aborted: operation was aborted.")
	}},
	{"cancel the roll in GKE", [2]int{1, 1}, func(w *world, o *object, _ int) {
		if pool := w.rollingPool(o); pool.Pool != "" && w.sim.Cancel(pool) > 0 {
			w.stoppedByHand(o)
		}
	}},
	{"annotate the roll", [2]int{2, 1}, func(w *world, o *object, n int) {
		if o.status.Roll == nil {
			return
		}
		w.hindered = true
		key := choose(n, shared.AnnotationCancel, shared.AnnotationResume, shared.AnnotationRollback, shared.AnnotationComplete)
		o.annotations[key], o.wake = o.status.Roll.Operation, time.Now()
		if key == shared.AnnotationResume {
			o.past.halted = false
		} else if key != shared.AnnotationComplete && o.update && !o.paused {
			w.stoppedByHand(o)
		}
	}},

	{"requests go wrong", [2]int{4, 4}, func(w *world, _ *object, n int) {
		reads, writes := gkesim.Match{Reads: true}, gkesim.Match{Writes: true}
		f := choose(n,
			gkesim.Fault{Match: reads, Status: http.StatusServiceUnavailable}, gkesim.Fault{Match: reads, Status: http.StatusTooManyRequests},
			gkesim.Fault{Match: writes, Status: http.StatusInternalServerError}, gkesim.Fault{Match: writes, Kind: gkesim.FaultLostReply},
			gkesim.Fault{Match: writes, Kind: gkesim.FaultDenied}, gkesim.Fault{Match: gkesim.Match{Method: gkesim.PoolsDelete}, Kind: gkesim.FaultDenied})
		f.Project, f.Count, w.unsure = project.Project, 1+2*(n/6), true
		_, err := w.sim.Inject(f)
		w.must(err)
	}},
	{"the provider restarts", [2]int{1, 1}, func(w *world, _ *object, _ int) { w.restart() }},
	{"the provider dies at its next write", [2]int{3, 3}, func(w *world, _ *object, n int) {
		w.crash = choose(n, beforeSave, afterSave, afterSend, beforeStatus)
	}},
}

func deleteObject(w *world, o *object, _ int) {
	if !o.deleting {
		o.deletedAt = time.Now()
	}
	o.deleting, o.generation, o.wake = true, o.generation+1, time.Now()
	if !o.finalizer {
		// Nothing of ours runs, so only the ledger can tell of what is left.
		o.past.told = true
		w.remove(o)
	}
}
