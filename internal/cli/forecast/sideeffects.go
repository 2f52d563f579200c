package forecast

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A sideEffect is what the calls of a Cluster do to one of its pools.
type sideEffect struct {
	// cause is the Cluster.
	cause                     key
	rebuilt, rezoned, deleted bool
}

// noteSideEffect records what a call of a Cluster has done to a pool.
func (r *run) noteSideEffect(pool, left sizedPool, t toll) {
	dropped, _ := pool.outside(left)
	added, _ := left.outside(pool)
	effect := r.world.sideEffects[pool.Name]
	effect.deleted = effect.deleted || r.world.gone
	effect.rebuilt = effect.rebuilt || t.rolls || t.evicts
	effect.rezoned = effect.rezoned || (left.Pool != nil && dropped+added > 0)
	if effect.deleted || effect.rebuilt || effect.rezoned {
		effect.cause = r.key()
		r.world.sideEffects[pool.Name] = effect
	}
}

// sideEffect returns what a Cluster has done to the run's pool.
func (r *run) sideEffect() (effect sideEffect, found bool) {
	if r.original.Pool == nil {
		return sideEffect{}, false
	}
	effect, found = r.world.sideEffects[r.original.Pool.Name]
	return effect, found
}

// explainSideEffects tells a pool what its Cluster does to it, and a Cluster which pools it reaches.
// The nodes are counted once, with the Cluster, which also reaches pools that have no object.
func (r *run) explainSideEffects() {
	if !r.isPool() {
		reached := maps.Clone(r.world.sideEffects)
		maps.DeleteFunc(reached, func(_ string, effect sideEffect) bool { return effect.cause != r.key() })
		what := "Its calls reach the nodes of these pools: "
		if r.world.gone {
			what = "These pools go with it: "
		}
		if len(reached) > 0 {
			r.Notes = append(r.Notes, what+strings.Join(slices.Sorted(maps.Keys(reached)), ", "))
		}
		return
	}
	effect, found := r.sideEffect()
	if !found {
		return
	}
	r.MovedByCluster = true
	if r.Action == None {
		r.Action = Update
	}
	if effect.rebuilt {
		r.Notes = append(r.Notes, fmt.Sprintf("The edit of %s rebuilds this pool's nodes, which are counted there.", effect.cause))
	}
	if effect.rezoned {
		note := fmt.Sprintf("GKE moves this pool to the new zones of %s. The nodes that it loses are counted there.", effect.cause)
		if len(r.Fields) > 0 {
			note += " The fields' values before the arrows are those after that move."
		}
		r.Notes = append(r.Notes, note)
	}
}

// goWithCluster concludes the run of a pool whose cluster has been deleted. No policy or
// protection of the pool's own keeps it then.
func (r *run) goWithCluster(cause key) {
	r.Action, r.MovedByCluster, r.Adopts = Delete, true, false
	r.Fields, r.After = nil, &Capacity{}
	r.Notes = append(r.Notes, fmt.Sprintf("The pool goes with %s, where its nodes are counted.", cause))
	if !r.object.Deleting {
		r.Notes = append(r.Notes, "The object stays, and waits for a new cluster of that name.")
	}
}
