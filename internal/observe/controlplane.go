package observe

import (
	"context"
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

const pathVersion = "version"

// FirstWithAutoscaledRollout is the oldest control plane that can make an autoscaled blue-green upgrade.
const FirstWithAutoscaledRollout = "1.34.0-gke.2201000"

// readControlPlane reads the control plane of a NodePool's cluster, if the plan may depend on it.
func (r *reading) readControlPlane(ctx context.Context) error {
	if !r.readsControlPlane() {
		return nil
	}
	// A control plane only moves forward, so a shared read is safe to act on.
	cluster, err := r.GKE.Cluster(ctx, r.Target.InCluster(), max(r.MaxAge, r.SharedAge))
	if err != nil {
		return fmt.Errorf("cannot read the control plane's version: %w", err)
	}
	s := &r.snapshot
	s.ControlPlane = new(cluster.ControlPlane)
	s.Upgrade.ControlPlaneVersion = cluster.ControlPlane.Version

	isBehind := len(s.BackingPools) > 0 && s.BackingPools[0].Version != cluster.ControlPlane.Version
	if !r.Object.Disruption.FollowControlPlane || !isBehind {
		return nil
	}
	s.Exclusions, err = cluster.Exclusions(s.BackingPools[0])
	if err != nil {
		return fmt.Errorf("cannot read the cluster's maintenance exclusions: %w", err)
	}
	return r.readClusterObject(ctx)
}

// readsControlPlane reports whether a NodePool's plan may depend on the control plane's version.
// Most plans do not, and a pool whose snapshot has a control plane is planned again at every poll.
func (r *reading) readsControlPlane() bool {
	o, pools := r.Object, r.snapshot.BackingPools
	if len(pools) == 0 {
		// A new pool must not lead the control plane.
		namesVersion := fields.MinorVersion(o.Spec.AtCreation().Text(pathVersion)) > 0
		return r.mayCreate() && namesVersion
	}
	if o.Disruption.FollowControlPlane {
		return true
	}
	if !o.Policy.Update {
		return false
	}

	// A half-rolled pool may show the wanted version, which must be sent again all the same.
	rollsVersion := slices.ContainsFunc([]*journal.Roll{r.Journal.Roll, r.Journal.Overtaken}, func(roll *journal.Roll) bool {
		return roll != nil && slices.Contains(roll.Fields, pathVersion)
	})
	wanted := o.Spec.For.Text(pathVersion)
	isBehind := func(pool *gke.Pool) bool {
		return fields.MinorVersion(wanted) > 0 && !fields.VersionSatisfies(wanted, pool.Version, true)
	}
	return rollsVersion || slices.ContainsFunc(pools, isBehind) || slices.ContainsFunc(pools, mayLackAutoscaledRollout)
}

// mayLackAutoscaledRollout reports whether a pool is set to be rolled in a way that its control plane may be too old for.
func mayLackAutoscaledRollout(pool *gke.Pool) bool {
	// A control plane is at least as new as its nodes.
	if pool.Strategy != "BLUE_GREEN" || fields.VersionSatisfies(FirstWithAutoscaledRollout, pool.Version, true) {
		return false
	}
	doc, _ := pool.Doc() // The pool was decoded from this very JSON.
	return doc.Get("upgradeSettings.blueGreenSettings.autoscaledRolloutPolicy") != nil
}

// readClusterExclusions is for the one object in a cluster that tells the RolloutPolicies when GKE leaves
// the nodes alone. That only leads to a warning, so this fails only if the answer is on its way.
func (r *reading) readClusterExclusions(ctx context.Context) error {
	if decision := r.Object.RolloutDecision; decision == nil || !decision.ReportsMaintenance {
		return nil
	}
	cluster, err := r.GKE.Cluster(ctx, r.Target.InCluster(), max(r.MaxAge, r.SharedAge))
	if err != nil {
		return ifPending(err)
	}
	r.snapshot.ClusterExclusions, _ = cluster.OwnExclusions()
	return nil
}
