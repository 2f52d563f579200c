package forecast

import (
	"fmt"
	"slices"
	"strings"
)

// A sideEffect is what the calls of a Cluster do to one of its pools. The nodes are counted once,
// with the Cluster, because a Cluster also reaches pools that have no NodePool. The NodePool gets a note.
type sideEffect struct {
	// cause is the Cluster.
	cause                          objectKey
	rebuilt, zonesChanged, deleted bool
}

// recordSideEffect is called in a Cluster's dry run, with one of its pools before and after a call.
func (r *dryRun) recordSideEffect(before, after sizedPool, effects nodeEffects) {
	effect := r.overlay.sideEffects[before.Name]
	if r.overlay.clusterDeleted {
		effect.deleted = true
	}
	if effects.rolls || effects.evicts {
		effect.rebuilt = true
	}
	zonesDiffer := len(before.zonesMissingFrom(after)) > 0 || len(after.zonesMissingFrom(before)) > 0
	if after.exists() && zonesDiffer {
		effect.zonesChanged = true
	}
	if effect.deleted || effect.rebuilt || effect.zonesChanged {
		effect.cause = r.key()
		r.overlay.sideEffects[before.Name] = effect
	}
}

// sideEffectOnPool returns what a Cluster has done to the pool of this dry run.
func (r *dryRun) sideEffectOnPool() (effect sideEffect, found bool) {
	if r.livePlan.Pool == nil {
		return sideEffect{}, false
	}
	effect, found = r.overlay.sideEffects[r.livePlan.Pool.Name]
	return effect, found
}

// explainSideEffects tells a pool what its Cluster does to it, and a Cluster which pools it reaches.
func (r *dryRun) explainSideEffects() {
	if r.isPool() {
		r.explainSideEffectOnPool()
	} else {
		r.listAffectedPools()
	}
}

func (r *dryRun) listAffectedPools() {
	var pools []string
	for pool, effect := range r.overlay.sideEffects {
		if effect.cause == r.key() {
			pools = append(pools, pool)
		}
	}
	if len(pools) == 0 {
		return
	}
	slices.Sort(pools)
	opening := "Its calls reach the nodes of these pools: "
	if r.overlay.clusterDeleted {
		opening = "These pools go with it: "
	}
	r.result.Notes = append(r.result.Notes, opening+strings.Join(pools, ", "))
}

func (r *dryRun) explainSideEffectOnPool() {
	effect, found := r.sideEffectOnPool()
	if !found {
		return
	}
	result := r.result
	result.MovedByCluster = true
	if result.Action == None {
		result.Action = Update
	}
	if effect.rebuilt {
		result.Notes = append(result.Notes, fmt.Sprintf("The edit of %s rebuilds this pool's nodes, which are counted there.", effect.cause))
	}
	if effect.zonesChanged {
		note := fmt.Sprintf("GKE moves this pool to the new zones of %s. The nodes that it loses are counted there.", effect.cause)
		if len(result.Fields) > 0 {
			note += " The fields' values before the arrows are those after that move."
		}
		result.Notes = append(result.Notes, note)
	}
}

// concludeDeletedWithCluster is for a pool whose cluster is deleted. GKE then deletes the pool too,
// whatever the NodePool's own policies and protection say.
func (r *dryRun) concludeDeletedWithCluster(cluster objectKey) {
	result := r.result
	result.Action = Delete
	result.MovedByCluster = true
	result.Adopts = false
	result.Fields = nil
	result.After = &Capacity{}
	result.Notes = append(result.Notes, fmt.Sprintf("The pool goes with %s, where its nodes are counted.", cluster))
	if !r.state.Deleting {
		result.Notes = append(result.Notes, "The object stays, and waits for a new cluster of that name.")
	}
}
