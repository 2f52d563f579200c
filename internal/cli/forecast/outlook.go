package forecast

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/workload"
)

// An outlook is a cluster's pods, with its pools as they are today and as the whole edit leaves them.
type outlook struct {
	live             *liveGKE
	cluster          gke.ClusterName
	summary          *workload.Summary
	autoProvisioning bool
	today, final     []workload.Pool
	// lacksMachines has the names of the pools whose machines Compute has lately failed to start.
	lacksMachines map[string]bool
	// ofEdit caches the answers of judgeEdit, since the pools of a cluster tend to ignore the same pods.
	ofEdit map[string][]workload.Impact
}

// outlookOf reads a cluster's pods. The overlay has all the edit's writes.
func (f *forecaster) outlookOf(ctx context.Context, final *overlay) (*outlook, error) {
	if f.cloud.ClusterAPI == nil {
		return nil, errors.New("the cluster's API was not asked")
	}
	summary, err := f.cloud.ClusterAPI.Summary(ctx, final.name, "", anyAge)
	if err != nil {
		return nil, err
	}
	cluster, err := f.live.Cluster(ctx, final.name, anyAge)
	if err != nil {
		return nil, err
	}
	doc, err := cluster.Doc()
	if err != nil {
		return nil, err
	}
	o := &outlook{
		live: f.live, cluster: final.name, summary: summary,
		autoProvisioning: doc.Flag("autoscaling.enableNodeAutoprovisioning"), ofEdit: map[string][]workload.Impact{},
	}
	scaleUpErrors, err := observe.ScaleUpErrors(ctx, f.live.client, cluster.Pools, anyAge)
	if err != nil {
		return nil, err
	}
	o.lacksMachines = map[string]bool{}
	for pool, failure := range scaleUpErrors {
		o.lacksMachines[pool] = failure.IsRecent(f.Now)
	}
	if o.today, err = o.describePools(ctx, newOverlay(f.live, final.name), final); err != nil {
		return nil, err
	}
	o.final, err = o.describePools(ctx, final, final)
	return o, err
}

// describePools describes the pools of a view. As in the provider, a pool that the edit
// leaves alone gets no sizes, so that only the Nodes which it has count as room.
func (o *outlook) describePools(ctx context.Context, view, final *overlay) ([]workload.Pool, error) {
	pools, err := view.Pools(ctx, o.cluster, anyAge)
	if err != nil {
		return nil, err
	}
	var described []workload.Pool
	for _, pool := range pools {
		doc, err := pool.Doc()
		if err != nil {
			return nil, err
		}
		var sizes observe.Size
		if _, isWritten := final.pools[pool.Name]; isWritten {
			groupSizes, _ := view.GroupSizes(ctx, slices.Concat(pool.Groups, pool.BlueGroups), anyAge) // After an error, the Nodes are counted.
			sizes = observe.SizeOf(pool, groupSizes)
		}
		next := o.withMachine(ctx, workload.DescribePool(doc, sizes, gke.Machine{}))
		next.Rebuilt, next.Replaces = view.rebuiltPools[pool.Name], view.predecessors[pool.Name]
		// A pool that is rebuilt may get other machines.
		next.LacksMachines = o.lacksMachines[pool.Name] && !next.Rebuilt
		described = append(described, next)
	}
	return described, nil
}

func (o *outlook) withMachine(ctx context.Context, pool workload.Pool) workload.Pool {
	if len(pool.Zones) > 0 {
		// After an error the size is zero, and Fit says that it is not known.
		pool.Machine, _ = o.live.Machine(ctx, o.cluster.Project, pool.Zones[0], pool.MachineType())
	}
	return pool
}

func (o *outlook) fit(after []workload.Pool, ignore []workload.Ignore) ([]workload.Impact, error) {
	return workload.Fit(o.summary, o.today, after, workload.Options{Ignore: ignore, AutoProvisioning: o.autoProvisioning})
}

// judgeEdit returns the impacts of the whole edit.
func (o *outlook) judgeEdit(ignore []workload.Ignore) ([]workload.Impact, error) {
	id := fmt.Sprintf("%q", ignore)
	if impacts, isKnown := o.ofEdit[id]; isKnown {
		return impacts, nil
	}
	impacts, err := o.fit(o.final, ignore)
	if err == nil {
		o.ofEdit[id] = impacts
	}
	return impacts, err
}

// judgeStep returns the impacts of one step, which takes some pools from before to after, while
// all other pools are as the edit leaves them. What earlier steps have done already is left out.
func (o *outlook) judgeStep(ctx context.Context, before, after []workload.Pool, options workload.Options) ([]workload.Impact, error) {
	var names []string
	for _, pool := range before {
		names = append(names, pool.Name)
	}
	impacts, err := o.fit(o.finalWith(ctx, names, after), options.Ignore)
	impacts = causedByAny(impacts, names)
	if err != nil || !slices.ContainsFunc(impacts, func(i workload.Impact) bool { return i.Effect.Holds() }) {
		return impacts, err
	}

	earlier, err := o.fit(o.finalWith(ctx, names, before), options.Ignore)
	earlier = causedByAny(earlier, names)
	drainsNodes := !slices.EqualFunc(before, after, func(was, is workload.Pool) bool {
		return was.Name == is.Name && !is.Rebuilt && maps.Equal(was.Sizes, is.Sizes)
	})
	return slices.DeleteFunc(impacts, func(impact workload.Impact) bool {
		// A PodDisruptionBudget stands in the way of every drain.
		if impact.Effect == workload.Blocked && drainsNodes {
			return false
		}
		at := slices.IndexFunc(earlier, sameEffectAs(impact))
		return at >= 0 && earlier[at].Pods >= impact.Pods
	}), err
}

// finalWith returns the final pools, with others in the place of the named pools.
func (o *outlook) finalWith(ctx context.Context, names []string, others []workload.Pool) []workload.Pool {
	pools := slices.DeleteFunc(slices.Clone(o.final), func(final workload.Pool) bool {
		// While a pool is still there, or has a successor among the others, its final successor is not.
		isSuperseded := slices.ContainsFunc(others, func(other workload.Pool) bool {
			return final.Replaces != "" && (other.Name == final.Replaces || other.Replaces == final.Replaces)
		})
		return isSuperseded || slices.Contains(names, final.Name)
	})
	for _, other := range others {
		pools = append(pools, o.withMachine(ctx, other))
	}
	return pools
}
