package plan

import (
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/observe"
)

// A poolPlan is a Plan while it is being made for a NodePool.
type poolPlan struct {
	*Plan
	in *Input

	// The rest is set once the pool is known to exist.

	// serving is the backing pool that the object stands for, and size is its size.
	serving *gke.Pool
	size    observe.Size
	// stoppedAutoscaling is the serving pool's autoscaling if a replacement has turned that off, or nil.
	stoppedAutoscaling fields.Doc
	// stoppedPool is the backing pool whose autoscaler we have turned off, and owe to it if it stays. It may be nil.
	stoppedPool *gke.Pool
	roller      *roller
}

// planPool fills in the plan of a NodePool.
func planPool(plan *Plan) error {
	p := poolPlan{Plan: plan, in: &plan.Input}
	in := p.in
	if obstacle := in.obstacle(); obstacle.Reason != "" {
		p.planAroundObstacle(obstacle)
		return nil
	}
	if len(in.BackingPools) == 0 {
		p.planCreation()
		return nil
	}

	p.follows = in.Disruption.FollowControlPlane && !in.Deleting
	if p.follows && in.ControlPlane != nil && in.ControlPlane.Version != "" {
		in.Spec = following(in.Spec, *in.ControlPlane)
	}
	if err := p.compareServingPool(); err != nil {
		return err
	}
	p.recallDrain()
	p.roller = newRoller(p.Plan, p.serving)
	p.roller.describe()

	switch {
	case in.Deleting:
		p.showStoppedReplacement()
		p.planDeletion()
	case in.Stop.Reason != "":
		// The spec names another pool. Nothing is done for it, but a stopped autoscaler is still restored.
		p.showStoppedReplacement()
		p.report(in.Stop)
		p.Changes = nil
		p.choose(p.restoreAutoscaler()...)
	default:
		if err := p.planChanges(); err != nil {
			return err
		}
	}
	p.releaseNodes()
	p.recordNextStep()
	if p.Disposal.Leaves() {
		p.leave()
	}
	p.describeDrain()
	p.explainAutoscaler()
	return nil
}

// recordNextStep puts in the journal what must be stored before the next step is sent, so that no crash can lose it.
func (p poolPlan) recordNextStep() {
	switch next := p.Next.Step(); {
	case next == nil:
	case slices.Contains(next.Calls, callStopAutoscaler):
		p.recordAutoscalerStop(next.Request.Target.PoolID())
	case next.Request.Method.WritesToCluster():
		p.recordDrainStep(next)
	}
}

// planChanges is for a live object whose pool exists.
func (p poolPlan) planChanges() error {
	if p.serving.IsBusy() {
		// GKE would refuse a call that overlaps its work on the pool.
		p.waitFor("the pool, which is %s", p.serving.Status)
		p.comesOrGoes = p.serving.Status != gke.StatusReconciling
	}
	resize := p.findResize()
	// During a resize of ours, the size that shows may be one that the pool is about to leave.
	p.sizeIsUnknown = p.size == nil || p.sizeIsInFlux() || p.Journal.Write != nil
	p.Changes = append(p.Changes, resize...)
	p.followControlPlane()

	// Give each change its state. Each check may overrule those before it.
	updates := p.updater(p.serving, p.Comparison, p.Changes)
	updates.classify()
	p.holdDowngrade(rowVersion, p.roller)
	p.holdStaleCount(resize)
	p.holdStranger(p.Changes, p.sizeIsSettled())
	p.awaitExclusions()
	p.checkNodeVersion(rowVersion)
	p.checkMachineType()
	p.checkRolls()
	updates.rollback = p.roller.steer()
	if p.sizeIsInFlux() && !p.waiting {
		// A blue-green roll has stopped with both sets of nodes standing, and GKE cannot resize that.
		resize.set(Halted, Finding{})
	}
	p.keepCapacity()
	p.applyRollBy(p.Changes)

	if !p.Memory.Stranger {
		if err := p.replaceOrUpdate(updates); err != nil {
			return err
		}
	}

	isUnhealthy := func(pool *gke.Pool) bool { return pool.Status != gke.StatusRunning }
	p.updateRecords(!slices.ContainsFunc(p.in.BackingPools, isUnhealthy))
	if len(p.in.BackingPools) > 1 {
		// A field that has been cleared on one pool is still to be cleared on the other.
		p.ManagedFields = p.ManagedFields.Union(p.in.ManagedFields)
	}

	advice := "revert the edit, or replace the pool with spec.disruption.replacePolicy: CreateBeforeDelete"
	if p.mayReplace() {
		advice = "that is what the replacement is for"
	}
	p.explainChanges(advice)
	p.reportCaveats()
	p.describe()
	return nil
}

// compareServingPool compares the pool in service with the spec, and finds out who owns its size.
func (p *poolPlan) compareServingPool() error {
	in := p.in
	p.serving = in.serving()
	p.size = in.SizeOf(p.serving)
	for _, pool := range in.BackingPools {
		// A deletion goes by the pool's settings only if we have just changed them for its sake.
		_, preparedDeletion := in.Journal.Calls[callPrepareDeletion+"/"+pool.Name]
		if !in.Deleting || in.Journal.AutoscalerStopped || preparedDeletion {
			p.awaitOwnWrite(pool.Etag)
		}
	}

	live, err := p.serving.Doc()
	if err != nil {
		return err
	}
	if err := p.recallAutoscaler(live); err != nil {
		return err
	}
	// Our own stop of the autoscaler is no drift, and the size stays the autoscaler's. So the
	// spec is compared with the pool as it was before the stop, while status shows it as it is.
	if p.stoppedAutoscaling != nil {
		live[rowAutoscaling.APIPath] = map[string]any(p.stoppedAutoscaling.Clone())
	}
	in.Spec.ExactVersion = p.downgradesUnderExclusion(live)
	p.compare(live, false)
	if p.stoppedAutoscaling != nil {
		delete(p.Observed, rowAutoscaling.Path)
	}
	p.noteHealth(p.serving.Status, p.serving.Problem, p.serving.Cause)

	owner, err := p.sizeOwner()
	if err != nil {
		return err
	}
	p.describeSize(owner)
	if in.Adopted {
		p.Pool.Observed = p.lastObserved()
	}
	return nil
}

// updater returns the updater of one backing pool.
func (p poolPlan) updater(pool *gke.Pool, comparison *manifest.Comparison, changes Changes) updater {
	route := func(fields.Method) (gke.Name, string) { return p.in.PoolName(pool), pool.Etag }
	weigh := func(step *gate.Step, changes Changes) {
		for _, change := range changes {
			step.Nodes = max(step.Nodes, nodesOut(change, comparison.Live, p.in.SizeOf(pool)))
		}
		step.FollowsUpgradeSettings = changes.paced() && !isSlice(comparison.Live)
	}
	move := func(changes Changes) *move { return p.moveOfUpdate(pool, comparison, changes) }
	return updater{plan: p.Plan, comparison: comparison, changes: changes, roller: p.roller, route: route, weigh: weigh, move: move}
}

// obstacle says why the pool can be neither managed nor created, or returns the zero value.
func (in *Input) obstacle() Finding {
	if in.ClusterMissing {
		return Finding{Severity: Retrying, Reason: ClusterNotFound, Message: fmt.Sprintf(
			"cluster %s was not found; check cluster, location and project, or wait for it to be created", in.Target.InCluster())}
	}
	// A NodePool may be meant to create a pool of the same name, once the bootstrap pool has gone.
	// If it adopted the bootstrap pool instead, the Cluster would then delete a pool that is in use.
	hasFoundPoolBefore := in.Status.PoolName != ""
	if !hasFoundPoolBefore && in.Policy.Create && len(in.BackingPools) == 1 && isBootstrap(in.BackingPools[0]) {
		return Finding{Severity: Retrying, Reason: BootstrapPool, Message: fmt.Sprintf(
			"%s is the bootstrap pool, which its Cluster is about to remove; to keep it instead, remove its resource label %s",
			in.externalName(), shared.LabelBootstrap)}
	}
	return Finding{}
}

func (p poolPlan) planAroundObstacle(obstacle Finding) {
	p.awaitFinalizers()
	// The obstacle may have gone since the shared read.
	p.needsFreshRead = !p.awaitsFinalizers()
	if !p.in.Deleting {
		p.report(obstacle)
	}
}

// planCreation is for a NodePool that has no pool.
func (p poolPlan) planCreation() {
	j := &p.Journal
	j.Roll, j.Overtaken, j.Watch = nil, nil, nil
	j.AutoscalerStopped, j.Autoscaler, j.Draining, j.Drain = false, nil, "", nil
	if p.in.Stop.Reason != "" {
		p.report(p.in.Stop)
	} else {
		p.choose(p.proposeCreation("node pool", p.requestCreation)...)
	}
	p.forgetResource()
}

// requestCreation returns the request that creates the pool, or why the pool cannot be created yet.
func (p poolPlan) requestCreation(pool fields.Doc) (gke.Request, Finding) {
	if wanted := pool.Text(rowVersion.APIPath); wanted != "" {
		version, wait := p.versionToSend(rowVersion, wanted)
		if wait.Reason != "" {
			return gke.Request{}, wait
		}
		pool[rowVersion.APIPath] = version
	}
	if p.in.Adopted {
		return p.in.rebuildAdopted()
	}
	return p.in.createPool(p.in.externalName(), pool, startingSize(p.in.Spec, p.in.ClusterZones)), Finding{}
}

// createPool returns the request that creates a pool in the object's cluster, with so many nodes in each zone.
func (in *Input) createPool(name string, pool fields.Doc, perZone float64) gke.Request {
	pool[apiName], pool[rowInitialNodeCount.APIPath] = name, perZone
	return gke.Request{Method: fields.CreateNodePool, Target: in.Target.InCluster().Pool(name), Body: fields.Doc{"nodePool": map[string]any(pool)}}
}

// findResize returns the change of the pool's size, if the spec owns the size and differs from it.
func (p poolPlan) findResize() Changes {
	if p.Pool.Capacity.SizeOwner != shared.SizeOwnerSpec {
		return nil
	}
	// While the size is in flux, only an edit of nodeCount counts. That shows against the last size that GKE was asked for.
	countWasEdited := len(sizeChange(p.Sides, nil)) > 0
	if p.sizeIsInFlux() && !countWasEdited {
		return nil
	}
	return sizeChange(p.Sides, p.size)
}

// sizeIsSettled reports whether the pool's size could be compared with the spec, or need not be.
func (p poolPlan) sizeIsSettled() bool {
	return p.Pool.Capacity.SizeOwner != shared.SizeOwnerSpec || !p.sizeIsInFlux()
}

// sizeIsInFlux reports whether GKE may be adding and draining nodes for some other reason than a resize of ours.
func (p poolPlan) sizeIsInFlux() bool {
	if w := p.Journal.Write; w != nil && w.Method == fields.SetNodePoolSize {
		return false
	}
	isMidBlueGreen := p.serving.Phase != ""
	return isMidBlueGreen || p.Journal.Write != nil || p.in.Running != nil || p.serving.IsBusy()
}
