package forecast

import (
	"context"
	"slices"

	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/plan"
)

// A sizedPool is a pool with its nodes in each zone, in all of them, and in the largest.
type sizedPool struct {
	*gke.Pool
	byZone             observe.Size
	nodes, largestZone int64
	known              bool
}

// sizes returns a pool, or all the pools of a cluster. What does not exist has none.
func (r *run) sizes(ctx context.Context, target gke.Name) (all []sizedPool) {
	var pools []*gke.Pool
	if r.isPool() {
		pools, _ = r.world.Pools(ctx, target.InCluster(), anyAge)
	} else if cluster, err := r.world.Cluster(ctx, target.InCluster(), anyAge); err == nil {
		pools = cluster.Pools
	}
	for _, pool := range pools {
		if target.PoolID() != "" && pool.Name != target.PoolID() {
			continue
		}
		sizes, _ := r.world.GroupSizes(ctx, slices.Concat(pool.Groups, pool.BlueGroups), anyAge) // A size that cannot be read stays unknown.
		sized := sizedPool{Pool: pool, byZone: observe.SizeOf(pool, sizes), known: len(pool.Groups) == 0}
		if sized.byZone != nil {
			sized.nodes, sized.largestZone, sized.known = sized.byZone.Total(), sized.byZone.LargestZone(), true
		}
		all = append(all, sized)
	}
	return all
}

// drainsGently reports whether the pool may have pods, and is set to respect their PodDisruptionBudgets when it is deleted.
func (p sizedPool) drainsGently() bool {
	doc, _ := p.Doc() // The engine has decoded it.
	return (p.nodes > 0 || !p.known) && doc.Flag("nodeDrainConfig.respectPdbDuringNodePoolDeletion")
}

// poolNamed returns one of the pools, or an empty one.
func poolNamed(pools []sizedPool, name string) sizedPool {
	if at := slices.IndexFunc(pools, func(p sizedPool) bool { return p.Name == name }); at >= 0 {
		return pools[at]
	}
	return sizedPool{}
}

// beyond counts the nodes that the pool has and the other lacks. It goes zone by zone,
// since a new node in one zone does not keep the pods of another running.
func (p sizedPool) beyond(other sizedPool) (nodes int64) {
	for zone, n := range p.byZone {
		nodes += max(n-other.byZone[zone], 0)
	}
	return nodes
}

// outside returns how many of the pool's zones the other lacks, and the nodes in them.
func (p sizedPool) outside(other sizedPool) (zones int, nodes int64) {
	kept := other.zones()
	for _, zone := range p.zones() {
		if !slices.Contains(kept, zone) {
			zones++
			nodes += p.byZone[zone]
		}
	}
	return zones, nodes
}

// zones returns the zones in which the pool has instance groups. They are known even if its size is not.
func (p sizedPool) zones() []string {
	if p.Pool == nil {
		return nil
	}
	var zones []string
	for _, group := range p.Groups {
		zones = appendNew(zones, group.Zone)
	}
	return zones
}

// A toll is what one call does to one pool.
type toll struct {
	// These are as in an Impact.
	rolled, removed, evicted, out, extra int64
	// lost counts the machines that are gone after the call, even if a successor has taken their place.
	lost int64
	// These say what the call does, whether or not the nodes can be counted.
	rolls, removes, evicts bool
}

// weigh adds what one call has done to nodes. before are the pools that it could reach.
func (r *run) weigh(ctx context.Context, sent *engine.Sent, before []sizedPool) {
	after := r.sizes(ctx, sent.Request.Target)
	var added, lost, out, extra int64
	for _, pool := range after {
		added += pool.beyond(poolNamed(before, pool.Name))
	}
	for _, pool := range before {
		left := poolNamed(after, pool.Name)
		t := r.tollOn(ctx, sent, pool, left)
		r.NodesRolled += t.rolled
		r.NodesRemoved += t.removed
		r.NodesEvicted += t.evicted
		lost, out, extra = lost+t.lost, out+t.out, extra+t.extra
		if !pool.known {
			r.Uncounted = r.Uncounted || t.rolls || t.removes || t.evicts
			r.uncounted.rolls = r.uncounted.rolls || t.rolls
			r.uncounted.removes = r.uncounted.removes || t.removes
			r.uncounted.evicts = r.uncounted.evicts || t.evicts
		}
		if !r.isPool() {
			r.noteSideEffect(pool, left, t)
		}
	}
	r.NodesOut = max(r.NodesOut, out)
	// GKE may start the new nodes of a call before the old ones have gone.
	r.PeakExtraNodes = max(r.PeakExtraNodes, r.nodesAdded+added+extra)
	r.nodesAdded += added - lost
}

// tollOn compares a pool with what a call has left of it.
func (r *run) tollOn(ctx context.Context, sent *engine.Sent, pool, left sizedPool) toll {
	t := toll{lost: pool.beyond(left)}
	changes := changesAt(sent.Plan, sent.Fields)
	switch {
	case sent.Purpose == gate.RemoveBootstrapPool:
		return t
	case sent.Request.Method == fields.RollbackNodePool && sent.Plan.Journal.Roll != nil:
		t.rolls, t.rolled, t.out = true, sent.Plan.Journal.Roll.NodesDone, sent.Nodes
		return t
	case sent.Purpose == gate.Replace && left.Pool == nil && pool.Name == sent.Plan.Pool.Name:
		return r.tollOfHandover(ctx, sent.Plan.Pool, pool)
	}

	droppedZones, _ := pool.outside(left)
	shrinks := slices.Contains(sent.Reasons, fields.ReasonResize)
	t.removes = droppedZones > 0 || shrinks
	t.removed, t.out = t.lost, t.lost

	// A call of a Cluster may reach only some of its pools.
	if sent.Touches == nil || sent.Touches[pool.Name] > 0 {
		r.addPace(&t, changes, pool)
	}
	return t
}

// addPace adds what some changes do to the nodes that stay in a pool.
func (r *run) addPace(t *toll, changes []manifest.Change, pool sizedPool) {
	doc, _ := pool.Doc() // The engine has decoded it.
	nodes := pool.nodes
	if !pool.known {
		nodes = gate.UnknownNodes
	}
	for _, c := range changes {
		pace := plan.PaceOf([]manifest.Change{c}, doc, nodes, pool.largestZone)
		switch {
		case c.Evicts():
			t.evicts, t.evicted = true, pool.nodes
		case !c.Rolls(), c.Row.Reason == fields.ReasonZones, nodes == 0:
		case pace.AtOnce == 0:
			r.Notes = appendNew(r.Notes, "GKE rebuilds no running node of a pool with short-lived upgrades. Only later nodes get the change.")
		default:
			t.rolls, t.rolled = true, pool.nodes
		}
		if pace.AtOnce != gate.UnknownNodes {
			t.out = max(t.out, min(pace.AtOnce, nodes))
		}
		if pool.known {
			t.extra = max(t.extra, pace.Extra)
		}
	}
}

// tollOfHandover is for the deletion of a pool that has been replaced. The nodes for which
// its successor has no counterpart are not rebuilt, but gone.
func (r *run) tollOfHandover(ctx context.Context, replaced *plan.Pool, old sizedPool) toll {
	name := replaced.BackingPools[len(replaced.BackingPools)-1]
	successor := poolNamed(r.sizes(ctx, r.world.name.Pool(name)), name)
	_, inDroppedZones := old.outside(successor)
	removed := max(inDroppedZones, old.nodes-successor.nodes)
	return toll{rolled: old.nodes - removed, removed: removed, out: old.nodes, lost: old.nodes, rolls: true}
}

// capacity is the engine's, and zero for a pool that is not there.
func (r *run) capacity(p *plan.Plan) *Capacity {
	switch {
	case !r.isPool():
		return nil
	case p.Pool == nil:
		return &Capacity{}
	case p.Pool.Capacity.CPU == nil:
		return nil
	}
	c := p.Pool.Capacity
	return &Capacity{Nodes: *c.Nodes, CPUs: c.CPU.Value(), MemoryBytes: c.Memory.Value()}
}
