package plan

import (
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/observe"
)

const callRemoveDefaultPool = "remove-default-pool"

// clustersDefaultPool returns a Standard cluster's default-pool, or nil. A default-pool that a
// NodePool manages is not the Cluster's, or the two objects would roll it back and forth.
func (in *Input) clustersDefaultPool() *gke.Pool {
	if len(in.Managers[observe.DefaultPool]) > 0 {
		return nil
	}
	return in.DefaultPool()
}

// rememberFirstPool notes which pool a cluster that we have just created came with, in case
// removeDefaultNodePool is set later. Group names are random, so they tell this pool from a later namesake.
func (p clusterPlan) rememberFirstPool() {
	justCreated := p.Journal.Calls[journal.CallCreate].Result == journal.Succeeded
	keepsPool := !p.in.Spec.For.Flag(rowRemoveDefaultPool.Path)
	if justCreated && keepsPool && p.defaultPool != nil && len(p.defaultPool.Groups) > 0 {
		p.Journal.FirstPool = p.defaultPool.Groups[0].Name
	}
}

// withDefaultPool returns a cluster with its default pool's settings where the rows look for them.
// pool may be nil. The cluster has copies of those settings, but they follow whichever pool GKE lists first.
func withDefaultPool(cluster *gke.Cluster, pool *gke.Pool) (fields.Doc, error) {
	live, err := cluster.Doc()
	if err != nil {
		return nil, err
	}
	settings := fields.Doc{rowNodeConfig.APIPath: live[apiClusterNodeConfig], rowVersion.APIPath: live[apiCurrentNodeVersion]}
	if pool != nil {
		if settings, err = pool.Doc(); err != nil {
			return nil, err
		}
	}
	for _, row := range []*fields.Field{rowNodeConfig, rowVersion, rowManagement} {
		if value := settings[row.APIPath]; value != nil {
			live[row.APIPath] = value
		}
	}
	return live, nil
}

// isBootstrap reports whether we had a pool created only because GKE creates no cluster without one.
func isBootstrap(pool *gke.Pool) bool { return pool.OwnLabels[shared.LabelBootstrap] != "" }

// cameWithCluster reports whether there is proof that a default-pool was created along with its
// cluster. A pool that a user has added later may have that name too.
func (p *Plan) cameWithCluster(pool *gke.Pool) bool {
	isFirstPools := func(group gke.GroupName) bool { return group.Name == p.Journal.FirstPool }
	return isBootstrap(pool) || slices.ContainsFunc(pool.Groups, isFirstPools)
}

// decideRemoval reports whether the spec asks for the default pool to go.
func (p clusterPlan) decideRemoval() bool {
	asked := p.in.Spec.For.Flag(rowRemoveDefaultPool.Path)
	onlyInInitProvider := p.in.Spec.Borrowed(rowRemoveDefaultPool)
	if asked && onlyInInitProvider && p.defaultPool != nil && !isBootstrap(p.defaultPool) {
		p.note(rowRemoveDefaultPool, "default-pool is kept, as initProvider.removeDefaultNodePool applies only at creation; move it to forProvider")
		return false
	}
	return asked
}

// proposeRemoval proposes to delete the default pool, if the spec asks for that and the pool came with the cluster.
func (p clusterPlan) proposeRemoval() []candidate {
	pool := p.defaultPool
	if !p.removesDefaultPool || pool == nil || p.Memory.Stranger {
		return nil
	}
	purpose := gate.RemoveDefaultPool
	if isBootstrap(pool) {
		purpose = gate.RemoveBootstrapPool
	}
	switch {
	case !p.cameWithCluster(pool):
		p.note(rowRemoveDefaultPool, "default-pool is kept, as nothing shows that it came with the cluster; to remove it, manage it as a NodePool and delete that")
		return nil
	case !p.in.Policy.Allows(purpose):
		p.note(rowRemoveDefaultPool, "default-pool is kept, as managementPolicies do not allow removing it")
		return nil
	case pool.Status == gke.StatusStopping:
		p.waitFor("default-pool to be deleted")
	}

	// The cluster is not ready while its creation is unfinished.
	if isBootstrap(pool) && (p.Status == gke.StatusRunning || p.Status == gke.StatusReconciling) {
		p.Status = gke.StatusProvisioning
	}
	p.comesOrGoes = true
	request := gke.Request{Method: fields.DeleteNodePool, Target: p.in.PoolName(pool)}
	removal := call(callRemoveDefaultPool, "remove default-pool", purpose, request)
	removal.move = deletionMove("Removing default-pool", "set removeDefaultNodePool to false", []string{"delete", pool.Name}, pool)
	return []candidate{removal}
}
