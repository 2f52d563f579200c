package orphans

import (
	"context"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/objectindex"
)

// A poolReference is a pool that an object means, or may mean.
type poolReference struct {
	from objectindex.Ref
	// pool is empty in the parts that are not known yet.
	pool   gke.PoolName
	pinned bool
}

func (p poolReference) certain(e entry) bool { return p.pinned && e.answersTo(p.pool) }

func (p poolReference) mayMean(e entry) bool {
	return p.pool.MayBe(e.pool.ClusterName) && (p.pool.Pool == e.pool.Pool || p.pool.Pool == e.externalName)
}

// referencesOf errs on the side of too many: missing one could delete a pool
// whose object was just applied, is paused, or still waits for a reference.
func referencesOf(mg shared.Managed) []poolReference {
	var refs []poolReference
	pinned := objectindex.PinnedPools(mg)
	for _, pool := range pinned {
		refs = append(refs, poolReference{from: objectindex.RefOf(mg), pool: pool, pinned: true})
	}
	// A pin can have been copied from another object along with its manifest.
	naming := object.NamingOf(mg)
	partial := naming.Partial()
	named := partial.InCluster().Pool(partial.PoolID())
	if len(pinned) > 0 && named.Pool == pinned[0].Pool && named.MayBe(pinned[0].ClusterName) {
		return refs
	}
	if naming.HasClusterReference {
		// The reference may yet resolve to another cluster.
		named.ClusterName = gke.ClusterName{}
	}
	return append(refs, poolReference{from: objectindex.RefOf(mg), pool: named})
}

// references are what every NodePool points at, straight from the API server.
type references struct {
	byPool map[string][]poolReference
	// missing names a kind that could not be listed for want of its CRD.
	missing string
}

func listReferences(ctx context.Context, index *objectindex.Index) (r references, err error) {
	r.byPool = map[string][]poolReference{}
	r.missing, err = index.ListUncached(ctx, r.add)
	return r, err
}

func (r references) add(mg shared.Managed) {
	for _, p := range referencesOf(mg) {
		r.byPool[p.pool.Pool] = append(r.byPool[p.pool.Pool], p)
	}
}

// claimant returns an object that may point at e's pool, and a certain one if
// there is any.
func (r references) claimant(e entry) (best poolReference, found bool) {
	for _, p := range slices.Concat(r.byPool[e.pool.Pool], r.byPool[e.externalName]) {
		switch {
		case !p.pool.MayBe(e.pool.ClusterName):
		case p.certain(e):
			return p, true
		case !found:
			best, found = p, true
		}
	}
	return best, found
}
