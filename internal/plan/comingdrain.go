package plan

import (
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
)

// A ComingDrain is the drain of a pool that a plan is working towards deleting. It is for a forecast, and decides nothing.
type ComingDrain struct {
	Pool string
	// Purpose is Replace, DrainBack or PrepareDeletion.
	Purpose gate.Purpose
	// NodesAtOnce is how many Nodes the provider drains together, if it is the one that drains.
	NodesAtOnce int64
	// LeftToGKE says why GKE drains the pool whatever the provider's rights, or is "".
	LeftToGKE string
}

// foreseeDrain sets Plan.ComingDrain, unless the pool has no nodes. The reasons are those by which budgets weigh the drain.
func (p poolPlan) foreseeDrain(pool *gke.Pool, purpose gate.Purpose, reasons []fields.Reason) {
	in := p.in
	isDeletion := purpose == gate.PrepareDeletion
	// A successor that is not wanted may never have got its machines.
	hasNoNodes := in.areEmpty([]*gke.Pool{pool}) || (purpose == gate.DrainBack && in.RunningNodes(pool) == 0)
	if hasNoNodes || (isDeletion && in.ClusterObject.DeletionBegun) {
		return
	}
	coming := &ComingDrain{Pool: pool.Name, Purpose: purpose, NodesAtOnce: p.nodesAtOnce(pool, reasons), LeftToGKE: in.whyChecksAreOff()}
	switch {
	case purpose == gate.DrainBack:
		// No budget slows the way back.
		coming.NodesAtOnce = in.RunningNodes(pool)
	case isDeletion && len(in.Listed) <= 1:
		coming.LeftToGKE = "the cluster has no other pool"
	case isDeletion && WaivesPDBs(in.Spec):
		coming.LeftToGKE = respectPDBsField + " is false"
	case !in.Policy.Update:
		coming.LeftToGKE = "managementPolicies lack Update"
	}
	p.ComingDrain = coming
}
