package judge

import (
	"slices"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// This file has the rules between a Cluster and the NodePools of its pools.

// A managedPool is a pool, and a NodePool that has found it and may write to it.
type managedPool struct {
	View
	nodePool *object
}

func (j *Judge) managedPools(cluster gkesim.Ref) (all []managedPool) {
	for _, o := range j.objects {
		if o.IsCluster || !o.MayWrite() || o.found.WithPool("") != cluster {
			continue
		}
		if v := j.Look(o.found); v.Exists {
			all = append(all, managedPool{View: v, nodePool: o})
		}
	}
	return all
}

// hostClusters returns the Clusters that may write to the cluster of the NodePools.
func (j *Judge) hostClusters() []*object {
	return slices.DeleteFunc(slices.Clone(j.objects), func(o *object) bool { return o.Names() != HostCluster || !o.MayInherit() })
}

// isKeptByProtection reports whether nothing but its protection keeps a deleted object's resource.
func (o *object) isKeptByProtection() bool { return o.deleting && o.Delete && o.Protected }

// isProtectedPrune reports whether the NodePools' Cluster has been deleted while protected, and has no heir.
func (j *Judge) isProtectedPrune() bool {
	clusters := j.hostClusters()
	hasFoundIt := slices.ContainsFunc(clusters, func(o *object) bool { return o.found == HostCluster })
	return hasFoundIt && !slices.ContainsFunc(clusters, func(o *object) bool { return !o.isKeptByProtection() })
}

// clusterIsMeantToGo reports whether the NodePools' Cluster has been deleted with no protection.
func (j *Judge) clusterIsMeantToGo() bool {
	return slices.ContainsFunc(j.hostClusters(), func(o *object) bool { return o.deleting && o.Delete && !o.Protected })
}

// anyNodePool reports whether a NodePool that may write to a pool of a Cluster's cluster matches.
func (j *Judge) anyNodePool(cluster *object, matches func(*object) bool) bool {
	return cluster.Names() == HostCluster && slices.ContainsFunc(j.objects, func(o *object) bool { return !o.IsCluster && o.MayWrite() && matches(o) })
}

func (j *Judge) checkClusterWrite(wr write) {
	for _, pool := range wr.managed {
		if wr.deletes() {
			j.check(PoolProtectsCluster, !pool.nodePool.Protected, "the cluster was deleted with %s", pool.Ref.Pool)
			continue
		}
		allowed, isLimited := pool.nodePool.allowance()
		if out := wr.nodesOutOf(pool.View); isLimited && out > 0 {
			j.require(PoolBudgetsHold, out <= allowed, "%s took %d nodes out of %s, which has a budget of %d", wr.Method, out, pool.Ref.Pool, allowed)
		}
	}
}

// checkPrune fails if a pool is deleted along with a protected Cluster. The pool stays even after a
// person has let that Cluster's object go, since that is the way to keep the cluster.
func (j *Judge) checkPrune(wr write) {
	o := wr.by
	if o.IsCluster || !o.deleting || wr.switches(true) {
		return
	}
	mustStay := j.isProtectedPrune() || (o.isSpared && !j.clusterIsMeantToGo())
	j.check(PrunedPoolsStay, !mustStay, "%s sent %s", o.uid, wr.Method)
}

// noteSparing takes in a calm pass of a NodePool that only its Cluster's protection keeps.
func (j *Judge) noteSparing(o *object) {
	wouldGo := !o.IsCluster && o.deleting && o.Delete && !o.Protected && o.found != (gkesim.Ref{})
	if wouldGo && j.isProtectedPrune() && j.isAlone(o, o.Names()) {
		o.isSpared = true
		j.applies(PrunedPoolsStay)
	}
}

// countClusterRules notes the rules by which a NodePool holds back the Cluster that is about to have a pass.
func (j *Judge) countClusterRules(o *object) {
	if o.Names() != HostCluster {
		return
	}
	for _, pool := range j.managedPools(HostCluster) {
		if o.deleting && o.Delete && !o.Protected && pool.nodePool.Protected {
			j.applies(PoolProtectsCluster)
		}
		allowed, isLimited := pool.nodePool.allowance()
		if !o.deleting && o.Update && o.Zones > 0 && isLimited && pool.nodesOutside(o.NodeLocations()) > allowed {
			j.applies(PoolBudgetsHold)
		}
	}
}
