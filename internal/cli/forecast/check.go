package forecast

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/cloud"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/workload"
)

// A Checkup says what a roll of one pool, with no change to it, would do to workloads today.
type Checkup struct {
	// Managed is the pool's NodePool or, for a pool that has none, its Cluster.
	Managed shared.Managed
	Kind    string
	// Resource has the pool's real name. It is nil if the spec names no resource.
	Resource gke.Name
	Impacts  []workload.Impact
	// Skipped says why there is nothing to check, and Err why the check failed.
	Skipped string
	Err     error
}

// IsHeld reports whether the provider would hold a roll of the pool.
func (c *Checkup) IsHeld() bool {
	return slices.ContainsFunc(c.Impacts, func(i workload.Impact) bool { return i.Effect.Holds() })
}

// Check judges a roll of each pool of the chosen objects, one pool at a time. A chosen Cluster
// stands for those of its pools that no chosen NodePool has. The other objects serve references.
func Check(ctx context.Context, c *cloud.Cloud, in Input, isChosen func(shared.Managed) bool) ([]*Checkup, error) {
	f := newForecaster(c, in)
	objects, err := f.trackObjects()
	if err != nil {
		return nil, err
	}
	f.locateAll(ctx, objects)

	var checkups []*Checkup
	var clusters []gke.ClusterName
	inCluster := map[gke.ClusterName][]*trackedObject{}
	for _, o := range objects {
		switch {
		case !isChosen(o.result.Managed):
		case o.result.Err != nil:
			checkups = append(checkups, &Checkup{Managed: o.result.Managed, Kind: o.result.Kind, Err: o.result.Err})
		default:
			cluster := o.canonicalName.InCluster()
			if inCluster[cluster] == nil {
				clusters = append(clusters, cluster)
			}
			inCluster[cluster] = append(inCluster[cluster], o)
		}
	}

	results := make([][]*Checkup, len(clusters))
	var group errgroup.Group
	group.SetLimit(clustersAtOnce)
	for i, cluster := range clusters {
		group.Go(func() error {
			results[i] = f.checkCluster(ctx, cluster, inCluster[cluster])
			return ctx.Err()
		})
	}
	err = group.Wait()
	return append(checkups, slices.Concat(results...)...), err
}

func (f *forecaster) checkCluster(ctx context.Context, cluster gke.ClusterName, objects []*trackedObject) []*Checkup {
	var checkups []*Checkup
	var covered []string
	// NodePools go first, so that a Cluster gets only the pools that are left.
	isCluster := func(o *trackedObject) bool { return !o.isPool() }
	for _, o := range slices.Concat(slices.DeleteFunc(slices.Clone(objects), isCluster), slices.DeleteFunc(slices.Clone(objects), (*trackedObject).isPool)) {
		pools, skipped, err := f.poolsToCheck(ctx, o)
		if err != nil || skipped != "" {
			checkups = append(checkups, &Checkup{Managed: o.result.Managed, Kind: o.result.Kind, Resource: o.result.Resource, Skipped: skipped, Err: err})
		}
		for _, pool := range pools {
			if err == nil && skipped == "" && !slices.Contains(covered, pool) {
				checkups = append(checkups, f.checkPool(ctx, o, cluster.Pool(pool)))
			}
			covered = append(covered, pool)
		}
	}
	return checkups
}

// poolsToCheck returns the real names of an object's pools, and any reason not to check them.
func (f *forecaster) poolsToCheck(ctx context.Context, o *trackedObject) (pools []string, skipped string, _ error) {
	state := o.clone().state
	state.Deleting, state.Policy = false, gate.Policy{}
	out := f.newEngine(o, newOverlay(f.live, o.canonicalName.InCluster()), host{}, &virtualClock{f.Now}).Pass(ctx, state)
	switch {
	case out.Err != nil:
		return nil, "", out.Err
	case out.Plan == nil || !out.Plan.Exists():
		return nil, "it does not exist in GKE", nil
	case o.isPool():
		pools = out.Plan.Pool.BackingPools
	case out.Plan.Input.Cluster.Autopilot:
		return nil, "GKE manages the nodes of an Autopilot cluster", nil
	default:
		for _, pool := range out.Plan.Input.Cluster.Pools {
			pools = append(pools, pool.Name)
		}
	}
	if o.state.Disruption.WorkloadChecks() == shared.ChecksNever {
		skipped = "spec.disruption.workloads.checks is Never"
	}
	return pools, skipped, nil
}

func (f *forecaster) checkPool(ctx context.Context, o *trackedObject, pool gke.PoolName) *Checkup {
	checkup := &Checkup{Managed: o.result.Managed, Kind: o.result.Kind, Resource: pool}
	rolled := newOverlay(f.live, pool.InCluster())
	rolled.rebuiltPools[pool.Pool] = true
	outlook, err := f.outlookOf(ctx, rolled)
	if err != nil {
		checkup.Err = fmt.Errorf("cannot see the workloads: %w", err)
		return checkup
	}
	ignore, _ := o.state.IgnoreRules() // An invalid rule ignores no pod, as in the provider.
	checkup.Impacts, checkup.Err = outlook.judgeEdit(ignore)
	return checkup
}
