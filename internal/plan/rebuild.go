package plan

import (
	"encoding/json"
	"math"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
)

// create builds a pool from its spec or, if it was adopted, as it last was.
func (in PoolInput) create(fromSpec fields.Doc) (gke.Request, Finding) {
	if !in.Adopted {
		return createPool(in.Name, fromSpec, startingSize(in.Spec, in.ClusterZones)), Finding{}
	}
	var was fields.Doc
	if json.Unmarshal([]byte(in.LastObserved), &was) != nil {
		return gke.Request{}, unbuildable("node pool")
	}
	nodes := int64(was.Number(rowInitialNodeCount.APIPath)) * int64(max(len(was.Items(rowNodeLocations.APIPath)), 1))
	c := manifest.Compare(fields.NodePool(), in.Spec, in.ManagedFields, was, false)
	pool, _ := rebuilt(c, changesOf(c))
	// The old pool's own range went with it. A fixed one is free again, so it needs no check.
	if spec := in.Spec.AtCreation(); spec.Flag(rowCreatePodRange.Path) {
		for _, row := range []*fields.Field{rowCreatePodRange, rowPodRange, rowPodCIDR} {
			if pool.Delete(row.APIPath); spec.Get(row.Path) != nil {
				pool.Set(row.APIPath, spec.Get(row.Path))
			}
		}
	}
	if found := c.Incompatibilities(pool); len(found) > 0 {
		return gke.Request{}, Stall(InvalidSpec, "invalid spec: %s", found[0])
	}
	switch most := ceiling(pool); {
	case sizedByKind(pool):
	case autoscaled(pool) && most > 0:
		nodes = min(nodes, most)
	case in.Spec.For[rowNodeCount.Path] != nil && !in.Spec.For.Flag(rowIgnoreNodeCount.Path):
		return createPool(in.Name, pool, in.Spec.For.Number(rowNodeCount.Path)), Finding{}
	}
	return createPool(in.Name, pool, sizeToSucceed(nodes, pool)), Finding{}
}

// snapshot returns the serving member as create reads it. A pool that is being
// deleted is drained first, so the snapshot from before that stays.
func (p poolPlan) snapshot() string {
	if p.in.LastObserved != "" && p.in.leaving(p.serving) {
		return p.in.LastObserved
	}
	pool := p.Live.Clone()
	for _, path := range apiSetByGKE {
		pool.Delete(path)
	}
	var was fields.Doc
	if p.size != nil {
		pool[rowInitialNodeCount.APIPath] = share(p.size.total(), pool)
	} else if json.Unmarshal([]byte(p.in.LastObserved), &was) == nil {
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
	dropped = heir{pool: pool, old: c.Live, spec: c.Spec, changed: changes.paths()}.inherit()
	for _, label := range []string{shared.LabelOwner, shared.LabelBootstrap, shared.LabelLineage, shared.LabelGeneration, shared.LabelSpecHash} {
		delete(pool.Object(rowResourceLabels.APIPath), label)
	}
	return pool, dropped
}
