package client

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
)

// Writable returns the error with which Write would at present refuse a write
// to target without sending it, or nil. A refusal for the rate comes with a turn.
func (c *Client) Writable(target gke.Name) error {
	if err := target.Validate(); err != nil {
		return err
	}
	cluster := target.InCluster()
	q := c.clusterQuota(cluster, true)
	if e := cmp.Or(c.busy.get(target).refusal(), c.throttled(q), c.busy.get(wholeCluster(cluster)).refusal()); e != nil {
		return e
	}
	if e := c.config.Shared.limit(q.project, target, false); e != nil {
		return e
	}
	return nil
}

// Write starts an operation and does not wait for it. It never repeats a
// request that may have taken effect: after Unavailable, read before retrying.
// A method that steers an operation returns none.
func (c *Client) Write(ctx context.Context, admitted gate.Admitted) (*gke.Operation, error) {
	if admitted.Step() == nil {
		return nil, gke.Invalidf("no step has passed the gate")
	}
	return c.write(ctx, admitted.Step().Request)
}

func (c *Client) write(ctx context.Context, r gke.Request) (*gke.Operation, error) {
	k, err := c.prepare(r)
	if err != nil {
		return nil, err
	}
	if r.Method.Steers() {
		return alone(ctx, c.limiter, r.Target.String(), func() (*gke.Operation, error) { return nil, c.steer(ctx, r.Target, k) })
	}
	if err := c.Writable(r.Target); err != nil {
		return nil, err
	}
	scope := r.Target.InCluster().String()
	return alone(ctx, c.limiter, scope, func() (*gke.Operation, error) {
		defer c.limiter.afterFirstWriters(ctx, scope)()
		return c.start(ctx, r.Target, k)
	})
}

// start sends a write that begins an operation.
func (c *Client) start(ctx context.Context, target gke.Name, k call) (*gke.Operation, error) {
	order := c.order.next()
	if e := c.passBusy(target); e != nil {
		return nil, e
	}
	if e := c.config.Shared.limit(k.quota.project, target, true); e != nil {
		return nil, e
	}
	op, err := send(ctx, c, k, gke.DecodeOperation)
	e := gke.AsError(err)
	if e == nil || !e.NotSent {
		// Even a refusal shows that what we last read may be out of date.
		c.changed(target)
	}
	if e = c.noteWrite(ctx, target, order, e); e != nil {
		return nil, e
	}
	return op, nil
}

// steer waits for no turn and no busy cluster, as the operation is what keeps that busy.
func (c *Client) steer(ctx context.Context, target gke.Name, k call) error {
	if err := target.Validate(); err != nil {
		return err
	}
	defer c.changed(target)
	_, err := send(ctx, c, k, decodeObject[struct{}])
	return err
}

// writeRoutes gives each method's HTTP verb and path, in which L, C, P and O stand
// for the path of the target's location, cluster, pool and operation.
var writeRoutes = map[fields.Method]struct{ verb, path string }{
	fields.CreateNodePool:         {http.MethodPost, "C/nodePools"},
	fields.UpdateNodePool:         {http.MethodPut, "P"},
	fields.DeleteNodePool:         {http.MethodDelete, "P"},
	fields.SetNodePoolSize:        {http.MethodPost, "P:setSize"},
	fields.SetNodePoolAutoscaling: {http.MethodPost, "P:setAutoscaling"},
	fields.SetNodePoolManagement:  {http.MethodPost, "P:setManagement"},
	fields.RollbackNodePool:       {http.MethodPost, "P:rollback"},
	fields.CompleteUpgrade:        {http.MethodPost, "P:completeUpgrade"},
	fields.CancelOperation:        {http.MethodPost, "O:cancel"},
	fields.CreateCluster:          {http.MethodPost, "L/clusters"},
	fields.UpdateCluster:          {http.MethodPut, "C"},
	fields.DeleteCluster:          {http.MethodDelete, "C"},
	fields.SetResourceLabels:      {http.MethodPost, "C:setResourceLabels"},
	fields.SetMaintenancePolicy:   {http.MethodPost, "C:setMaintenancePolicy"},
	fields.SetNetworkPolicy:       {http.MethodPost, "C:setNetworkPolicy"},
	fields.SetLegacyAbac:          {http.MethodPost, "C:setLegacyAbac"},
}

// prepare checks all of r but its target's spelling, which Writable does.
func (c *Client) prepare(r gke.Request) (k call, err error) {
	route, known := writeRoutes[r.Method]
	switch {
	case !known:
		return k, gke.Invalidf("%q is not a GKE method", r.Method)
	case r.Target == nil:
		return k, gke.Invalidf("%s has no target", r.Method)
	case r.Target.PoolID() == "" && strings.HasPrefix(string(r.Method), "nodePools."):
		return k, gke.Invalidf("%s needs a node pool as its target", r.Method)
	case r.Target.PoolID() != "" && r.Method == fields.DeleteCluster:
		// Whoever names a pool does not mean to lose its cluster.
		return k, gke.Invalidf("%s cannot have a node pool as its target", r.Method)
	case r.Method == fields.CancelOperation && gke.ValidateOperation(r.Operation) != nil:
		return k, gke.ValidateOperation(r.Operation)
	case route.verb == http.MethodDelete && len(r.Body) != 0:
		return k, gke.Invalidf("%s takes no body", r.Method)
	}
	cluster := r.Target.InCluster()
	base := map[byte]string{'L': cluster.Parent(), 'C': cluster.String(), 'P': r.Target.String(), 'O': cluster.Parent() + "/operations/" + r.Operation}[route.path[0]]
	k = c.containerCall(string(r.Method), cluster, base+route.path[1:])
	k.verb, k.quota.write = route.verb, true
	if route.verb != http.MethodDelete {
		if k.body, err = encodeBody(r); err != nil {
			return k, gke.Invalidf("cannot encode the %s request: %v", r.Method, err)
		}
	}
	return k, nil
}
