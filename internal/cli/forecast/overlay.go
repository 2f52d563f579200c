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

// planned starts the name of an operation or an instance group that GKE does not have.
const planned = "planned-"

// An overlay is one cluster as it would be after the writes so far.
type overlay struct {
	*reads
	name gke.ClusterName
	// cluster is set once it has been written to, and cleared along with gone.
	cluster *gke.Cluster
	gone    bool
	// created is set if GKE does not have the cluster, and so none of its pools.
	created bool
	// versionOpen is set once the control plane has gone to a version whose patch GKE chooses.
	versionOpen bool
	// pools holds those that have been written to, and nil for one that is deleted.
	pools map[string]*gke.Pool
	sizes map[gke.GroupName]gke.GroupSize
	// ended holds the operations in GKE that are taken as over.
	ended map[string]*gke.Operation
	// sideEffects holds what the calls of a Cluster have done to each pool, by its name.
	sideEffects map[string]sideEffect
	// clusterWrites and poolWrites count the calls of Clusters and of NodePools.
	clusterWrites, poolWrites int
	// lastWrite is the latest time at which any of those was made.
	lastWrite time.Time
	// serial makes names and etags unique.
	serial int
}

func newOverlay(r *reads, name gke.ClusterName) *overlay {
	return &overlay{
		reads: r, name: name,
		pools: map[string]*gke.Pool{}, sizes: map[gke.GroupName]gke.GroupSize{},
		ended: map[string]*gke.Operation{}, sideEffects: map[string]sideEffect{},
	}
}

func (w *overlay) newName() string {
	w.serial++
	return fmt.Sprint(planned, w.serial)
}

func (w *overlay) notFound() error {
	return &gke.Error{Kind: gke.NotFound, Message: fmt.Sprintf("cluster %q not found", w.name.Cluster)}
}

func (w *overlay) Cluster(ctx context.Context, name gke.ClusterName, maxAge time.Duration) (_ *gke.Cluster, err error) {
	if !w.name.MayBe(name) {
		return w.reads.Cluster(ctx, name, maxAge)
	}
	if w.gone {
		return nil, w.notFound()
	}
	cluster := w.cluster
	if cluster == nil {
		if cluster, err = w.reads.Cluster(ctx, name, maxAge); err != nil {
			return nil, err
		}
	}
	shown := *cluster
	shown.Pools = w.over(cluster.Pools)
	return &shown, nil
}

func (w *overlay) Pools(ctx context.Context, name gke.ClusterName, maxAge time.Duration) ([]*gke.Pool, error) {
	switch {
	case !w.name.MayBe(name):
		return w.reads.Pools(ctx, name, maxAge)
	case w.gone:
		return nil, w.notFound()
	case w.created && w.cluster.Autopilot:
		return nil, &gke.Error{Kind: gke.Autopilot}
	case w.created:
		return w.over(nil), nil
	}
	pools, err := w.reads.Pools(ctx, name, maxAge)
	return w.over(pools), err
}

// over returns a list of pools with the writes made.
func (w *overlay) over(pools []*gke.Pool) []*gke.Pool {
	if len(w.pools) == 0 {
		return pools
	}
	pools = slices.DeleteFunc(slices.Clone(pools), func(p *gke.Pool) bool {
		_, written := w.pools[p.Name]
		return written
	})
	for _, name := range slices.Sorted(maps.Keys(w.pools)) {
		if w.pools[name] != nil {
			pools = append(pools, w.pools[name])
		}
	}
	return pools
}

func (w *overlay) Pool(ctx context.Context, name gke.PoolName) (*gke.Pool, error) {
	pools, err := w.Pools(ctx, name.ClusterName, anyAge)
	if err != nil {
		return nil, err
	}
	return poolIn(pools, name.Pool)
}

func (w *overlay) GroupSizes(ctx context.Context, groups []gke.GroupName, maxAge time.Duration) (map[gke.GroupName]gke.GroupSize, error) {
	sizes, err := w.reads.GroupSizes(ctx, slices.DeleteFunc(slices.Clone(groups), func(g gke.GroupName) bool {
		_, written := w.sizes[g]
		return written || strings.HasPrefix(g.Name, planned)
	}), maxAge)
	if err != nil {
		return nil, err
	}
	for _, g := range groups {
		if size, written := w.sizes[g]; written {
			sizes[g] = size
		}
	}
	return sizes, nil
}

func (w *overlay) Operations(ctx context.Context, cluster gke.ClusterName, maxAge time.Duration) ([]*gke.Operation, error) {
	// A replacement asks on every pass, and only a pool that GKE has can have any.
	if w.created {
		return nil, nil
	}
	ops, err := w.reads.Operations(ctx, cluster, maxAge)
	return slices.DeleteFunc(slices.Clone(ops), func(op *gke.Operation) bool { return w.ended[op.Name] != nil }), err
}

func (w *overlay) Operation(ctx context.Context, cluster gke.ClusterName, name string) (*gke.Operation, error) {
	if op := w.ended[name]; op != nil {
		return op, nil
	}
	return w.reads.Operation(ctx, cluster, name)
}

// Write only answers. Its effect comes from apply, which needs the plan behind it.
func (w *overlay) Write(_ context.Context, admitted gate.Admitted) (*gke.Operation, error) {
	if admitted.Step().Request.Method.Steers() {
		return nil, nil
	}
	name := w.newName()
	w.ended[name] = &gke.Operation{Name: name, Done: true}
	return &gke.Operation{Name: name}, nil
}

// finished returns a resource as it is once a write is over.
func (w *overlay) finished(doc fields.Doc) []byte {
	if status := doc.Text("status"); status == "" || status == gke.StatusProvisioning || status == gke.StatusReconciling {
		doc["status"] = gke.StatusRunning
	}
	doc["etag"] = w.newName()
	text, _ := json.Marshal(doc) // It came from JSON.
	return text
}

func (w *overlay) putPool(doc fields.Doc) (err error) {
	delete(doc, "updateInfo")
	w.pools[doc.Text("name")], err = gke.DecodePool(w.finished(doc))
	return err
}

func (w *overlay) putCluster(doc fields.Doc) (err error) {
	w.cluster, err = gke.DecodeCluster(w.finished(doc))
	w.gone = false
	return err
}
