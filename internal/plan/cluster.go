package plan

import (
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// A clusterPlan is a Plan while it is being made for a Cluster.
type clusterPlan struct {
	*Plan
	in *Input

	// defaultPool is the cluster's default-pool if that is the Cluster's to manage or to remove, or nil.
	defaultPool *gke.Pool
	// removesDefaultPool is set if the spec asks for a cluster without that pool.
	removesDefaultPool bool
	roller             *roller
}

// planCluster fills in the plan of a Cluster. A cluster is never replaced.
func planCluster(plan *Plan) error {
	p := clusterPlan{Plan: plan, in: &plan.Input}
	in := p.in
	if in.Cluster == nil {
		p.Journal.FirstPool, p.Journal.Roll, p.Journal.Overtaken, p.Journal.Watch = "", nil, nil, nil
		p.choose(p.proposeCreation("cluster", p.requestCreation)...)
		p.forgetResource()
		return nil
	}

	p.defaultPool = in.clustersDefaultPool()
	p.rememberFirstPool()
	p.removesDefaultPool = p.decideRemoval()
	live, err := withDefaultPool(in.Cluster, p.defaultPool)
	if err != nil {
		return err
	}
	p.compare(live, !p.managesDefaultPool())
	p.noteHealth(in.Cluster.Status, in.Cluster.Problem, in.Cluster.Cause)
	if in.Spec.For.Flag(rowSkipNodePoolRefresh.Path) {
		delete(p.Observed, rowNodePools.Path)
	}

	p.roller = newRoller(p.Plan, p.defaultPool)
	if in.Deleting {
		p.planDeletion()
	} else {
		p.planChanges()
	}
	p.roller.describe()
	return nil
}

// managesDefaultPool reports whether the Cluster's nodeConfig and nodeVersion apply to a pool.
func (p clusterPlan) managesDefaultPool() bool { return p.defaultPool != nil && !p.removesDefaultPool }

// planChanges is for a live object whose cluster exists.
func (p clusterPlan) planChanges() {
	cluster := p.in.Cluster
	p.awaitOwnWrite(cluster.Etag)
	if p.defaultPool != nil {
		p.awaitOwnWrite(p.defaultPool.Etag)
	}
	if cluster.Status == gke.StatusProvisioning || cluster.Status == gke.StatusStopping {
		p.waitFor("the cluster, which is %s", cluster.Status)
		p.comesOrGoes = true
	}
	p.stepControlPlane()
	p.addZonesFirst()

	// Give each change its state. Each check may overrule those before it.
	updates := updater{plan: p.Plan, comparison: p.Comparison, changes: p.Changes, route: p.route, weigh: p.weigh, move: p.moveOfUpdate, roller: p.roller}
	updates.classify()
	p.haltFailingRebuilds()
	p.holdRepeatedUpgrade()
	p.holdZonesOverPools()
	p.holdIrreversible()
	if p.managesDefaultPool() {
		p.holdDowngrade(rowNodeVersion, p.roller)
	}
	p.holdStranger(p.Changes, true)
	p.checkMachineType()
	p.checkSkew()
	if p.managesDefaultPool() {
		p.checkNodeVersion(rowNodeVersion)
	}
	updates.rollback = p.roller.steer()
	p.checkSoak()

	p.choose(append(p.proposeRemoval(), p.withSoak(updates.propose())...)...)

	p.updateRecords(cluster.Status == gke.StatusRunning)
	p.explainChanges("revert the edit, as a cluster is never replaced")
	describesNodes := p.Spec[rowNodeConfig.Path] != nil || p.Spec[rowNodeVersion.Path] != nil
	if describesNodes && !p.managesDefaultPool() {
		p.note(rowNodeConfig, "nodeConfig and nodeVersion apply only at creation, as the Cluster manages no default pool")
	}
	p.checkAutopilotAccount()
	p.reportCaveats()
	p.followDNS()
	p.reportMixedNodes(p.defaultPool)
}

// planDeletion is for a deleted Cluster whose cluster is still there.
func (p clusterPlan) planDeletion() {
	if p.in.FirstSight {
		p.holdStranger(changesOf(p.Comparison), true)
	}
	p.Memory.ProtectedPools = p.in.protectedPools()
	p.dispose()
	if p.Disposal != Destroy {
		p.leavesResource = p.Disposal.Leaves() || p.Disposal == HandOver
		return
	}

	p.awaitFinalizers()
	if !p.awaitsFinalizers() {
		p.roller.cancel(gate.Delete)
	}
	if p.Status == gke.StatusStopping {
		p.waitFor("the cluster, which is %s", gke.StatusStopping)
	} else {
		p.choose(call(journal.CallDelete, "delete the cluster", gate.Delete, gke.Request{Method: fields.DeleteCluster, Target: p.in.Target}))
	}
}

// route sends the update of a pool to the default pool, and any other to the cluster.
func (p clusterPlan) route(method fields.Method) (target gke.Name, etag string) {
	if method == fields.UpdateNodePool {
		return p.in.PoolName(p.defaultPool), p.defaultPool.Etag
	}
	return p.in.Target, p.in.Cluster.Etag
}

// requestCreation returns the request that creates the cluster, or why the cluster cannot be created.
func (p clusterPlan) requestCreation(cluster fields.Doc) (gke.Request, Finding) {
	spec := p.in.Spec.AtCreation()
	isAutopilot := spec.Flag(rowAutopilot.Path)
	// A spec that was written only to adopt a cluster need not say how to build one.
	wasWrittenToCreate := isAutopilot || spec[rowInitialNodeCount.Path] != nil
	if p.in.Adopted && !wasWrittenToCreate {
		return gke.Request{}, unbuildable("cluster")
	}

	cluster[apiName] = p.in.Target.InCluster().Cluster
	if spec.Flag(rowRemoveDefaultPool.Path) && !isAutopilot {
		cluster.Ensure(rowResourceLabels.APIPath)[shared.LabelBootstrap] = "true"
	}
	// The rows of the default pool have a pool's paths. A new cluster takes these two under other names.
	for inPool, inCluster := range map[string]string{rowNodeConfig.APIPath: apiClusterNodeConfig, rowNodeVersion.APIPath: apiInitialClusterVersion} {
		if cluster[inPool] != nil && cluster[inCluster] == nil {
			cluster[inCluster] = cluster[inPool]
		}
		delete(cluster, inPool)
	}
	fields.FinishCluster(cluster, spec)
	return gke.Request{Method: fields.CreateCluster, Target: p.in.Target, Body: fields.Doc{"cluster": map[string]any(cluster)}}, Finding{}
}
