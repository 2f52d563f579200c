package observe

import (
	"context"
	"fmt"
	"maps"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
)

// readCluster takes the snapshot of a Cluster.
func (r *reading) readCluster(ctx context.Context) error {
	name := r.Target.InCluster()
	cluster, err := r.GKE.Cluster(ctx, name, r.MaxAge)
	if gke.KindOf(err) == gke.NotFound {
		return r.readNewMachine(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot read the cluster: %w", err)
	}
	s := &r.snapshot
	s.Cluster, s.ControlPlane = cluster, new(cluster.ControlPlane)
	r.learnProjectID(cluster.JSON)

	if pool := s.DefaultPool(); pool != nil {
		if err := r.readNewMachine(ctx, pool); err != nil {
			return err
		}
	}
	if !r.FollowsOperation && cluster.Status != gke.StatusRunning {
		// The operation only adds to status, so this read may fail. Work on the pools is left to their NodePools.
		ops, _ := r.GKE.Operations(ctx, name, r.MaxAge)
		s.Operation = newestRunning(ops, "")
	}
	if cluster.Status != gke.StatusProvisioning && !r.Object.Deleting {
		s.Upgrade = r.GKE.UpgradeInfo(ctx, name, cluster.ControlPlane.Version)
		s.Upgrade.ControlPlaneVersion = cluster.ControlPlane.Version
	}

	managers, err := r.Objects.Managers(ctx, r.clusterByProjectID(), namesOf(cluster.Pools))
	if err != nil {
		return err
	}
	s.Managers = map[string][]object.Manager{}
	maps.Copy(s.Managers, managers)

	if !r.needsSizesOfCluster() {
		return nil
	}
	// A budget holds a step that it cannot measure, so a failure here need not end the pass.
	s.Sizes, s.SizeErr = r.GKE.GroupSizes(ctx, groupsOf(cluster.Pools), r.MaxAge)
	return ifPending(s.SizeErr)
}

// needsSizesOfCluster reports whether a budget or a RolloutPolicy may have to weigh one of the Cluster's
// steps, or a watch must count the machines.
func (r *reading) needsSizesOfCluster() bool {
	if r.Object.Deleting {
		return false
	}
	if len(r.Object.Disruption.Budgets) > 0 || r.Object.RolloutDecision != nil || r.Journal.Watch.IsLooking() {
		return true
	}
	for _, managers := range r.snapshot.Managers {
		for _, m := range managers {
			if len(m.Budgets) > 0 {
				return true
			}
		}
	}
	return false
}
