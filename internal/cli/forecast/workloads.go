package forecast

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/workload"
)

// The pods of a cluster stay where they are while the overlay changes its pools, so the engine
// cannot judge a step by reading the overlay. A cluster is therefore run twice. The first run clears
// every step, and shows what the whole edit makes of the pools. In the second, the engine judges
// each step as a change from today's pools to those, and holds it as the provider would.

// runWithWorkloads returns the dry runs of a cluster's objects, with what they do to workloads.
func (f *forecaster) runWithWorkloads(ctx context.Context, cluster gke.ClusterName, objects []*trackedObject) (*overlay, []*dryRun) {
	unjudged, runs := f.runInTurns(ctx, cluster, objects, nil)
	// A new cluster has no pods, and those of a deleted cluster go with it.
	if unjudged.clusterCreated || unjudged.clusterDeleted || !slices.ContainsFunc(runs, (*dryRun).movesPods) {
		return unjudged, runs
	}
	outlook, err := f.outlookOf(ctx, unjudged)
	if err != nil {
		for _, run := range runs {
			run.recordBlindness(err)
		}
		return unjudged, runs
	}
	for _, run := range runs {
		if run.poolGoneBackTo != "" {
			// The provider gives the old pool its Nodes back before it judges the way back.
			outlook.summary = outlook.summary.WithNodesReleased(run.poolGoneBackTo)
		}
	}
	common, runs := f.runInTurns(ctx, cluster, objects, outlook)
	mixedPools := outlook.mixedPools(ctx)
	for _, run := range runs {
		run.mixedPools = mixedPools
		run.recordImpacts(outlook)
	}
	return common, runs
}

// standInForWorkloads returns what the engine gets in the place of a read of the cluster's pods. The outlook is nil in the first run.
func (r *dryRun) standInForWorkloads(ctx context.Context, outlook *outlook) *observe.Workloads {
	drains := r.drainer.by == shared.DrainedByProvider
	if r.providerIsBlind() {
		// What the caller can see does not help the provider.
		problem, _, _ := strings.Cut(r.state.Status.Workloads.Message, ". ")
		return &observe.Workloads{Access: r.state.Status.Workloads.Access, Problem: problem, AssumesDrain: drains}
	}
	fit := func(before, after []workload.Pool, options workload.Options) ([]workload.Impact, error) {
		for _, pool := range before {
			r.judgedPools = appendUnique(r.judgedPools, pool.Name)
		}
		if outlook == nil {
			return nil, nil
		}
		return outlook.judgeStep(ctx, before, after, options)
	}
	return &observe.Workloads{Access: shared.AccessOk, Summary: &workload.Summary{}, Fit: fit, AssumesDrain: drains}
}

// providerIsBlind reports whether the object's stored status says that the provider cannot read the cluster.
func (o *trackedObject) providerIsBlind() bool {
	status := o.state.Status.Workloads
	return status != nil && (status.Access == shared.AccessUnreachable || status.Access == shared.AccessForbidden)
}

// poolsToJudge returns the pools from which the object's steps take pods.
func (r *dryRun) poolsToJudge() []string {
	switch {
	case r.state.Disruption.WorkloadChecks() == shared.ChecksNever:
		return nil
	case r.providerIsBlind():
		return r.disruptedPools
	}
	return slices.Concat(r.judgedPools, r.rolledBackPools)
}

// isHeldUnseen reports whether the provider holds a step because it cannot read the cluster.
func (r *dryRun) isHeldUnseen() bool {
	return r.lastPlan != nil && hasFinding(r.lastPlan, plan.WorkloadsUnseen)
}

// movesPods reports whether a step takes pods from a pool, or would if it were not held.
func (r *dryRun) movesPods() bool {
	return len(r.poolsToJudge()) > 0 || r.isHeldUnseen() || r.mayDrainItself()
}

func (r *dryRun) recordBlindness(err error) {
	if !r.movesPods() {
		return
	}
	demandsCheck := r.state.Disruption.WorkloadChecks() == shared.ChecksAlways
	providerHasLostSight := r.providerIsBlind() && r.lastPlan != nil && r.lastPlan.Memory.SeenCluster
	r.result.WorkloadsUnseen = err.Error()
	r.result.MustSeeWorkloads = demandsCheck || providerHasLostSight
}

// recordImpacts gives the result the impacts of the whole edit in which the object has a part, and those of a step that is held.
func (r *dryRun) recordImpacts(outlook *outlook) {
	if !r.movesPods() {
		return
	}
	r.result.MustSeeWorkloads = r.isHeldUnseen()
	ignore, _ := r.state.IgnoreRules() // The plan has a note of the error.
	ofEdit, err := outlook.judgeEdit(ignore)
	if err != nil {
		r.recordBlindness(err)
		return
	}
	impacts := causedByAny(ofEdit, r.poolsToJudge())
	r.estimateDrains(outlook.summary, ignore, impacts)
	impacts = r.underOwnDrain(impacts)
	if r.lastPlan != nil {
		for _, ofStep := range r.lastPlan.Impacts() {
			if ofStep.Effect.Holds() && !slices.ContainsFunc(impacts, sameEffectAs(ofStep)) {
				impacts = append(impacts, ofStep)
			}
		}
	}
	slices.SortStableFunc(impacts, workload.CompareImpacts)
	r.result.Workloads = impacts
}

func sameEffectAs(a workload.Impact) func(workload.Impact) bool {
	return func(b workload.Impact) bool { return a.Workload == b.Workload && a.Effect == b.Effect }
}

func causedByAny(impacts []workload.Impact, pools []string) []workload.Impact {
	return slices.DeleteFunc(slices.Clone(impacts), func(impact workload.Impact) bool {
		return !slices.ContainsFunc(impact.Pools, func(pool string) bool { return slices.Contains(pools, pool) })
	})
}

// blindClusters is how many clusters a forecast names in saying that it is blind.
const blindClusters = 5

// workloadBlindSpots says of each cluster that the edit takes pods from, and that cannot be read, that the forecast is blind.
func workloadBlindSpots(objects []*Object) []string {
	var lines []string
	for _, o := range objects {
		if o.WorkloadsUnseen != "" {
			c := o.Resource.InCluster()
			lines = appendUnique(lines, fmt.Sprintf("The plan is blind to the workloads of %s/%s/%s: %s.", c.Project, c.Location, c.Cluster, o.WorkloadsUnseen))
		}
	}
	if more := len(lines) - blindClusters; more > 0 {
		lines = append(lines[:blindClusters], fmt.Sprintf("It is blind to the workloads of %d more.", more))
	}
	return lines
}
