package gke

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// An Operation is work that GKE does in the background. Callers share it and
// must not modify it.
type Operation struct {
	Name, Type string
	// Cluster and Pool are the short names of its target. Pool is empty for an
	// operation on the cluster itself.
	Cluster, Pool string
	Done          bool
	// Failure is empty unless the operation is done and failed.
	Failure string
	Started time.Time
	// NodesTotal and NodesDone are the progress of a surge upgrade, and Stage
	// that of a blue-green one.
	NodesTotal, NodesDone int64
	Stage                 string
}

// Deletes reports whether o is the deletion of the pool of that name.
func (o *Operation) Deletes(pool string) bool { return o.Pool == pool && o.Type == "DELETE_NODE_POOL" }

type operationJSON struct {
	Name          string `json:"name"`
	Type          string `json:"operationType"`
	Status        string `json:"status"`
	StatusMessage string `json:"statusMessage"`
	TargetLink    string `json:"targetLink"`
	StartTime     string `json:"startTime"`
	Error         struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
	Progress struct {
		Metrics []struct {
			Name   string      `json:"name"`
			Int    json.Number `json:"intValue"`
			String string      `json:"stringValue"`
		} `json:"metrics"`
	} `json:"progress"`
}

func (o *operationJSON) operation() *Operation {
	target := parseTarget(o.TargetLink)
	op := &Operation{Name: o.Name, Type: o.Type, Cluster: strings.Clone(target.Cluster), Pool: strings.Clone(target.Pool), Done: o.Status == "DONE"}
	op.Started, _ = time.Parse(time.RFC3339Nano, o.StartTime) // Without one it sorts as the oldest.
	if op.Done {
		op.Failure = o.failure()
	}
	for _, m := range o.Progress.Metrics {
		n, _ := m.Int.Int64() // GKE leaves out a zero.
		switch strings.ToUpper(m.Name) {
		case "NODES_TOTAL":
			op.NodesTotal = n
		case "NODES_DONE", "NODES_COMPLETE":
			op.NodesDone = max(op.NodesDone, n)
		case "UPGRADE_STAGE":
			op.Stage = m.String
		}
	}
	return op
}

// failure reads both places where GKE reports one.
func (o *operationJSON) failure() string {
	if message := cmp.Or(o.Error.Message, o.StatusMessage); message != "" {
		return cmp.Or(stable(message), "the operation failed")
	}
	if o.Error.Code != 0 {
		return fmt.Sprintf("the operation failed with code %d", o.Error.Code)
	}
	return ""
}

// Operation reads one operation afresh. The first sight of it finished drops
// the shared reads of its target.
func (c *Client) Operation(ctx context.Context, cluster ClusterName, name string) (*Operation, error) {
	if err := firstError(cluster.Validate(), operationRule.check(name)); err != nil {
		return nil, err
	}
	op, err := readAlone(ctx, c.lobby, cluster.String(), func(ctx context.Context) (*Operation, error) {
		return c.getOperation(ctx, cluster, name)
	})
	if err != nil || !op.Done {
		return op, err
	}
	// Only once, or rereading a failure on each poll would cost a list each time.
	if !c.finished.get(name) {
		target := cluster.Pool(op.Pool)
		c.changed(target)
		c.unblock(target, name)
		c.finished.put(name, true)
	}
	return op, nil
}

func (c *Client) getOperation(ctx context.Context, cluster ClusterName, name string) (*Operation, error) {
	o, _, err := call[operationJSON]{
		method: "operations.get", quota: c.reading(cluster),
		do: func(ctx context.Context) error {
			return ignore(c.container.Operations.Get(cluster.parent() + "/operations/" + name).Context(ctx).Do())
		},
		check: func(o *operationJSON) error { return named(o.Name, name) },
	}.send(ctx, c)
	if err != nil {
		return nil, err
	}
	return o.operation(), nil
}

type operationsByCluster map[string][]*Operation

// Operations returns those of a cluster and its pools, finished ones too,
// newest first. One list serves every cluster in the location.
func (c *Client) Operations(ctx context.Context, cluster ClusterName, maxAge time.Duration) ([]*Operation, error) {
	if err := cluster.Validate(); err != nil {
		return nil, err
	}
	location := ClusterName{Project: cluster.Project, Location: cluster.Location}
	o := c.operations.read(ctx, location, maxAge, c.clusterChanges.get(cluster))
	return o.value[cluster.Cluster], o.err
}

func (c *Client) listOperations(ctx context.Context, location ClusterName, _ operationsByCluster) (operationsByCluster, error) {
	type list struct {
		Operations   []*operationJSON `json:"operations"`
		MissingZones []string         `json:"missingZones"`
	}
	l, _, err := call[list]{
		method: "operations.list", quota: c.reading(location),
		do: func(ctx context.Context) error {
			return ignore(c.container.Operations.List(location.parent()).Context(ctx).Do())
		},
		check: func(l *list) error { return complete(l.MissingZones) },
	}.send(ctx, c)
	if err != nil {
		return nil, err
	}
	byCluster := operationsByCluster{}
	// Backwards, so that of two that started together the later listed is first.
	for _, o := range slices.Backward(l.Operations) {
		// A cluster in one of a region's zones may share a regional one's name.
		if o != nil && parseTarget(o.TargetLink).Location == location.Location {
			op := o.operation()
			byCluster[op.Cluster] = append(byCluster[op.Cluster], op)
		}
	}
	for _, ops := range byCluster {
		slices.SortStableFunc(ops, func(a, b *Operation) int { return b.Started.Compare(a.Started) })
	}
	return byCluster, nil
}
