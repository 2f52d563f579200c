package forecast

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/gke"
)

// forecastCluster fills in the result of each object of one cluster, including the objects outside the edit.
func (f *forecaster) forecastCluster(ctx context.Context, cluster gke.ClusterName, objects []*trackedObject) {
	slices.SortStableFunc(objects, func(a, b *trackedObject) int { return cmp.Compare(a.runOrder(), b.runOrder()) })
	// initial keeps the objects as they are before any pass, so that the cluster can be run again.
	initial := make([]*trackedObject, len(objects))
	for i, o := range objects {
		f.reconstructRecords(ctx, o)
		initial[i] = o.clone()
	}
	finished := f.dryRunTogether(ctx, cluster, initial)
	for i, o := range objects {
		if o.outsideEdit {
			f.includeIfAffected(ctx, o, finished[i])
		} else {
			o.copyResultFrom(finished[i])
		}
	}
	f.forecastOnceAccepted(ctx, cluster, objects, initial)
}

// runOrder puts a pool's deletion before its cluster's deletion, and a Cluster before the pools that need it.
func (o *trackedObject) runOrder() int {
	const (
		deletedPool = iota
		deletedCluster
		liveCluster
		livePool
	)
	switch {
	case o.state.Deleting && o.isPool():
		return deletedPool
	case o.state.Deleting:
		return deletedCluster
	case !o.isPool():
		return liveCluster
	}
	return livePool
}

// dryRunTogether gives a clone of each object a dry run on one new overlay. The objects take turns
// until none has more to do, because a control plane may wait for its pools, which in turn follow it.
//
// It returns the finished clones, in the order of objects. The entry of an object outside the edit
// is nil if no write gave that object a reason for a pass.
func (f *forecaster) dryRunTogether(ctx context.Context, cluster gke.ClusterName, objects []*trackedObject) []*trackedObject {
	common, runs := f.runWithWorkloads(ctx, cluster, objects)
	finished := make([]*trackedObject, len(runs))
	for i, run := range runs {
		if run.started || !run.outsideEdit {
			f.conclude(run)
			finished[i] = run.trackedObject
		}
	}
	f.warnOfUntrackedPools(ctx, common, runs)
	return finished
}

// runInTurns makes the passes of dryRunTogether. Without an outlook, no step is held for the sake of workloads.
func (f *forecaster) runInTurns(ctx context.Context, cluster gke.ClusterName, objects []*trackedObject, outlook *outlook) (*overlay, []*dryRun) {
	common := newOverlay(f.live, cluster)
	editsLimits := slices.ContainsFunc(objects, (*trackedObject).editsLimitsOnCluster)
	runs := make([]*dryRun, len(objects))
	for i, o := range objects {
		runs[i] = f.newDryRun(common, o)
		runs[i].engine.Workloads = runs[i].standInForWorkloads(ctx, outlook)
		runs[i].mayBeReleased = !o.isPool() && editsLimits
	}
	for slices.ContainsFunc(runs, (*dryRun).needsTurn) && ctx.Err() == nil {
		for _, run := range runs {
			if run.needsTurn() {
				run.runTurn(ctx)
			}
		}
	}
	return common, runs
}

// includeIfAffected adds an object outside the edit to the forecast, if the edit changes what the
// object does. withEdit is the object's entry from dryRunTogether. It is compared with a dry run of
// the object by itself, because what the object would do anyway is not the edit's doing.
func (f *forecaster) includeIfAffected(ctx context.Context, o, withEdit *trackedObject) {
	hasAction := withEdit != nil && withEdit.result.Err == nil && withEdit.result.Action != None
	// The scheduler needs the target values of every policy member, since a member outside
	// the edit may be the canary that later stages wait for.
	lacksTargetValues := o.member != nil && !o.member.hasReported
	if !hasAction && !lacksTargetValues {
		return
	}

	alone := o.clone()
	alone.outsideEdit = false // Otherwise it would get no pass.
	alone.seesBase = true
	withoutEdit := f.dryRunTogether(ctx, o.result.Resource.InCluster(), []*trackedObject{alone})[0]
	switch {
	case hasAction && !sameOutcome(withEdit.result, withoutEdit.result):
		o.copyResultFrom(withEdit)
		o.outsideEdit = false
		o.result.Outside = true
	case lacksTargetValues:
		o.copyResultFrom(withoutEdit)
	}
}

// warnOfUntrackedPools adds a warning to a Cluster that upgrades its control plane. A pool may follow
// that upgrade through a NodePool that the forecast was not given, and that roll would not be counted.
func (f *forecaster) warnOfUntrackedPools(ctx context.Context, common *overlay, runs []*dryRun) {
	upgrading := slices.IndexFunc(runs, func(run *dryRun) bool { return run.result.UpgradesControlPlane() })
	seesAllObjects := f.Source == ControlPlane && f.OnlyNamespace == ""
	if upgrading < 0 || seesAllObjects {
		return
	}
	cluster, err := common.Cluster(ctx, common.name, anyAge)
	if err != nil || cluster.Autopilot {
		return
	}
	var untracked []string
	for _, pool := range cluster.Pools {
		if !slices.ContainsFunc(runs, func(run *dryRun) bool { return run.hasBackingPool(pool.Name) }) {
			untracked = append(untracked, pool.Name)
		}
	}
	if len(untracked) == 0 {
		return
	}
	slices.Sort(untracked)
	result := runs[upgrading].result
	result.Unknown = append(result.Unknown, fmt.Sprintf(
		"The plan has no NodePool for these pools: %s. Each that follows the control plane is rolled too, which is not counted.", strings.Join(untracked, ", ")))
}

func (r *dryRun) hasBackingPool(name string) bool {
	return r.lastPlan != nil && r.lastPlan.Pool != nil && slices.Contains(r.lastPlan.Pool.BackingPools, name)
}
