package client

import (
	"context"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// Pools returns a cluster's pools from a list no older than maxAge. Neither a
// pool's absence from it nor a NotFound proves anything unless maxAge is Fresh.
func (c *Client) Pools(ctx context.Context, name gke.ClusterName, maxAge time.Duration) ([]*gke.Pool, error) {
	if err := name.Validate(); err != nil {
		return nil, err
	}
	result := c.poolLists.read(ctx, name, maxAge, c.clusterChanges.get(name))
	return result.value, result.err
}

func (c *Client) listPools(ctx context.Context, name gke.ClusterName, previous []*gke.Pool) ([]*gke.Pool, error) {
	call := c.containerCall("nodePools.list", name, name.String()+"/nodePools")
	for _, pool := range previous {
		call.expectedSize += len(pool.JSON) + len(",")
	}
	pools, err := send(ctx, c, call, func(body []byte) ([]*gke.Pool, error) {
		if gke.SamePools(body, previous) {
			return previous, nil
		}
		list, err := decodeList(body)
		if err != nil {
			return nil, err
		}
		return gke.DecodePools(list.NodePools, previous)
	})
	for _, pool := range pools {
		c.recordGroups(name.Pool(pool.Name), pool.Groups)
	}
	return pools, err
}

// Pool reads one pool afresh, and corrects the shared list with the answer.
func (c *Client) Pool(ctx context.Context, name gke.PoolName) (*gke.Pool, error) {
	if err := name.Validate(); err != nil {
		return nil, err
	}
	cluster := name.ClusterName
	began := c.sequence.next()
	pool, err := runUnshared(ctx, c.limiter, cluster.String(), func() (*gke.Pool, error) { return c.getPool(ctx, name) })
	if err != nil && gke.KindOf(err) != gke.NotFound {
		return nil, err
	}

	// From here on the answer is certain, and pool is nil if the pool does not exist.
	if pool != nil {
		c.recordGroups(name, pool.Groups)
	}
	listFoundNoCluster := gke.KindOf(c.poolLists.peek(cluster).err) == gke.NotFound
	if listFoundNoCluster && !gke.IsClusterMissing(err) {
		// The cluster has been created since the last list.
		c.recordChange(cluster)
	}
	c.poolLists.correct(cluster, name.Pool, correction[[]*gke.Pool]{
		began: began,
		apply: func(pools []*gke.Pool) []*gke.Pool { return withPool(pools, name.Pool, pool) },
	})
	return pool, err
}

func (c *Client) getPool(ctx context.Context, name gke.PoolName) (*gke.Pool, error) {
	call := c.containerCall("nodePools.get", name.ClusterName, name.String())
	return send(ctx, c, call, decodeNamed(name.Pool, gke.DecodePool, func(pool *gke.Pool) string { return pool.Name }))
}

// withPool returns a copy of pools in which the named pool is replaced or added. If pool
// is nil, the named pool is left out.
func withPool(pools []*gke.Pool, name string, pool *gke.Pool) []*gke.Pool {
	hasName := func(listed *gke.Pool) bool { return listed.Name == name }
	pools = slices.Clone(pools)
	if pool == nil {
		return slices.DeleteFunc(pools, hasName)
	}
	index := slices.IndexFunc(pools, hasName)
	if index < 0 {
		return append(pools, pool)
	}
	pools[index] = pool
	return pools
}
