package gke

import (
	"cmp"
	"context"
	"reflect"
	"strings"

	"google.golang.org/api/container/v1"
	"google.golang.org/api/googleapi"

	"github.com/providergke/provider-gke/config/fields"
)

// A Request is one mutating call.
type Request struct {
	Method fields.Method
	// Target's Pool is empty for a method of the cluster.
	Target PoolName
	// Body goes on the wire as it is, with its explicit zeros and any field
	// that Google's library does not know.
	Body fields.Doc
}

// Admit returns the error with which Write would at present refuse any write
// to the cluster without sending it, or nil. It uses nothing up.
func (c *Client) Admit(cluster ClusterName) error {
	if err := cluster.Validate(); err != nil {
		return err
	}
	q := c.writing(cluster)
	if e := cmp.Or(c.throttled(q), c.busy.get(wholeCluster(cluster)).refusal(), c.config.Shared.limit(q.project, false)); e != nil {
		return e
	}
	if c.lobby.writing.stuck(cluster.String()) {
		return c.lobby.pending()
	}
	return nil
}

// AdmitTarget is Admit that also counts a refusal of this target alone. Its
// Pool is empty for a method of the cluster.
func (c *Client) AdmitTarget(target PoolName) error {
	if e := c.busy.get(target).refusal(); e != nil {
		return e
	}
	return c.Admit(target.ClusterName)
}

// Write starts an operation and does not wait for it. It never repeats a
// request that may have taken effect: after Unavailable, read before retrying.
func (c *Client) Write(ctx context.Context, r Request) (*Operation, error) {
	do, err := c.prepare(r)
	if err != nil {
		return nil, err
	}
	if err := c.AdmitTarget(r.Target); err != nil {
		return nil, err
	}
	scope := r.Target.ClusterName.String()
	if !c.lobby.seatWriter(ctx, scope) {
		return nil, c.lobby.pending()
	}
	defer c.lobby.writing.leave(scope)

	q, order := c.writing(r.Target.ClusterName), c.order.next()
	if e := c.takeTurn(r.Target, q); e != nil {
		return nil, e
	}
	o, _, err := call[operationJSON]{method: string(r.Method), quota: q, do: do, check: hasName}.send(ctx, c)
	e := AsError(err)
	if e == nil || !e.NotSent {
		// Even a refusal shows that what we last read may be out of date.
		c.changed(r.Target)
	}
	if e = c.noteWrite(ctx, r.Target, order, e); e != nil {
		return nil, e
	}
	return o.operation(), nil
}

func (c *Client) takeTurn(target PoolName, q quota) *Error {
	for _, key := range []PoolName{target, wholeCluster(target.ClusterName)} {
		if e := c.passBusy(key); e != nil {
			return e
		}
	}
	return c.config.Shared.limit(q.project, true)
}

func hasName(o *operationJSON) error {
	if o.Name == "" {
		return unavailable("GKE's reply names no operation")
	}
	return nil
}

type sender func(context.Context) error

// prepare checks r and binds it to a method of Google's client.
func (c *Client) prepare(r Request) (sender, error) {
	err := r.Target.ClusterName.Validate()
	if r.Target.Pool != "" || strings.HasPrefix(string(r.Method), "nodePools.") {
		err = r.Target.Validate()
	}
	if err != nil {
		return nil, err
	}
	clusters, cluster := c.container.Clusters, r.Target.ClusterName.String()
	pools, pool := clusters.NodePools, r.Target.String()
	switch r.Method {
	case fields.CreateNodePool:
		return bind(pools.Create, cluster, r)
	case fields.UpdateNodePool:
		return bind(pools.Update, pool, r)
	case fields.DeleteNodePool:
		return bindDelete(pools.Delete, pool, r)
	case fields.SetNodePoolSize:
		return bind(pools.SetSize, pool, r)
	case fields.SetNodePoolAutoscaling:
		return bind(pools.SetAutoscaling, pool, r)
	case fields.SetNodePoolManagement:
		return bind(pools.SetManagement, pool, r)
	case fields.CreateCluster:
		return bind(clusters.Create, r.Target.parent(), r)
	case fields.UpdateCluster:
		return bind(clusters.Update, cluster, r)
	case fields.DeleteCluster:
		if r.Target.Pool != "" {
			// Whoever names a pool does not mean to lose its cluster.
			return nil, invalid("%s cannot have a node pool as its target", r.Method)
		}
		return bindDelete(clusters.Delete, cluster, r)
	case fields.SetResourceLabels:
		return bind(clusters.SetResourceLabels, cluster, r)
	case fields.SetMaintenancePolicy:
		return bind(clusters.SetMaintenancePolicy, cluster, r)
	case fields.SetNetworkPolicy:
		return bind(clusters.SetNetworkPolicy, cluster, r)
	case fields.SetLegacyAbac:
		return bind(clusters.SetLegacyAbac, cluster, r)
	}
	return nil, invalid("%q is not a GKE method", r.Method)
}

// googleCall is what the calls of Google's client have in common.
type googleCall[C any] interface {
	Context(ctx context.Context) C
	Do(opts ...googleapi.CallOption) (*container.Operation, error)
}

func bind[B any, C googleCall[C]](method func(string, *B) C, name string, r Request) (sender, error) {
	body, err := encodeBody(reflect.TypeFor[B](), r.Body)
	if err != nil {
		return nil, invalid("cannot encode the %s request: %v", r.Method, err)
	}
	return func(ctx context.Context) error {
		exchangeOf(ctx).body = body
		return ignore(method(name, new(B)).Context(ctx).Do())
	}, nil
}

func bindDelete[C googleCall[C]](method func(string) C, name string, r Request) (sender, error) {
	if len(r.Body) != 0 {
		return nil, invalid("%s takes no body", r.Method)
	}
	return func(ctx context.Context) error { return ignore(method(name).Context(ctx).Do()) }, nil
}
