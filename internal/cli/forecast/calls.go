package forecast

import (
	"context"
	"slices"

	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/plan"
)

// recordCall adds a write to the result, makes it on the overlay, and counts what it does to nodes.
func (r *dryRun) recordCall(ctx context.Context, sent *engine.Sent) error {
	if r.isRepeat(sent.Step) {
		return nil
	}
	r.result.Calls = append(r.result.Calls, Call{sent.Step})
	if rebuildsControlPlane(sent) {
		r.result.RebuildsControlPlane = true
	}

	poolsBefore := r.sizedPools(ctx, sent.Request.Target)
	if deleted := findSizedPool(poolsBefore, sent.Request.Target.PoolID()); sent.Request.Method == fields.DeleteNodePool && deleted.exists() {
		r.recordPoolDeletion(deleted)
	}
	if err := r.overlay.apply(ctx, sent.Plan, sent.Request, sent.Fields); err != nil {
		return err
	}
	if sent.Replaces != "" && sent.Request.Method == fields.CreateNodePool {
		r.overlay.predecessors[sent.Request.Body.Text("nodePool.name")] = sent.Replaces
	}
	r.addImpact(ctx, sent, poolsBefore)

	// The other objects of the cluster tell from these whether they need another turn, and at what time.
	if r.isPool() {
		r.overlay.poolWrites++
	} else {
		r.overlay.clusterWrites++
	}
	if r.clock.now.After(r.overlay.lastWriteAt) {
		r.overlay.lastWriteAt = r.clock.now
	}
	return nil
}

// isRepeat reports whether an earlier call has already updated all of a step's fields. That happens
// if the overlay cannot show a field as GKE will, so the provider would not send the step again.
// After a few repeats the engine gives the call up as not converging, and goes on to the other calls.
func (r *dryRun) isRepeat(step *gate.Step) bool {
	if len(step.Fields) == 0 {
		return false
	}
	return slices.ContainsFunc(r.result.Calls, func(earlier Call) bool {
		if earlier.Purpose != step.Purpose || earlier.Request.Target != step.Request.Target {
			return false
		}
		isSameKindOfCall := slices.Contains(earlier.Calls, step.Calls[0])
		hasNewField := slices.ContainsFunc(step.Fields, func(path string) bool { return !slices.Contains(earlier.Fields, path) })
		return isSameKindOfCall && !hasNewField
	})
}

func rebuildsControlPlane(sent *engine.Sent) bool {
	for _, change := range changesAt(sent.Plan, sent.Fields) {
		for _, caveat := range change.Row.CaveatsOf(change.Wanted, change.Live, sent.Plan.Sides) {
			if caveat.Kind == fields.RebuildsControlPlane {
				return true
			}
		}
	}
	return false
}

// changesAt returns a plan's changes to the fields with the given paths.
func changesAt(p *plan.Plan, paths []string) []manifest.Change {
	var changes []manifest.Change
	for _, change := range p.Changes {
		if slices.Contains(paths, change.Row.Path) {
			changes = append(changes, change.Change)
		}
	}
	return changes
}
