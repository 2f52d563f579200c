package forecast

import (
	"context"
	"slices"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/plan"
)

// A sizedPool is a pool with its size at one moment. The zero value stands for a pool that does not exist.
type sizedPool struct {
	*gke.Pool
	// sizeKnown is false if the size could not be read. The counts below are then zero.
	sizeKnown          bool
	nodesByZone        observe.Size
	nodes              int64
	nodesInLargestZone int64
}

// sizedPools returns the pools that a call to a target can reach, as the overlay has them now:
// one pool, or all the pools of a cluster. A target that does not exist has none.
func (r *dryRun) sizedPools(ctx context.Context, target gke.Name) []sizedPool {
	// Each kind uses the read that its passes have made already, so GKE gets no further request.
	var pools []*gke.Pool
	if r.isPool() {
		pools, _ = r.overlay.Pools(ctx, target.InCluster(), anyAge)
	} else if cluster, err := r.overlay.Cluster(ctx, target.InCluster(), anyAge); err == nil {
		pools = cluster.Pools
	}

	targetsCluster := target.PoolID() == ""
	var sized []sizedPool
	for _, pool := range pools {
		if targetsCluster || pool.Name == target.PoolID() {
			sized = append(sized, r.withSize(ctx, pool))
		}
	}
	return sized
}

func (r *dryRun) withSize(ctx context.Context, pool *gke.Pool) sizedPool {
	groupSizes, _ := r.overlay.GroupSizes(ctx, slices.Concat(pool.Groups, pool.BlueGroups), anyAge) // After an error, the size is unknown.
	size := observe.SizeOf(pool, groupSizes)
	if size == nil {
		// A pool without instance groups is known to have no nodes.
		return sizedPool{Pool: pool, sizeKnown: len(pool.Groups) == 0}
	}
	return sizedPool{Pool: pool, sizeKnown: true, nodesByZone: size, nodes: size.Total(), nodesInLargestZone: size.LargestZone()}
}

// findSizedPool returns the pool with a name, or the zero value.
func findSizedPool(pools []sizedPool, name string) sizedPool {
	for _, pool := range pools {
		if pool.Name == name {
			return pool
		}
	}
	return sizedPool{}
}

func (p sizedPool) exists() bool { return p.Pool != nil }

// respectsPDBsOnDeletion reports whether the pool may have pods, and is set to respect their
// PodDisruptionBudgets when it is deleted.
func (p sizedPool) respectsPDBsOnDeletion() bool {
	doc, _ := p.Doc() // The engine has decoded the same pool without an error.
	mayHaveNodes := p.nodes > 0 || !p.sizeKnown
	return mayHaveNodes && doc.Flag("nodeDrainConfig.respectPdbDuringNodePoolDeletion")
}

// nodesMissingFrom counts the nodes that this pool has and the other pool lacks. It goes zone
// by zone, because a new node in one zone does not keep the pods of another zone running.
func (p sizedPool) nodesMissingFrom(other sizedPool) int64 {
	var missing int64
	for zone, nodes := range p.nodesByZone {
		missing += max(nodes-other.nodesByZone[zone], 0)
	}
	return missing
}

// zonesMissingFrom returns the zones that this pool has and the other pool lacks.
func (p sizedPool) zonesMissingFrom(other sizedPool) []string {
	otherZones := other.zones()
	return slices.DeleteFunc(p.zones(), func(zone string) bool { return slices.Contains(otherZones, zone) })
}

// nodesIn counts the pool's nodes in some zones.
func (p sizedPool) nodesIn(zones []string) int64 {
	var nodes int64
	for _, zone := range zones {
		nodes += p.nodesByZone[zone]
	}
	return nodes
}

// zones returns the zones in which the pool has instance groups. They are known even if its size is not.
func (p sizedPool) zones() []string {
	if !p.exists() {
		return nil
	}
	var zones []string
	for _, group := range p.Groups {
		zones = appendUnique(zones, group.Zone)
	}
	return zones
}

// capacityIn returns the capacity that a plan has worked out for a NodePool. It is zero for
// a pool that does not exist, and nil for a Cluster or if the capacity is unknown.
func (r *dryRun) capacityIn(p *plan.Plan) *Capacity {
	switch {
	case !r.isPool():
		return nil
	case p.Pool == nil:
		return &Capacity{}
	case p.Pool.Capacity.CPU == nil:
		return nil
	}
	capacity := p.Pool.Capacity
	return &Capacity{Nodes: *capacity.Nodes, CPUs: capacity.CPU.Value(), MemoryBytes: capacity.Memory.Value()}
}
