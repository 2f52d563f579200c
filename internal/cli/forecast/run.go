package forecast

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/plan"
)

// maxPasses is more than a spec that changes every field needs.
const maxPasses = 500

// A run takes one object through the passes that the provider would make.
type run struct {
	*subject
	engine *engine.Engine
	world  *overlay
	clock  *virtualClock
	// original is the plan on GKE as it is now, first the plan of the first pass, and last the newest.
	// The first two differ if the object's Cluster has had its turn in between.
	original, first, last *plan.Plan
	// started is set once a pass has been made, and ended once the object is gone or a pass has failed.
	started, ended bool
	// disposal is what becomes of the resource of a deleted object.
	disposal plan.Disposal
	// err is what cut the passes short.
	err error
	// othersWrites is how many writes of the other kind there had been when the run last came to rest.
	othersWrites int
	// nodesAdded is how many more nodes there are than at the start.
	nodesAdded int64
	// awaited is set once work that GKE has under way has been taken as done.
	awaited bool
	// remarks are the notes of the passes so far.
	remarks []plan.Finding
}

func (f *forecaster) newRun(world *overlay, s *subject) *run {
	clock := &virtualClock{f.Now}
	return &run{subject: s, world: world, clock: clock, engine: f.engine(s, world, host{owners: f.owners, self: s}, clock)}
}

// due reports whether another pass could find anything new. A pool's plan rests on what
// its Cluster has done, and a Cluster's on what its pools have.
func (r *run) due() bool {
	if r.ended {
		return false
	}
	return (!r.started && !r.staying) || r.writesOfOthers() > r.othersWrites
}

func (r *run) writesOfOthers() int {
	if r.isPool() {
		return r.world.clusterWrites
	}
	return r.world.poolWrites
}

// advance makes passes until the object can get no further by itself.
func (r *run) advance(ctx context.Context) {
	if r.started && r.world.lastWrite.After(r.clock.now) {
		r.clock.now = r.world.lastWrite
	}
	if !r.started && r.isPool() && len(r.world.sideEffects) > 0 {
		r.original = r.look(ctx)
	}
	r.started = true
	r.err = r.passes(ctx)
	r.ended = r.ended || r.err != nil
	r.othersWrites = r.writesOfOthers()
	// A deleted object that leaves its resource goes without reading it.
	if r.original == nil && r.err == nil {
		r.original = r.look(ctx)
	}
}

// look returns a plan that shows the resource as GKE has it now, or nil if it cannot be read.
func (r *run) look(ctx context.Context) *plan.Plan {
	e, observer := *r.engine, r.copy().object
	e.GKE, e.Host = newOverlay(r.world.reads, r.world.name), host{}
	observer.Deleting, observer.Policy = false, gate.Policy{}
	return e.Pass(ctx, observer).Plan
}

func (r *run) passes(ctx context.Context) error {
	for range maxPasses {
		r.engine.GKE = r.world
		out := r.engine.Pass(ctx, r.object)
		r.ended, r.disposal = out.Gone, out.Disposal
		if out.Err != nil || out.Plan == nil {
			return out.Err
		}
		out.Records.Annotate(r.object.Annotations)
		r.object.Status.Drift = driftAfter(out)
		if r.member != nil && r.grant(out) && out.Sent == nil {
			continue
		}
		r.last = out.Plan
		if out.Sent != nil {
			r.last = out.Sent.Plan
		}
		r.first = cmp.Or(r.first, r.last)
		r.original = cmp.Or(r.original, r.first)
		r.listDifferences(r.last)
		r.collectRemarks(r.last)
		var more bool
		var err error
		if out.Sent != nil {
			more, err = true, r.take(ctx, out.Sent)
		} else {
			more, err = r.wait(ctx, out.Plan)
		}
		if err != nil || !more {
			return err
		}
	}
	return fmt.Errorf("the provider would not be finished after %d passes", maxPasses)
}

// take notes a write, and takes it as done.
func (r *run) take(ctx context.Context, sent *engine.Sent) error {
	if r.repeats(sent.Step) {
		return nil
	}
	r.Calls = append(r.Calls, Call{sent.Step})
	r.RebuildsControlPlane = r.RebuildsControlPlane || rebuildsControlPlane(sent)
	before := r.sizes(ctx, sent.Request.Target)
	if sent.Request.Method == fields.DeleteNodePool && slices.ContainsFunc(before, sizedPool.drainsGently) {
		r.Notes = appendNew(r.Notes, "GKE respects PodDisruptionBudgets for one hour as it deletes the pool, and then evicts the pods that are left.")
	}
	if err := r.world.apply(ctx, sent.Plan, sent.Request, sent.Fields); err != nil {
		return err
	}
	r.weigh(ctx, sent, before)
	if r.isPool() {
		r.world.poolWrites++
	} else {
		r.world.clusterWrites++
	}
	if r.clock.now.After(r.world.lastWrite) {
		r.world.lastWrite = r.clock.now
	}
	return nil
}

func rebuildsControlPlane(sent *engine.Sent) bool {
	return slices.ContainsFunc(changesAt(sent.Plan, sent.Fields), func(c manifest.Change) bool {
		caveats := c.Row.CaveatsOf(c.Wanted, c.Live, sent.Plan.Sides)
		return slices.ContainsFunc(caveats, func(caveat fields.Caveat) bool { return caveat.Kind == fields.RebuildsControlPlane })
	})
}

// repeats reports whether a step comes again only because the overlay cannot show
// a field as GKE will. The engine's brake then ends it, and the other calls follow.
func (r *run) repeats(step *gate.Step) bool {
	return len(step.Fields) > 0 && slices.ContainsFunc(r.Calls, func(c Call) bool {
		return c.Purpose == step.Purpose && c.Request.Target == step.Request.Target && slices.Contains(c.Calls, step.Calls[0]) &&
			!slices.ContainsFunc(step.Fields, func(path string) bool { return !slices.Contains(c.Fields, path) })
	})
}

// wait moves on to the end of what a plan waits for, and reports whether there is one.
func (r *run) wait(ctx context.Context, p *plan.Plan) (more bool, _ error) {
	if p.Gone() || r.object.Policy.Paused || !r.writes() || (r.isPool() && r.world.gone) {
		return false, nil
	}
	if p.Find(plan.ClusterNotFound).Reason != "" && r.object.Policy.Create {
		r.Holds = append(r.Holds, Hold{Reason: plan.ClusterNotFound, Message: fmt.Sprintf(
			"cluster %s does not exist, and no Cluster in the change creates it; the pool waits for it", r.world.name)})
		// Its other pools must wait too, so this one gets a cluster of its own.
		r.world = newOverlay(r.world.reads, r.world.name)
		return true, r.world.createCluster(fields.Doc{})
	}
	if working := p.Find(plan.InProgress); working.Reason != "" && !r.awaited && (p.RetryAt.IsZero() || p.Input.Running != nil) {
		r.awaited = true
		r.Unknown = append(r.Unknown, working.Message+". The plan takes that as finished.")
		return true, r.world.finishWork(ctx, p)
	}
	until := p.RetryAt
	for _, f := range p.Findings {
		if f.Reason == plan.BudgetBlocked && !f.Until.IsZero() {
			r.Holds = appendNew(r.Holds, Hold{Reason: f.Reason, Message: f.Message, Until: f.Until})
			if until.IsZero() || f.Until.Before(until) {
				until = f.Until
			}
		}
	}
	if write := p.Journal.Write; write != nil && write.Operation == "" {
		until = r.clock.now.Add(p.Input.Retry.Poll)
	}
	if !until.After(r.clock.now) {
		return false, nil
	}
	r.clock.now = until
	return true, nil
}
