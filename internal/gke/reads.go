package gke

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Pools returns a cluster's pools from a list no older than maxAge. Neither a
// pool's absence from it nor a NotFound proves anything unless maxAge is Fresh.
func (c *Client) Pools(ctx context.Context, name ClusterName, maxAge time.Duration) ([]*Pool, error) {
	if err := name.Validate(); err != nil {
		return nil, err
	}
	o := c.pools.read(ctx, name, maxAge, c.clusterChanges.get(name))
	return o.value, o.err
}

func (c *Client) listPools(ctx context.Context, name ClusterName, previous []*Pool) ([]*Pool, error) {
	type list struct {
		NodePools    []json.RawMessage `json:"nodePools"`
		MissingZones []string          `json:"missingZones"`
	}
	var pools []*Pool
	_, _, err := call[list]{
		method: "nodePools.list", quota: c.reading(name),
		do: func(ctx context.Context) error {
			return ignore(c.container.Clusters.NodePools.List(name.String()).Context(ctx).Do())
		},
		check: func(l *list) (err error) {
			pools, err = decodePools(l.NodePools, previous)
			return firstError(complete(l.MissingZones), err)
		},
	}.send(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, p := range pools {
		c.noteGroups(name.Pool(p.Name), p.Groups)
	}
	return pools, nil
}

// complete refuses a list with holes, in which something could pass for gone.
func complete(missingZones []string) error {
	if len(missingZones) == 0 {
		return nil
	}
	return unavailable(stable("GKE's list is incomplete: it could not reach " + strings.Join(slices.Sorted(slices.Values(missingZones)), ", ")))
}

// Pool reads one pool afresh, and corrects the shared list with the answer.
func (c *Client) Pool(ctx context.Context, name PoolName) (*Pool, error) {
	if err := name.Validate(); err != nil {
		return nil, err
	}
	order := c.order.next()
	pool, err := readAlone(ctx, c.lobby, name.ClusterName.String(), func(ctx context.Context) (*Pool, error) {
		return c.getPool(ctx, name)
	})
	if err != nil && KindOf(err) != NotFound {
		return nil, err
	}
	if pool != nil {
		c.noteGroups(name, pool.Groups)
	}
	if !IsClusterMissing(err) && KindOf(c.pools.peek(name.ClusterName).err) == NotFound {
		c.changed(name.ClusterName.Pool(""))
	}
	c.pools.patch(name.ClusterName, name.Pool, patch[[]*Pool]{order: order, apply: func(pools []*Pool) []*Pool {
		return withPool(pools, name.Pool, pool)
	}})
	return pool, err
}

func (c *Client) getPool(ctx context.Context, name PoolName) (*Pool, error) {
	p, raw, err := call[poolJSON]{
		method: "nodePools.get", quota: c.reading(name.ClusterName),
		do: func(ctx context.Context) error {
			return ignore(c.container.Clusters.NodePools.Get(name.String()).Context(ctx).Do())
		},
		check: func(p *poolJSON) error { return named(p.Name, name.Pool) },
	}.send(ctx, c)
	if err != nil {
		return nil, err
	}
	return p.pool(bytes.Clone(bytes.TrimSpace(raw))), nil
}

// withPool returns a list in which the named pool is p, or is gone if p is nil.
func withPool(pools []*Pool, name string, p *Pool) []*Pool {
	i := slices.IndexFunc(pools, func(p *Pool) bool { return p.Name == name })
	switch {
	case i < 0 && p == nil:
		return pools
	case i < 0:
		return slices.Concat(pools, []*Pool{p})
	case p == nil:
		return slices.Concat(pools[:i], pools[i+1:])
	}
	return slices.Concat(pools[:i], []*Pool{p}, pools[i+1:])
}

// Cluster returns a cluster from a read no older than maxAge. A NotFound
// proves nothing unless maxAge is Fresh.
func (c *Client) Cluster(ctx context.Context, name ClusterName, maxAge time.Duration) (*Cluster, error) {
	if err := name.Validate(); err != nil {
		return nil, err
	}
	o := c.clusters.read(ctx, name, maxAge, c.clusterChanges.get(name))
	return o.value, o.err
}

func (c *Client) getCluster(ctx context.Context, name ClusterName, previous *Cluster) (*Cluster, error) {
	type clusterJSON struct {
		resourceJSON

		Autopilot struct {
			Enabled bool `json:"enabled"`
		} `json:"autopilot"`
		NodePools []json.RawMessage `json:"nodePools"`
	}
	var pools []*Pool
	if previous != nil {
		pools = previous.Pools
	}
	r, raw, err := call[clusterJSON]{
		method: "clusters.get", quota: c.reading(name),
		do: func(ctx context.Context) error {
			return ignore(c.container.Clusters.Get(name.String()).Context(ctx).Do())
		},
		check: func(r *clusterJSON) (err error) {
			pools, err = decodePools(r.NodePools, pools)
			return firstError(named(r.Name, name.Cluster), err)
		},
	}.send(ctx, c)
	if err != nil {
		return nil, err
	}
	return &Cluster{
		Name: r.Name, Status: r.Status, Etag: r.Etag, Problem: problem(r.StatusMessage, r.Conditions),
		Autopilot: r.Autopilot.Enabled, Pools: pools, JSON: bytes.Clone(raw),
	}, nil
}
