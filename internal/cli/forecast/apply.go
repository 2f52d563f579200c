package forecast

import (
	"context"
	"maps"
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/plan"
)

// apply changes the overlay as GKE would if a request succeeded. p is the plan that chose
// the request, and paths are the fields of the spec that the request updates.
func (v *overlay) apply(ctx context.Context, p *plan.Plan, request gke.Request, paths []string) error {
	switch request.Method {
	case fields.CreateCluster:
		return v.createCluster(request.Body.Object("cluster").Clone())
	case fields.DeleteCluster:
		v.deleteCluster()
		return nil
	case fields.CreateNodePool:
		return v.createPool(ctx, request.Body.Object("nodePool").Clone())
	case fields.DeleteNodePool:
		v.deletePool(request.Target.PoolID())
		return nil
	case fields.CancelOperation:
		v.cancelOperation(p, request.Operation)
		return nil
	case fields.CompleteUpgrade:
		return v.finishRunningWork(ctx, p)
	case fields.RollbackNodePool:
		return v.rollBack(ctx, p, request)
	}
	// Every other method is an update.
	if p.Table == fields.Cluster() {
		return v.updateCluster(ctx, p, changesAt(p, paths))
	}
	return v.updatePool(ctx, p, request, paths)
}

func (v *overlay) cancelOperation(p *plan.Plan, name string) {
	op := gke.Operation{Name: name}
	if p.Input.Running != nil {
		op = *p.Input.Running
	}
	op.Done = true
	op.Failure = "cancelled"
	op.Cause = gke.Cancelled
	v.endedOperations[name] = &op
}

// finishRunningWork takes whatever GKE is doing to a plan's resource to have succeeded.
func (v *overlay) finishRunningWork(ctx context.Context, p *plan.Plan) error {
	for _, op := range []*gke.Operation{p.Input.Running, p.Input.Blocker} {
		if op != nil {
			v.endedOperations[op.Name] = &gke.Operation{Name: op.Name, Done: true}
		}
	}
	if !p.Exists() {
		return nil
	}
	// Only the journal says which fields are being updated. Someone else's work is taken to change none.
	var paths []string
	if write := p.Journal.Write; write != nil {
		// A field that has been edited since is left as GKE shows it, so that the edit's own call follows.
		paths = slices.DeleteFunc(slices.Clone(write.Fields), func(path string) bool { return !p.WriteIsFor(path) })
	}
	if p.Pool != nil {
		return v.finishWorkOnPools(ctx, p, paths)
	}
	if p.Status == gke.StatusStopping {
		v.deleteCluster()
		return nil
	}
	return v.updateCluster(ctx, p, changesAt(p, paths))
}

// finishWorkOnPools finishes the deletion or the update of each of a plan's backing pools.
func (v *overlay) finishWorkOnPools(ctx context.Context, p *plan.Plan, paths []string) error {
	for _, backingPool := range p.Pool.BackingPools {
		name := v.name.Pool(backingPool)
		pool, err := v.Pool(ctx, name)
		if err != nil {
			return err
		}
		operationDeletesPool := p.Input.Running != nil && p.Input.Running.Deletes(backingPool)
		if pool.Status == gke.StatusStopping || operationDeletesPool {
			v.deletePool(backingPool)
			continue
		}
		if err := v.updatePool(ctx, p, gke.Request{Target: name}, paths); err != nil {
			return err
		}
	}
	return nil
}

// rollBack gives the fields of the journal's unfinished roll the values that they had before the roll.
func (v *overlay) rollBack(ctx context.Context, p *plan.Plan, request gke.Request) error {
	var changes []manifest.Change
	if roll := p.Journal.Roll; roll != nil {
		for path, value := range roll.From {
			if row := p.Table.Row(path); row != nil {
				changes = append(changes, manifest.Set(row, value, nil))
			}
		}
	}
	if p.Pool == nil {
		return v.updateCluster(ctx, p, changes)
	}
	pool, err := v.Pool(ctx, v.name.Pool(request.Target.PoolID()))
	if err != nil {
		return err
	}
	return v.editPool(pool, func(doc fields.Doc) { maps.Copy(doc, p.Applied(changes)) })
}
