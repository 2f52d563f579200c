package client

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// Pools returns a cluster's pools from a list no older than maxAge. Neither a
// pool's absence from it nor a NotFound proves anything unless maxAge is Fresh.
func (c *Client) Pools(ctx context.Context, name gke.ClusterName, maxAge time.Duration) ([]*gke.Pool, error) {
	if err := name.Validate(); err != nil {
		return nil, err
	}
	o := c.pools.read(ctx, name, maxAge, c.clusterChanges.get(name))
	return o.value, o.err
}

func (c *Client) listPools(ctx context.Context, name gke.ClusterName, previous []*gke.Pool) ([]*gke.Pool, error) {
	k := c.containerCall("nodePools.list", name, name.String()+"/nodePools")
	pools, err := sendBorrowing(ctx, c, k, func(body []byte) ([]*gke.Pool, error) {
		if gke.SamePools(body, previous) {
			return previous, nil
		}
		l, err := decodeList(body)
		if err != nil {
			return nil, err
		}
		return gke.DecodePools(l.NodePools, previous)
	})
	for _, p := range pools {
		c.noteGroups(name.Pool(p.Name), p.Groups)
	}
	return pools, err
}

type listJSON struct {
	NodePools    []json.RawMessage `json:"nodePools"`
	Operations   []json.RawMessage `json:"operations"`
	MissingZones []string          `json:"missingZones"`
}

// decodeList refuses a list with holes, in which something could pass for gone.
func decodeList(body []byte) (listJSON, error) {
	l, err := decodeObject[listJSON](body)
	if err == nil && len(l.MissingZones) > 0 {
		slices.Sort(l.MissingZones)
		err = gke.Unavailablef("GKE's list is incomplete: it could not reach %s", gke.StableText(strings.Join(l.MissingZones, ", ")))
	}
	return l, err
}

// Pool reads one pool afresh, and corrects the shared list with the answer.
func (c *Client) Pool(ctx context.Context, name gke.PoolName) (*gke.Pool, error) {
	if err := name.Validate(); err != nil {
		return nil, err
	}
	order := c.order.next()
	pool, err := alone(ctx, c.limiter, name.ClusterName.String(), func() (*gke.Pool, error) {
		k := c.containerCall("nodePools.get", name.ClusterName, name.String())
		return sendFor(ctx, c, k, name.Pool, gke.DecodePool, func(p *gke.Pool) string { return p.Name })
	})
	if err != nil && gke.KindOf(err) != gke.NotFound {
		return nil, err
	}
	if pool != nil {
		c.noteGroups(name, pool.Groups)
	}
	if !gke.IsClusterMissing(err) && gke.KindOf(c.pools.peek(name.ClusterName).err) == gke.NotFound {
		c.changed(name.ClusterName)
	}
	c.pools.patch(name.ClusterName, name.Pool, patch[[]*gke.Pool]{order: order, apply: func(pools []*gke.Pool) []*gke.Pool {
		return withPool(pools, name.Pool, pool)
	}})
	return pool, err
}

// withPool returns a list in which the named pool is p, or is gone if p is nil.
func withPool(pools []*gke.Pool, name string, p *gke.Pool) []*gke.Pool {
	i := slices.IndexFunc(pools, func(p *gke.Pool) bool { return p.Name == name })
	if i < 0 {
		i = len(pools)
	}
	list := slices.Concat(pools[:i], []*gke.Pool{p}, pools[min(i+1, len(pools)):])
	return slices.DeleteFunc(list, func(p *gke.Pool) bool { return p == nil })
}

// Cluster returns a cluster from a read no older than maxAge. A NotFound
// proves nothing unless maxAge is Fresh.
func (c *Client) Cluster(ctx context.Context, name gke.ClusterName, maxAge time.Duration) (*gke.Cluster, error) {
	if err := name.Validate(); err != nil {
		return nil, err
	}
	o := c.clusters.read(ctx, name, maxAge, c.clusterChanges.get(name))
	return o.value, o.err
}

func (c *Client) getCluster(ctx context.Context, name gke.ClusterName, previous *gke.Cluster) (*gke.Cluster, error) {
	pools := c.pools.peek(name).value
	if pools == nil && previous != nil {
		pools = previous.Pools
	}
	decode := func(body []byte) (*gke.Cluster, error) { return gke.DecodeClusterReusing(body, pools) }
	k := c.containerCall("clusters.get", name, name.String())
	cluster, err := sendFor(ctx, c, k, name.Cluster, decode, func(got *gke.Cluster) string { return got.Name })
	if err == nil {
		c.noteControlPlane(name, cluster)
	}
	return cluster, err
}
