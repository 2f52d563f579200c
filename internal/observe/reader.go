package observe

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
)

// GKE is what a read asks of Google. Package client documents the methods.
type GKE interface {
	Cluster(ctx context.Context, name gke.ClusterName, maxAge time.Duration) (*gke.Cluster, error)
	Pools(ctx context.Context, name gke.ClusterName, maxAge time.Duration) ([]*gke.Pool, error)
	Pool(ctx context.Context, name gke.PoolName) (*gke.Pool, error)
	GroupSizes(ctx context.Context, groups []gke.GroupName, maxAge time.Duration) (map[gke.GroupName]gke.GroupSize, error)
	GroupError(ctx context.Context, group gke.GroupName, maxAge time.Duration) (gke.GroupError, error)
	UpgradeInfo(ctx context.Context, name gke.Name, version string) gke.UpgradeInfo
	Machine(ctx context.Context, project, zone, machineType string) (gke.Machine, error)
	Operations(ctx context.Context, cluster gke.ClusterName, maxAge time.Duration) ([]*gke.Operation, error)
}

// Objects finds the objects of the other kind that manage parts of the same cluster.
type Objects interface {
	// Managers returns the NodePools that manage each of some pools, by the pool's name.
	Managers(ctx context.Context, cluster gke.ClusterName, pools []string) (map[string][]object.Manager, error)
	// ClusterObject returns the Cluster that manages a cluster, or the zero value.
	ClusterObject(ctx context.Context, cluster gke.ClusterName) (object.ClusterObject, error)
}

// A Reader takes snapshots with one credential.
type Reader struct {
	GKE     GKE
	Objects Objects
	// ClusterAPI is nil in a program that does not read clusters. Every cluster is then unseen.
	ClusterAPI ClusterAPI
	// SharedAge is how old a read may be that serves all the objects of a cluster.
	SharedAge time.Duration
}

// A Request says what to read.
type Request struct {
	Object object.Object
	Target gke.Name
	// MaxAge is how old the read of the resource itself may be. gke.Fresh asks GKE now.
	MaxAge time.Duration

	// Journal is the object's. An unfinished roll, or a watch, can need more than the resource shows.
	Journal journal.Journal
	// Poll is the object's poll interval. It is needed only if the journal has a watch.
	Poll time.Duration
	// FollowsOperation is set if the object's own operation is known to be running, so that no other need be looked for.
	FollowsOperation bool
	// ProjectID is the ID of the target's project, if an earlier read has shown it.
	ProjectID string
	// HasSeenCluster is set if an earlier read has reached the cluster's API. This read then waits for its answer.
	HasSeenCluster bool
	// NodesHaveChanged asks for a fresh count of the Nodes.
	NodesHaveChanged bool
	// Earlier is the last snapshot of the same pass, if any. What it has read for a drain is not read again.
	Earlier Snapshot
}

// Read takes a snapshot. A resource that does not exist is no error.
func (r Reader) Read(ctx context.Context, request Request) (Snapshot, error) {
	reading := &reading{Reader: r, Request: request, snapshot: Snapshot{Target: request.Target}}
	read := reading.readCluster
	if request.Object.IsPool() {
		read = reading.readPool
	}
	if err := read(ctx); err != nil {
		return Snapshot{}, err
	}
	if err := reading.readSight(ctx); err != nil {
		return Snapshot{}, err
	}
	if err := reading.readDrain(ctx); err != nil {
		return Snapshot{}, err
	}
	reading.readVitals(ctx)
	if err := reading.readClusterExclusions(ctx); err != nil {
		return Snapshot{}, err
	}
	return reading.snapshot, nil
}

// A reading is one call of Read.
type reading struct {
	Reader
	Request
	snapshot Snapshot
}

// learnProjectID notes the ID of a project that the target names by its number. Without it,
// two objects that spell one project differently would both manage the same resource.
func (r *reading) learnProjectID(resource json.RawMessage) {
	if gke.IsProjectNumber(r.Target.InCluster().Project) {
		r.snapshot.ProjectID = gke.ProjectID(resource)
	}
}

// clusterByProjectID returns the name under which every object of the target's cluster can be found.
func (r *reading) clusterByProjectID() gke.ClusterName {
	cluster := r.Target.InCluster()
	if gke.IsProjectNumber(cluster.Project) {
		cluster.Project = cmp.Or(r.snapshot.ProjectID, r.ProjectID, cluster.Project)
	}
	return cluster
}

// newestRunning returns the newest unfinished operation on one of the pools, or nil. An operation
// on the cluster itself has the pool "".
func newestRunning(ops []*gke.Operation, pools ...string) *gke.Operation {
	at := slices.IndexFunc(ops, func(op *gke.Operation) bool { return !op.Done && slices.Contains(pools, op.Pool) })
	if at < 0 {
		return nil
	}
	return ops[at]
}

// ifPending returns an error only if it means that Google's answer is still on its way. It is for
// reads that a plan can do without, but should wait for.
func ifPending(err error) error {
	if gke.KindOf(err) == gke.Pending {
		return err
	}
	return nil
}

func namesOf(pools []*gke.Pool) []string {
	var names []string
	for _, pool := range pools {
		names = append(names, pool.Name)
	}
	return names
}

func groupsOf(pools []*gke.Pool) []gke.GroupName {
	var groups []gke.GroupName
	for _, pool := range pools {
		groups = append(groups, pool.Groups...)
	}
	return groups
}
