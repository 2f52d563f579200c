package forecast

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
)

// plannedPrefix starts each name that the overlay makes up, for an operation, an instance group or an etag.
const plannedPrefix = "planned-"

// An overlay is one cluster as it would be after the writes so far. The engine uses it in the
// place of GKE. What has been written to is answered from memory, and the rest from live GKE.
type overlay struct {
	*liveGKE
	name gke.ClusterName

	// cluster is nil until the cluster has been written to, and again once it is deleted.
	cluster        *gke.Cluster
	clusterDeleted bool
	// clusterCreated is set if the cluster exists only here, so that GKE has none of its pools or operations.
	clusterCreated bool
	// patchVersionUnknown is set once the control plane has gone to a version, such as 1.33, whose patch GKE chooses.
	patchVersionUnknown bool
	// pools holds the pools that have been written to, by name. The entry of a deleted pool is nil.
	pools map[string]*gke.Pool
	// groupSizes holds the instance groups that have been created or resized.
	groupSizes map[gke.GroupName]gke.GroupSize
	// endedOperations holds the overlay's own operations, and those of GKE that are taken as over.
	endedOperations map[string]*gke.Operation
	// namesMadeUp is the counter behind newName.
	namesMadeUp int

	// The remaining fields are no part of GKE. Through them, the dry runs on one overlay learn of each other.

	// sideEffects holds what the calls of a Cluster have done to each pool, by the pool's name.
	sideEffects map[string]sideEffect
	// rebuiltPools has the pools whose nodes have been rolled, and predecessors the pool that each successor replaces.
	rebuiltPools map[string]bool
	predecessors map[string]string
	// clusterWrites and poolWrites count the calls of Clusters and of NodePools.
	clusterWrites, poolWrites int
	// lastWriteAt is the latest virtual time at which any call was made.
	lastWriteAt time.Time
}

func newOverlay(live *liveGKE, name gke.ClusterName) *overlay {
	return &overlay{
		liveGKE:         live,
		name:            name,
		pools:           map[string]*gke.Pool{},
		groupSizes:      map[gke.GroupName]gke.GroupSize{},
		endedOperations: map[string]*gke.Operation{},
		sideEffects:     map[string]sideEffect{},
		rebuiltPools:    map[string]bool{},
		predecessors:    map[string]string{},
	}
}

// newName returns a name that is unique within the overlay.
func (v *overlay) newName() string {
	v.namesMadeUp++
	return fmt.Sprint(plannedPrefix, v.namesMadeUp)
}

func (v *overlay) clusterNotFound() error {
	return &gke.Error{Kind: gke.NotFound, Message: fmt.Sprintf("cluster %q not found", v.name.Cluster)}
}

func (v *overlay) Cluster(ctx context.Context, name gke.ClusterName, maxAge time.Duration) (*gke.Cluster, error) {
	if !v.name.MayBe(name) {
		return v.liveGKE.Cluster(ctx, name, maxAge)
	}
	if v.clusterDeleted {
		return nil, v.clusterNotFound()
	}
	cluster := v.cluster
	if cluster == nil {
		live, err := v.liveGKE.Cluster(ctx, name, maxAge)
		if err != nil {
			return nil, err
		}
		cluster = live
	}
	answer := *cluster
	answer.Pools = v.withWrittenPools(cluster.Pools)
	return &answer, nil
}

func (v *overlay) Pools(ctx context.Context, name gke.ClusterName, maxAge time.Duration) ([]*gke.Pool, error) {
	switch {
	case !v.name.MayBe(name):
		return v.liveGKE.Pools(ctx, name, maxAge)
	case v.clusterDeleted:
		return nil, v.clusterNotFound()
	case v.clusterCreated && v.cluster.Autopilot:
		return nil, &gke.Error{Kind: gke.Autopilot}
	case v.clusterCreated:
		return v.withWrittenPools(nil), nil
	}
	pools, err := v.liveGKE.Pools(ctx, name, maxAge)
	return v.withWrittenPools(pools), err
}

// withWrittenPools returns a list of pools with the overlay's creations, updates and deletions made.
func (v *overlay) withWrittenPools(pools []*gke.Pool) []*gke.Pool {
	if len(v.pools) == 0 {
		return pools
	}
	pools = slices.DeleteFunc(slices.Clone(pools), func(pool *gke.Pool) bool {
		_, written := v.pools[pool.Name]
		return written
	})
	for _, name := range slices.Sorted(maps.Keys(v.pools)) {
		if v.pools[name] != nil {
			pools = append(pools, v.pools[name])
		}
	}
	return pools
}

func (v *overlay) Pool(ctx context.Context, name gke.PoolName) (*gke.Pool, error) {
	pools, err := v.Pools(ctx, name.ClusterName, anyAge)
	if err != nil {
		return nil, err
	}
	return findPool(pools, name.Pool)
}

func (v *overlay) GroupSizes(ctx context.Context, groups []gke.GroupName, maxAge time.Duration) (map[gke.GroupName]gke.GroupSize, error) {
	untouched := slices.DeleteFunc(slices.Clone(groups), func(group gke.GroupName) bool {
		_, written := v.groupSizes[group]
		return written || strings.HasPrefix(group.Name, plannedPrefix)
	})
	sizes, err := v.liveGKE.GroupSizes(ctx, untouched, maxAge)
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		if size, written := v.groupSizes[group]; written {
			sizes[group] = size
		}
	}
	return sizes, nil
}

// Operations lists the operations of GKE that have not been taken as over.
func (v *overlay) Operations(ctx context.Context, cluster gke.ClusterName, maxAge time.Duration) ([]*gke.Operation, error) {
	// GKE has no operations on a cluster that exists only here, so the request is saved.
	if v.clusterCreated {
		return nil, nil
	}
	operations, err := v.liveGKE.Operations(ctx, cluster, maxAge)
	hasEnded := func(op *gke.Operation) bool { return v.endedOperations[op.Name] != nil }
	return slices.DeleteFunc(slices.Clone(operations), hasEnded), err
}

func (v *overlay) Operation(ctx context.Context, cluster gke.ClusterName, name string) (*gke.Operation, error) {
	if op := v.endedOperations[name]; op != nil {
		return op, nil
	}
	return v.liveGKE.Operation(ctx, cluster, name)
}

// Write answers with an operation that the next pass finds done, and changes no resource.
// The effect of a write depends on the plan behind it, so the dry run calls apply after the pass.
func (v *overlay) Write(_ context.Context, admitted gate.Admitted) (*gke.Operation, error) {
	// Cancelling or completing an operation starts no new operation.
	if admitted.Step().Request.Method.Steers() {
		return nil, nil
	}
	name := v.newName()
	v.endedOperations[name] = &gke.Operation{Name: name, Done: true}
	return &gke.Operation{Name: name}, nil
}

// putPool stores a pool as GKE would show it once a write is over.
func (v *overlay) putPool(doc fields.Doc) error {
	endBlueGreen(doc)
	pool, err := gke.DecodePool(v.encodeAsRunning(doc))
	v.pools[doc.Text("name")] = pool
	return err
}

// endBlueGreen leaves a pool that is in a blue-green upgrade with one set of instance groups. It
// keeps the set that has the pool's full size: the old set, unless GKE is already deleting that.
func endBlueGreen(pool fields.Doc) {
	upgrade := pool.Object("updateInfo.blueGreenInfo")
	delete(pool, "updateInfo")
	groups := upgrade.Items("blueInstanceGroupUrls")
	if upgrade.Text("phase") == gke.PhaseDeletingBlue {
		groups = upgrade.Items("greenInstanceGroupUrls")
	}
	if len(groups) > 0 {
		pool["instanceGroupUrls"] = groups
	}
}

// putCluster stores the cluster as GKE would show it once a write is over.
func (v *overlay) putCluster(doc fields.Doc) error {
	cluster, err := gke.DecodeCluster(v.encodeAsRunning(doc))
	v.cluster = cluster
	v.clusterDeleted = false
	return err
}

// encodeAsRunning gives a resource a new etag and ends its work in progress. A status that reports an error stays.
func (v *overlay) encodeAsRunning(doc fields.Doc) []byte {
	switch doc.Text("status") {
	case "", gke.StatusProvisioning, gke.StatusReconciling:
		doc["status"] = gke.StatusRunning
	}
	doc["etag"] = v.newName()
	text, _ := json.Marshal(doc) // The document was decoded from JSON, so it can be encoded.
	return text
}
