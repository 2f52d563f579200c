package plan

import (
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// DefaultPool is the name that GKE gives a cluster's first pool.
const DefaultPool = "default-pool"

const callRemoveDefaultPool = "remove-default-pool"

// firstPool returns a Standard cluster's default-pool, or nil. One that a NodePool
// manages is not the Cluster's, or the two would roll it back and forth.
func (p clusterPlan) firstPool() *gke.Pool {
	in := p.in
	at := slices.IndexFunc(in.Cluster.Pools, func(pool *gke.Pool) bool { return pool.Name == DefaultPool })
	if at < 0 || in.Cluster.Autopilot || len(in.Managers[DefaultPool]) > 0 {
		return nil
	}
	pool := in.Cluster.Pools[at]
	// Group names are random, so they tell this pool from a namesake should
	// removeDefaultNodePool be set later.
	if born := p.Journal.Calls[journal.CallCreate]; born.Result == journal.Succeeded && len(pool.Groups) > 0 && !in.Spec.For.Flag(rowRemoveDefaultPool.Path) {
		p.Journal.FirstPool = pool.Groups[0].Name
	}
	return pool
}

// withFirstPool puts the first pool's settings where the rows look for them.
// The cluster's own copies follow whichever pool GKE lists first.
func withFirstPool(cluster *gke.Cluster, first *gke.Pool) (fields.Doc, error) {
	live, err := cluster.Doc()
	if err != nil {
		return nil, err
	}
	pool := fields.Doc{rowNodeConfig.APIPath: live[apiClusterNodeConfig], rowVersion.APIPath: live[apiCurrentNodeVersion]}
	if first != nil {
		if pool, err = first.Doc(); err != nil {
			return nil, err
		}
	}
	for _, row := range []*fields.Field{rowNodeConfig, rowVersion, rowManagement} {
		if v := pool[row.APIPath]; v != nil {
			live[row.APIPath] = v
		}
	}
	return live, nil
}

func isBootstrap(pool *gke.Pool) bool { return pool.OwnLabels[shared.LabelBootstrap] != "" }

func (p clusterPlan) removesFirstPool() bool {
	remove := p.in.Spec.For.Flag(rowRemoveDefaultPool.Path)
	if remove && p.in.Spec.Borrowed(rowRemoveDefaultPool) && p.first != nil && !isBootstrap(p.first) {
		p.note(rowRemoveDefaultPool, "default-pool is kept, as initProvider.removeDefaultNodePool applies only at creation; move it to forProvider")
		return false
	}
	return remove
}

// proposeRemoval deletes default-pool only on proof that it came with the
// cluster: a user's pool may have that name too.
func (p clusterPlan) proposeRemoval() []candidate {
	name, stamped, purpose := p.in.Name.Pool(DefaultPool), isBootstrap(p.first), gate.RemoveDefaultPool
	known := slices.ContainsFunc(p.first.Groups, func(g gke.GroupName) bool { return g.Name == p.Journal.FirstPool })
	if stamped {
		purpose = gate.RemoveBootstrapPool
	}
	switch {
	case !stamped && !known:
		p.note(rowRemoveDefaultPool, "default-pool is kept, as nothing shows that it came with the cluster; to remove it, manage it as a NodePool and delete that")
		return nil
	case !p.in.Policy.Allows(purpose):
		p.note(rowRemoveDefaultPool, "default-pool is kept, as managementPolicies do not allow removing it")
		return nil
	case p.first.Status == gke.StatusStopping:
		p.waitFor("default-pool to be deleted")
	}
	// The cluster is not ready while its creation is unfinished.
	if stamped && (p.Status == gke.StatusRunning || p.Status == gke.StatusReconciling) {
		p.Status = gke.StatusProvisioning
	}
	p.unready, p.rules.Own = true, append(p.rules.Own, name)
	return []candidate{call(callRemoveDefaultPool, "remove default-pool", purpose, gke.Request{Method: fields.DeleteNodePool, Target: name})}
}
