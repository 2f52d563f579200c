package forecast

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
)

// anyAge is the maxAge of a read that accepts whatever the client has cached.
const anyAge = time.Hour

// liveGKE is the engine's view of GKE as it is now, and refuses every write. The engine asks for a
// fresh read before each write, and a forecast makes many passes. So liveGKE ignores maxAge, and reads
// each cluster and its pools once. It remembers a failed read too, so that all passes get one answer.
type liveGKE struct {
	client *gkeclient.Client
	// pools and clusters hold the memoized reads of readOnce, by gke.ClusterName.
	pools, clusters sync.Map
}

// readOnce calls read the first time that it is asked about a cluster, and then repeats the answer.
func readOnce[T any](memos *sync.Map, cluster gke.ClusterName, read func() (T, error)) (T, error) {
	memo, _ := memos.LoadOrStore(cluster, sync.OnceValues(read))
	return memo.(func() (T, error))() // Each map is used with only one T.
}

func (l *liveGKE) Cluster(ctx context.Context, name gke.ClusterName, _ time.Duration) (*gke.Cluster, error) {
	return readOnce(&l.clusters, name, func() (*gke.Cluster, error) { return l.client.Cluster(ctx, name, anyAge) })
}

func (l *liveGKE) Pools(ctx context.Context, name gke.ClusterName, _ time.Duration) ([]*gke.Pool, error) {
	return readOnce(&l.pools, name, func() ([]*gke.Pool, error) { return l.client.Pools(ctx, name, anyAge) })
}

func (l *liveGKE) Pool(ctx context.Context, name gke.PoolName) (*gke.Pool, error) {
	pools, err := l.Pools(ctx, name.ClusterName, anyAge)
	if err != nil {
		return nil, err
	}
	return findPool(pools, name.Pool)
}

// findPool returns the pool with a name, or the error that GKE gives for a missing pool.
func findPool(pools []*gke.Pool, name string) (*gke.Pool, error) {
	for _, pool := range pools {
		if pool.Name == name {
			return pool, nil
		}
	}
	return nil, &gke.Error{Kind: gke.NotFound, Message: `node pool "` + name + `" not found`}
}

func (l *liveGKE) GroupSizes(ctx context.Context, groups []gke.GroupName, _ time.Duration) (map[gke.GroupName]gke.GroupSize, error) {
	return l.client.GroupSizes(ctx, groups, anyAge)
}

func (l *liveGKE) Machine(ctx context.Context, project, zone, machineType string) (gke.Machine, error) {
	return l.client.Machine(ctx, project, zone, machineType)
}

func (l *liveGKE) Operations(ctx context.Context, cluster gke.ClusterName, _ time.Duration) ([]*gke.Operation, error) {
	return l.client.Operations(ctx, cluster, anyAge)
}

func (l *liveGKE) Operation(ctx context.Context, cluster gke.ClusterName, name string) (*gke.Operation, error) {
	return l.client.Operation(ctx, cluster, name)
}

// GroupError reads nothing, because the answer would only add to status.
func (*liveGKE) GroupError(context.Context, gke.GroupName, time.Duration) (gke.GroupError, error) {
	return gke.GroupError{}, nil
}

// UpgradeInfo reads nothing, because the answer would only add to status.
func (*liveGKE) UpgradeInfo(context.Context, gke.Name, string) gke.UpgradeInfo {
	return gke.UpgradeInfo{}
}

// Writable objects to nothing, so that the engine plans its writes as the provider would.
func (*liveGKE) Writable(gke.Name) error { return nil }

func (*liveGKE) Write(context.Context, gate.Admitted) (*gke.Operation, error) {
	return nil, errors.New("a forecast sends no write")
}
