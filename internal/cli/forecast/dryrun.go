package forecast

import (
	"cmp"
	"context"
	"fmt"

	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/plan"
)

// maxPasses is more than a spec that changes every field needs.
const maxPasses = 500

// A dryRun takes one object through the passes that the provider would make, on an overlay in
// the place of GKE. It works in turns: a turn is as many passes as the object can make by itself.
type dryRun struct {
	// trackedObject is a clone, which the dry run is free to change.
	*trackedObject
	engine  *engine.Engine
	overlay *overlay
	clock   *virtualClock

	// livePlan shows the resource as GKE has it now. It is the same as firstPlan, unless the
	// object's Cluster changed pools before the first pass, or no pass made a plan.
	livePlan *plan.Plan
	// firstPlan and lastPlan are the plans of the first pass and of the newest pass.
	firstPlan, lastPlan *plan.Plan
	// notedFindings are the findings of all passes that may become the result's notes.
	notedFindings []plan.Finding
	// netNodesAdded is how many more nodes there are than at the start. It may be negative.
	netNodesAdded int64
	// judgedPools are those from which a step that was put to the gate takes pods, and disruptedPools those whose nodes a call has reached.
	judgedPools, disruptedPools []string
	// rolledBackPools are those that a call rolls back. The gate judges no rollback, so they need not be among judgedPools.
	rolledBackPools []string
	// drainer is who drains the object's pools.
	drainer drainer
	// poolGoneBackTo is the old pool of a replacement that is given up, or "".
	poolGoneBackTo string
	// mixedPools are those of the whole cluster, by name. It is nil unless the cluster's Nodes have been read.
	mixedPools map[string]mixedPool

	// mayBeReleased is set for a Cluster outside the edit, if the edit changes limits that may be holding it.
	mayBeReleased bool
	// started is set once the object has had a turn.
	started bool
	// ended is set once the object is gone or a pass has failed. It then gets no more turns.
	ended bool
	// err is what cut the passes short.
	err error
	// disposal is what becomes of the resource of a deleted object.
	disposal plan.Disposal
	// seenWritesByOtherKind is what writesByOtherKind returned at the end of the last turn.
	seenWritesByOtherKind int
	// skippedRunningWork is set once work that GKE has under way has been taken as finished.
	skippedRunningWork bool
}

// newDryRun prepares the dry run of a clone of o.
func (f *forecaster) newDryRun(common *overlay, o *trackedObject) *dryRun {
	o = o.clone()
	if o.member != nil {
		// The passes report the member's requests afresh. Any that were read from its stored status would count twice.
		o.member = &policyMember{status: o.state.Status}
	}
	clock := &virtualClock{f.Now}
	return &dryRun{
		trackedObject: o,
		engine:        f.newEngine(o, common, host{owners: f.owners, self: o}, clock),
		overlay:       common,
		clock:         clock,
		drainer:       f.drainerOf(o),
	}
}

// needsTurn reports whether another pass could find anything new. An object of the edit always
// gets a first turn, and so does a Cluster that it may release. Apart from that,
// only a write by the other kind can change an object's plan.
func (r *dryRun) needsTurn() bool {
	if r.ended {
		return false
	}
	awaitsFirstTurn := !r.started && (!r.outsideEdit || r.mayBeReleased)
	return awaitsFirstTurn || r.writesByOtherKind() > r.seenWritesByOtherKind
}

// writesByOtherKind counts the writes of Clusters for a NodePool, and the writes of NodePools for a Cluster.
func (r *dryRun) writesByOtherKind() int {
	if r.isPool() {
		return r.overlay.clusterWrites
	}
	return r.overlay.poolWrites
}

// runTurn makes passes until the object can get no further by itself.
func (r *dryRun) runTurn(ctx context.Context) {
	// A later turn answers another object's write, so it cannot take place before that write.
	if r.started && r.overlay.lastWriteAt.After(r.clock.now) {
		r.clock.now = r.overlay.lastWriteAt
	}
	// If the Cluster has changed pools already, the first pass will not show this pool as it is today.
	if !r.started && r.isPool() && len(r.overlay.sideEffects) > 0 {
		r.livePlan = r.planOnLiveGKE(ctx)
	}

	r.started = true
	r.err = r.runPasses(ctx)
	if r.err != nil {
		r.ended = true
	}
	r.seenWritesByOtherKind = r.writesByOtherKind()

	// A deleted object that leaves its resource goes without reading it, and so without a plan.
	if r.livePlan == nil && r.err == nil {
		r.livePlan = r.planOnLiveGKE(ctx)
	}
}

// planOnLiveGKE makes one observe-only pass on an empty overlay. Its plan shows the resource
// as GKE has it now, and is nil if the resource cannot be read.
func (r *dryRun) planOnLiveGKE(ctx context.Context) *plan.Plan {
	observer := *r.engine
	observer.GKE = newOverlay(r.overlay.liveGKE, r.overlay.name)
	observer.Host = host{}

	state := r.clone().state
	state.Deleting = false
	state.Policy = gate.Policy{}
	return observer.Pass(ctx, state).Plan
}

func (r *dryRun) runPasses(ctx context.Context) error {
	for range maxPasses {
		again, err := r.runPass(ctx)
		if err != nil || !again {
			return err
		}
	}
	return fmt.Errorf("the provider would not be finished after %d passes", maxPasses)
}

// runPass makes one pass, and reports whether another pass could get further.
func (r *dryRun) runPass(ctx context.Context) (again bool, _ error) {
	out := r.engine.Pass(ctx, r.state)
	r.ended = out.Gone
	r.disposal = out.Disposal
	if out.Err != nil || out.Plan == nil {
		return false, out.Err
	}
	// Keep what the controller would store in Kubernetes for the next pass.
	out.Records.Annotate(r.state.Annotations)
	r.state.Status.Drift = driftAfter(out)

	if r.member != nil {
		grantedMore := r.grantSlots(out)
		if grantedMore && out.Sent == nil {
			// This plan was waiting for a slot, and is out of date now that it has been granted.
			return true, nil
		}
	}
	if out.Sent == nil {
		r.recordPlan(out.Plan)
		return r.skipWait(ctx, out.Plan)
	}
	// out.Plan was made after the write. The plan that chose the write says why it was sent.
	r.recordPlan(out.Sent.Plan)
	return true, r.recordCall(ctx, out.Sent)
}

// recordPlan keeps what the result needs from the plan of one pass.
func (r *dryRun) recordPlan(p *plan.Plan) {
	r.lastPlan = p
	r.firstPlan = cmp.Or(r.firstPlan, p)
	r.livePlan = cmp.Or(r.livePlan, r.firstPlan)
	r.recordDifferences(p)
	r.recordFindings(p)
	r.recordDrain(p)
}
