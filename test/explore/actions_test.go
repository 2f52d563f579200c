package explore

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/explore/judge"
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

func edit(change func(m *judge.Manifest, n int)) func(*world, *object, int) {
	return func(w *world, o *object, n int) {
		before := o.Manifest
		w.edit(o, func(m *judge.Manifest) { change(m, n) })
		o.before = &before
	}
}

// onResource acts on one of the pools, or the cluster, that an object stands for.
func onResource(act func(w *world, ref gkesim.Ref, n int)) func(*world, *object, int) {
	return func(w *world, o *object, n int) {
		if all := w.judge.Resources(o.Names()); len(all) > 0 {
			act(w, choose(n, all...), n/2)
		}
	}
}

var actions = slices.Concat(everydayActions, intentActions)

var everydayActions = []action{
	{"wait", [2]int{2, 2}, func(*world, *object, int) {}},

	{"edit the machine type", [2]int{4, 3}, edit(func(m *judge.Manifest, n int) { m.Machine = choose(n, judge.Machines...) })},
	{"edit a label", [2]int{3, 4}, edit(func(m *judge.Manifest, n int) { m.Label = choose(n, "", "a", "b") })},
	{"edit maxPodsPerNode", [2]int{10, 0}, edit(func(m *judge.Manifest, n int) { m.Pods = choose(n, 16, 32, 64) })},
	{"edit nodeCount", [2]int{2, 0}, edit(func(m *judge.Manifest, n int) { m.NodeCount = choose(n, 0, 1, 2, 5) })},
	{"edit the zones", [2]int{2, 2}, edit(func(m *judge.Manifest, n int) { m.Zones = choose(n, 1, 2, 3) })},
	{"edit autoscaling", [2]int{2, 0}, edit(func(m *judge.Manifest, n int) { m.MaxNodes, m.SeedOnly = choose(n, 0, 9, 12), n >= 6 })},
	{"edit the budget", [2]int{3, 3}, edit(func(m *judge.Manifest, n int) { m.Budget = choose(n, "", "", "0", "4") })},
	{"edit replacePolicy", [2]int{1, 0}, edit(func(m *judge.Manifest, _ int) { m.Replace = !m.Replace })},
	{"edit the protection", [2]int{1, 2}, edit(func(m *judge.Manifest, _ int) { m.Protected = !m.Protected })},
	{"edit the external name", [2]int{1, 2}, edit(func(m *judge.Manifest, n int) { m.ExternalName = choose(n, "web", "scratch") })},
	{"edit the location", [2]int{0, 2}, edit(func(m *judge.Manifest, n int) { m.Location = choose(n, "us-central1", "us-east1") })},
	{"edit the policies", [2]int{3, 3}, edit(func(m *judge.Manifest, n int) {
		p := choose(n, "CUD", "CUD", "CU-", "---", "C-D", "-UD")
		m.Create, m.Update, m.Delete = p[0] == 'C', p[1] == 'U', p[2] == 'D'
	})},
	{"pause or resume", [2]int{1, 1}, edit(func(m *judge.Manifest, _ int) { m.Paused = !m.Paused })},
	{"revert", [2]int{4, 2}, func(w *world, o *object, _ int) {
		if before := o.before; before != nil {
			w.edit(o, func(m *judge.Manifest) { *m = *before })
		}
	}},

	{"delete", [2]int{2, 3}, deleteObject},
	{"orphan and delete", [2]int{2, 1}, func(w *world, o *object, n int) {
		w.edit(o, func(m *judge.Manifest) { m.Delete = false })
		deleteObject(w, o, n)
	}},
	{"kubectl replace", [2]int{4, 4}, func(w *world, o *object, _ int) {
		// The generation moves, as what was late-initialized is dropped.
		if !o.deleting {
			o.annotations, o.finalizer, o.created, o.generation = map[string]string{}, false, false, o.generation+1
			o.annotateTokens()
			w.changed(o)
			w.judge.Replaced(o.uid)
		}
	}},
	{"restore from a backup", [2]int{2, 2}, func(w *world, o *object, _ int) {
		if !o.deleting {
			w.remove(o)
			restored := w.create(o)
			restored.before = o.before
			w.judge.Restored(o.uid, restored.uid)
		}
	}},
	{"copy", [2]int{3, 5}, func(w *world, o *object, n int) {
		clone := *o
		clone.Protected, clone.ExternalName = false, choose(n, o.ExternalName, "scratch")
		clone.Label, clone.NodeCount = "copy", 1
		added := w.create(&clone)
		w.judge.Copied(o.uid, added.uid, added.Manifest)
		if n >= 6 {
			deleteObject(w, added, n)
		}
	}},
	{"import under the real name", [2]int{1, 0}, onResource(func(w *world, ref gkesim.Ref, _ int) {
		w.apply(judge.Manifest{ExternalName: ref.Pool, Account: judge.Admin, Location: ref.Location, NodeCount: 3, Create: true, Update: true, Delete: true})
	})},
	{"apply the manifest anew", [2]int{1, 1}, func(w *world, o *object, n int) {
		again := o.Manifest
		again.Account, again.Paused = choose(n, judge.Admin, judge.Admin, judge.Outsider), false
		w.apply(again)
	}},

	{"the autoscaler acts", [2]int{6, 0}, onResource(func(w *world, ref gkesim.Ref, n int) {
		if pool := w.judge.Look(ref); pool.Autoscaled {
			w.judge.Must(w.sim.Autoscale(ref, min(choose[int64](n, 0, 1, 4, 7, 9), pool.Ceiling/int64(len(pool.Sizes)))))
		}
	})},
	{"turn autoscaling on or off in GKE", [2]int{1, 0}, onResource(func(w *world, ref gkesim.Ref, _ int) {
		var autoscaling any
		w.judge.SwitchedByHand(ref)
		if !w.judge.Look(ref).Autoscaled {
			autoscaling = gkesim.Doc{"enabled": true, "maxNodeCount": 9}
		}
		w.judge.Must(w.sim.Patch(ref, gkesim.Doc{"autoscaling": autoscaling}))
	})},
	{"change the machine type in GKE", [2]int{1, 0}, onResource(func(w *world, ref gkesim.Ref, n int) {
		w.judge.Must(w.sim.Patch(ref, gkesim.Doc{"config": gkesim.Doc{"machineType": choose(n, judge.Machines...)}}))
		w.judge.MachineSetByHand(ref)
	})},
	{"delete it in GKE", [2]int{4, 2}, onResource(func(w *world, ref gkesim.Ref, _ int) {
		w.judge.DeletedByHand(ref)
		w.judge.Must(w.sim.Delete(ref))
	})},
	{"Spot machines are taken", [2]int{2, 0}, onResource(func(w *world, ref gkesim.Ref, n int) { w.judge.Must(w.sim.Preempt(ref, int64(n%2))) })},
	{"a stock-out", [2]int{2, 0}, func(w *world, _ *object, _ int) { w.sim.StockOut(judge.Project, "us-central1-a", "") }},
	{"machines are back", [2]int{1, 0}, func(w *world, _ *object, _ int) { w.sim.Restock(judge.Project) }},
	{"the running operation fails", [2]int{2, 1}, func(w *world, _ *object, _ int) {
		w.judge.OperationsAreAboutToFail()
		w.sim.Fail(judge.Project, "Internal error.")
	}},
	{"the running operation is cancelled", [2]int{1, 1}, func(w *world, _ *object, _ int) {
		w.sim.Fail(judge.Project, "Operation was aborted: operation was aborted.")
	}},
	{"cancel the roll in GKE", [2]int{1, 1}, func(w *world, o *object, _ int) {
		for _, pool := range w.judge.RollablePools(o.Manifest) {
			if w.sim.Cancel(pool) > 0 {
				w.judge.CancelledByHand(pool)
			}
		}
	}},
	{"annotate the roll", [2]int{2, 1}, func(w *world, o *object, n int) {
		if o.status.Roll == nil {
			return
		}
		// A person copies the operation's name from status.
		order, operation := choose(n, judge.Cancel, judge.Resume, judge.Rollback, judge.Complete), o.status.Roll.Operation
		o.annotations[orderAnnotations[order]] = operation
		w.changed(o)
		w.judge.Ordered(o.uid, order, operation)
	}},

	{"requests go wrong", [2]int{4, 4}, func(w *world, _ *object, n int) {
		reads, writes := gkesim.Match{Reads: true}, gkesim.Match{Writes: true}
		f := choose(n,
			gkesim.Fault{Match: reads, Status: http.StatusServiceUnavailable}, gkesim.Fault{Match: reads, Status: http.StatusTooManyRequests},
			gkesim.Fault{Match: writes, Status: http.StatusInternalServerError}, gkesim.Fault{Match: writes, Kind: gkesim.FaultLostReply},
			gkesim.Fault{Match: writes, Kind: gkesim.FaultDenied}, gkesim.Fault{Match: gkesim.Match{Method: gkesim.PoolsDelete}, Kind: gkesim.FaultDenied})
		f.Project, f.Count = judge.Project.Project, 1+2*(n/6)
		w.judge.FaultInjected()
		_, err := w.sim.Inject(f)
		w.judge.Must(err)
	}},
	{"the provider restarts", [2]int{1, 1}, func(w *world, _ *object, _ int) { w.restart() }},
	{"the provider dies at its next write", [2]int{3, 3}, func(w *world, _ *object, n int) {
		w.crash = choose(n, beforeSave, afterSave, afterSend, beforeStatus)
	}},
}

var orderAnnotations = map[judge.Order]string{
	judge.Cancel: shared.AnnotationCancel, judge.Resume: shared.AnnotationResume,
	judge.Rollback: shared.AnnotationRollback, judge.Complete: shared.AnnotationComplete,
}

func deleteObject(w *world, o *object, _ int) {
	if !slices.Contains(w.objects, o) {
		// The object has gone while a slow action was under way.
		return
	}
	o.deleting, o.generation = true, o.generation+1
	o.deletedAt = cmp.Or(o.deletedAt, time.Now())
	w.changed(o)
	w.judge.Deleted(o.uid)
	if !o.finalizer {
		w.judge.Vanished(o.uid)
		w.remove(o)
	}
}
