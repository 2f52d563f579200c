package plan

import (
	"encoding/json"
	"math"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
)

// maxLackingText bounds the list of keys in a message, as a pool may have very many.
const maxLackingText = 1000

// rebuildAdopted returns the request that creates an adopted pool again, after it has vanished. Its
// spec may name only a few fields, so the pool is built as it last was, with the spec's changes.
func (in *Input) rebuildAdopted() (gke.Request, Finding) {
	var was fields.Doc
	if json.Unmarshal([]byte(in.Status.LastObserved), &was) != nil {
		return gke.Request{}, unbuildable("node pool")
	}
	comparison := manifest.Compare(in.Table, in.Spec, in.ManagedFields, was, false)
	pool, _ := rebuilt(comparison, changesOf(comparison))
	// Nodes without their startup script might run, and do the wrong thing. GKE cannot add metadata to a pool later.
	if lacking := manifest.Masked(in.Table, pool); len(lacking) > 0 {
		return gke.Request{}, Stall(NotFound, "the adopted node pool has vanished, and the values of %s were not kept, as they may be secret; "+
			"set them in spec.forProvider, or to build the pool from its spec alone, set the annotation %s to %s",
			manifest.Clip(strings.Join(lacking, ", "), maxLackingText), shared.AnnotationOrigin, shared.OriginCreated)
	}
	// A pod range that was created with the old pool has gone with it, so the spec's own settings apply again.
	if spec := in.Spec.AtCreation(); spec.Flag(rowCreatePodRange.Path) {
		for _, row := range []*fields.Field{rowCreatePodRange, rowPodRange, rowPodCIDR} {
			pool.Delete(row.APIPath)
			if value := spec.Get(row.Path); value != nil {
				pool.Set(row.APIPath, value)
			}
		}
	}
	if found := comparison.Incompatibilities(pool); len(found) > 0 {
		return gke.Request{}, Stall(InvalidSpec, "invalid spec: %s", found[0])
	}
	return in.createPool(in.externalName(), pool, in.sizeToRebuild(was, pool)), Finding{}
}

// sizeToRebuild returns the nodes in each zone with which a pool is built again. was is the pool that has vanished.
func (in *Input) sizeToRebuild(was, pool fields.Doc) float64 {
	zones := max(len(was.Items(rowNodeLocations.APIPath)), 1)
	nodes := int64(was.Number(rowInitialNodeCount.APIPath)) * int64(zones)
	enforcesCount := in.Spec.For[rowNodeCount.Path] != nil && !in.Spec.For.Flag(rowIgnoreNodeCount.Path)
	switch most := ceiling(pool); {
	case sizedByKind(pool):
	case autoscaled(pool) && most > 0:
		nodes = min(nodes, most)
	case enforcesCount:
		return in.Spec.For.Number(rowNodeCount.Path)
	}
	return sizeToTakeOver(nodes, pool)
}

// lastObserved returns the serving pool as rebuildAdopted needs it, with its size for each zone in initialNodeCount.
func (p poolPlan) lastObserved() string {
	earlier := p.in.Status.LastObserved
	if earlier != "" && p.in.isBeingDeleted(p.serving) {
		// GKE drains a pool before it deletes it, and the pool must not come back empty.
		return earlier
	}
	pool := p.Live.Clone()
	for _, path := range apiSetByGKE {
		pool.Delete(path)
	}
	manifest.MaskSecrets(p.in.Table, pool, p.in.Spec)
	var was fields.Doc
	if p.size != nil {
		pool[rowInitialNodeCount.APIPath] = share(p.size.Total(), pool)
	} else if json.Unmarshal([]byte(earlier), &was) == nil {
		pool[rowInitialNodeCount.APIPath] = was[rowInitialNodeCount.APIPath]
	}
	text, _ := json.Marshal(pool) // It came from JSON.
	return string(text)
}

// share is how many nodes each zone of a pool needs for it to have so many.
func share(nodes int64, pool fields.Doc) float64 {
	return math.Ceil(float64(nodes) / float64(max(len(pool.Items(rowNodeLocations.APIPath)), 1)))
}

// rebuilt returns a pool with the changes made, in a form that GKE will create. dropped
// are the paths of the old pool's settings that the new pool cannot have.
func rebuilt(c *manifest.Comparison, changes Changes) (pool fields.Doc, dropped []string) {
	pool = c.Rebuilt(changes.plain())
	for _, path := range apiSetByGKE {
		pool.Delete(path)
	}
	dropped = newPool{pool: pool, old: c.Live, spec: c.Spec, changed: changes.paths()}.inherit()
	for _, label := range []string{shared.LabelOwner, shared.LabelBootstrap, shared.LabelLineage, shared.LabelGeneration, shared.LabelSpecHash} {
		delete(pool.Object(rowResourceLabels.APIPath), label)
	}
	return pool, dropped
}
