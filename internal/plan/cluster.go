package plan

import (
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// ClusterInput is what a plan for a Cluster starts from.
type ClusterInput struct {
	Input
	Name gke.ClusterName
	// Cluster is nil only after a fresh 404.
	Cluster *gke.Cluster
	// Managers are the NodePools of each pool. Until a plan NeedsMore, those of
	// default-pool are enough, and Sizes may be left out.
	Managers map[string][]Manager
	Sizes    map[gke.GroupName]gke.GroupSize
}

// A clusterPlan is a Plan while it is being made for a cluster.
type clusterPlan struct {
	*Plan
	in ClusterInput
	// first is the cluster's default-pool, if that is the Cluster's to manage or remove.
	first *gke.Pool
}

// ForCluster plans one Cluster. It never replaces one.
func ForCluster(in ClusterInput) (*Plan, error) {
	if in.Cluster != nil {
		in.ControlPlane = in.Cluster.ControlPlane
	}
	p := clusterPlan{Plan: newPlan(in.Input, in.Name), in: in}
	defer p.describeRollout()
	if in.Cluster == nil {
		p.Journal.FirstPool, p.Journal.Roll = "", nil
		p.choose(p.proposeCreation(fields.Cluster(), "cluster", in.create)...)
		p.forgetResource()
		return p.Plan, nil
	}

	p.first = p.firstPool()
	live, err := withFirstPool(in.Cluster, p.first)
	if err != nil {
		return nil, err
	}
	remove := p.removesFirstPool()
	p.compare(fields.Cluster(), live, p.first == nil || remove)
	p.observeHealth(in.Cluster.Status, in.Cluster.Problem, in.Cluster.Cause)
	if in.Spec.For.Flag(rowSkipNodePoolRefresh.Path) {
		delete(p.Observed, rowNodePools.Path)
	}
	p.rules.Own, p.rules.Protected = []gke.Name{in.Name}, in.Spec.For[rowDeletionProtection.Path] != false
	p.protection = "set spec.forProvider.deletionProtection to false"
	roller := newRoller(p.Plan, in.Name.Pool(DefaultPool), p.first)
	defer roller.describe()
	if in.Deleting {
		p.planDeletion(roller)
		return p.Plan, nil
	}

	p.awaitOwnWrite(in.Cluster.Etag)
	if p.first != nil {
		p.awaitOwnWrite(p.first.Etag)
	}
	if in.Cluster.Status == gke.StatusProvisioning || in.Cluster.Status == gke.StatusStopping {
		p.waitFor("the cluster, which is %s", in.Cluster.Status)
		p.unready = true
	}
	updates := updater{plan: p.Plan, comparison: p.Comparison, changes: p.Changes, route: p.route, weigh: p.weigh, roller: roller}
	p.stepControlPlane()
	p.addZonesFirst()
	updates.classify()
	p.haltFailingRebuilds()
	p.holdRepeatedUpgrade()
	p.holdZonesOverPools()
	p.holdIrreversible()
	if p.first != nil && !remove {
		p.holdDowngrade(rowNodeVersion, roller)
	}
	p.holdStranger(p.Changes, true)
	p.checkMachineType()
	p.checkSkew()
	if p.first != nil && !remove {
		p.checkNodeVersion(rowNodeVersion)
	}
	updates.first = roller.steer()
	p.weighNodes()
	p.NeedsMore = p.NeedsMore || p.Changes.disturbNodes() || (remove && p.first != nil)
	var removal []candidate
	if remove && p.first != nil && !p.Memory.Stranger {
		removal = p.proposeRemoval()
	}
	p.checkSoak()
	p.choose(append(removal, p.withSoak(updates.propose())...)...)
	p.updateRecords(in.Cluster.Status == gke.StatusRunning)
	p.explainChanges("revert the edit, as a cluster is never replaced")
	if (p.first == nil || remove) && (p.Spec[rowNodeConfig.Path] != nil || p.Spec[rowNodeVersion.Path] != nil) {
		p.note(rowNodeConfig, "nodeConfig and nodeVersion apply only at creation, as the Cluster manages no default pool")
	}
	p.checkAutopilotAccount()
	p.reportCaveats()
	p.followDNS()
	return p.Plan, nil
}

// planDeletion is for a deleted Cluster whose cluster is still there.
func (p clusterPlan) planDeletion(roller *roller) {
	if p.in.FirstSight {
		p.holdStranger(changesOf(p.Comparison), true)
	}
	p.NeedsMore = true
	p.respectProtectedPools()
	p.dispose()
	if p.Disposal != Destroy {
		p.left = p.Disposal.Leaves() || p.Disposal == HandOver
		return
	}
	p.awaitFinalizers()
	if !p.awaitsFinalizers() {
		roller.cancel(gate.Delete)
	}
	p.choose(p.proposeDeletion()...)
}

func (p clusterPlan) respectProtectedPools() {
	for _, pool := range p.in.Cluster.Pools {
		for _, m := range p.in.Managers[pool.Name] {
			if m.Protected && !p.rules.Protected {
				p.rules.Protected, p.protection = true, "first set spec.disruption.deletionProtection to false in "+m.Name
				p.protectedBy = " in " + m.Name + ", whose pool would go with it"
			}
		}
	}
}

func (p clusterPlan) route(method fields.Method) (gke.Name, string) {
	if method == fields.UpdateNodePool {
		return p.in.Name.Pool(DefaultPool), p.first.Etag
	}
	return p.in.Name, p.in.Cluster.Etag
}

func (in ClusterInput) create(cluster fields.Doc) (gke.Request, Finding) {
	spec := in.Spec.AtCreation()
	// A spec that was written to create a cluster has one of these.
	if in.Adopted && spec[rowInitialNodeCount.Path] == nil && !spec.Flag(rowAutopilot.Path) {
		return gke.Request{}, unbuildable("cluster")
	}
	cluster[apiName] = in.Name.Cluster
	if spec.Flag(rowRemoveDefaultPool.Path) && !spec.Flag(rowAutopilot.Path) {
		cluster.Ensure(rowResourceLabels.APIPath)[shared.LabelBootstrap] = "true"
	}
	for from, to := range map[string]string{rowNodeConfig.APIPath: apiClusterNodeConfig, rowNodeVersion.APIPath: apiInitialClusterVersion} {
		if cluster[from] != nil && cluster[to] == nil {
			cluster[to] = cluster[from]
		}
		delete(cluster, from)
	}
	fields.FinishCluster(cluster, spec)
	return gke.Request{Method: fields.CreateCluster, Target: in.Name, Body: fields.Doc{"cluster": map[string]any(cluster)}}, Finding{}
}

func (p clusterPlan) proposeDeletion() []candidate {
	if p.Status == gke.StatusStopping {
		p.waitFor("the cluster, which is %s", gke.StatusStopping)
		return nil
	}
	return []candidate{call(journal.CallDelete, "delete the cluster", gate.Delete, gke.Request{Method: fields.DeleteCluster, Target: p.in.Name})}
}
