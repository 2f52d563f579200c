package gc

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
)

// A census is what every NodePool points at, straight from the API server.
type census struct {
	byPool map[string][]pointer
	// missing names a kind that could not be listed for want of its CRD.
	missing string
}

func (o *objects) census(ctx context.Context) (census, error) {
	c := census{byPool: map[string][]pointer{}}
	for _, s := range o.scopes() {
		for more, page := true, ""; more; more = page != "" {
			var err error
			page, err = o.list(ctx, o.uncached, s, c.add, client.Limit(pageSize), client.Continue(page))
			if isMissingKind(err) {
				c.missing = s.kind.GroupKind().String()
			} else if err != nil {
				return census{}, err
			}
		}
	}
	return c, nil
}

func (c census) add(mg shared.NodePool) {
	for _, p := range pointersOf(mg) {
		c.byPool[p.pool.Pool] = append(c.byPool[p.pool.Pool], p)
	}
}

// claimant returns an object that may point at e's pool, and a certain one if
// there is any.
func (c census) claimant(e entry) (best pointer, found bool) {
	for _, p := range slices.Concat(c.byPool[e.pool.Pool], c.byPool[e.externalName]) {
		switch {
		case !mayBeSameCluster(p.pool.ClusterName, e.pool.ClusterName):
		case p.certain(e):
			return p, true
		case !found:
			best, found = p, true
		}
	}
	return best, found
}
