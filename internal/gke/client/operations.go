package client

import (
	"cmp"
	"context"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// Operation reads one operation afresh. The first time that the operation is seen done,
// the shared reads of its target are outdated, and the cooldowns that it caused end.
func (c *Client) Operation(ctx context.Context, cluster gke.ClusterName, name string) (*gke.Operation, error) {
	if err := cmp.Or(cluster.Validate(), gke.ValidateOperation(name)); err != nil {
		return nil, err
	}
	operation, err := runUnshared(ctx, c.limiter, cluster.String(), func() (*gke.Operation, error) {
		return c.getOperation(ctx, cluster, name)
	})
	if err != nil || !operation.Done {
		return operation, err
	}
	// A failed operation may be read again on every poll. If each such read counted
	// as a change, each would cost a new list of pools.
	if !c.finishedOperations.get(name) {
		target := operation.Target(cluster)
		c.recordChange(target)
		c.endBusyCausedBy(target, name)
	}
	c.finishedOperations.put(name, true)
	return operation, nil
}

func (c *Client) getOperation(ctx context.Context, cluster gke.ClusterName, name string) (*gke.Operation, error) {
	call := c.containerCall("operations.get", cluster, operationPath(cluster, name))
	return send(ctx, c, call, decodeNamed(name, gke.DecodeOperation, func(operation *gke.Operation) string { return operation.Name }))
}

func operationPath(cluster gke.ClusterName, name string) string {
	return cluster.Parent() + "/operations/" + name
}

// operationsByCluster holds a location's operations under their cluster's short name.
type operationsByCluster map[string][]*gke.Operation

// Operations returns the operations of a cluster and its pools, finished ones too,
// newest first. One list serves every cluster in the location.
func (c *Client) Operations(ctx context.Context, cluster gke.ClusterName, maxAge time.Duration) ([]*gke.Operation, error) {
	if err := cluster.Validate(); err != nil {
		return nil, err
	}
	location := gke.ClusterName{Project: cluster.Project, Location: cluster.Location}
	result := c.operationLists.read(ctx, location, maxAge, c.clusterChanges.get(cluster))
	return result.value[cluster.Cluster], result.err
}

func (c *Client) listOperations(ctx context.Context, location gke.ClusterName, _ operationsByCluster) (operationsByCluster, error) {
	call := c.containerCall("operations.list", location, location.Parent()+"/operations")
	return send(ctx, c, call, func(body []byte) (operationsByCluster, error) {
		list, err := decodeList(body)
		if err != nil {
			return nil, err
		}
		return gke.DecodeOperations(list.Operations, location.Location)
	})
}
