package forecast

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/providergke/provider-gke/internal/cli/cloud"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/rollout"
)

// clustersAtOnce bounds the requests in flight.
const clustersAtOnce = 16

// A forecaster is the state of one call of Of.
type forecaster struct {
	Input
	cloud *cloud.Cloud
	live  *liveGKE
	// owners are the objects that may write to each resource, in the order in which they came to it.
	owners map[gke.Name][]*trackedObject
	// projectIDs holds the ID of each project that an object names by its number.
	projectIDs map[string]string
	// policiesInForce are the RolloutPolicies that apply after the edit, sorted by name.
	policiesInForce []*rollout.Policy
	// keptBudgets caches the answers of keepsBudget, because a fleet's pools tend to have the same budgets.
	keptBudgets map[string]bool
}

// Of forecasts an edit. An object whose resource cannot be named or read gets its own Err,
// and the other objects are still forecast.
func Of(ctx context.Context, c *cloud.Cloud, in Input) (*Forecast, error) {
	f := newForecaster(c, in)
	objects, err := f.trackObjects()
	if err != nil {
		return nil, err
	}
	f.locateAll(ctx, objects)
	objects = f.mergeRenames(objects)
	f.findOwners(objects)
	f.compilePolicies()
	f.findPolicyMembers(objects)
	f.findLoosened(objects)
	f.releaseBase(objects)

	if err := f.forecastClusters(ctx, objects); err != nil {
		return nil, err
	}
	rollouts := f.forecastRollouts(objects)

	out := &Forecast{Rollouts: rollouts, Unknown: append(f.blindSpots(), f.rolloutBlindSpots(rollouts, objects)...)}
	for _, o := range objects {
		if !o.outsideEdit {
			out.Objects = append(out.Objects, o.result)
		}
	}
	out.Unknown = append(workloadBlindSpots(out.Objects), out.Unknown...)
	return out, nil
}

func newForecaster(c *cloud.Cloud, in Input) *forecaster {
	if in.Now.IsZero() {
		in.Now = time.Now()
	}
	if in.Progress == nil {
		in.Progress = func(int, int) {}
	}
	return &forecaster{
		Input:       in,
		cloud:       c,
		live:        &liveGKE{client: c.Client},
		owners:      map[gke.Name][]*trackedObject{},
		projectIDs:  map[string]string{},
		keptBudgets: map[string]bool{},
	}
}

// releaseBase lets the garbage collector free the typed objects of the base. They are large,
// and the remaining steps need only the engine's form of them.
func (f *forecaster) releaseBase(objects []*trackedObject) {
	f.Before = nil
	for _, o := range objects {
		if o.before != nil {
			o.before.result.Managed = nil
		}
	}
}

// forecastClusters works on several clusters at once. That is safe because the passes of
// one cluster's objects never affect the objects of another cluster.
func (f *forecaster) forecastClusters(ctx context.Context, objects []*trackedObject) error {
	byCluster := map[gke.ClusterName][]*trackedObject{}
	// Progress counts only the objects of the edit.
	countByCluster := map[gke.ClusterName]int{}
	total := 0
	for _, o := range objects {
		if o.result.Resource == nil || o.result.Err != nil {
			continue
		}
		cluster := o.canonicalName.InCluster()
		byCluster[cluster] = append(byCluster[cluster], o)
		if !o.outsideEdit {
			countByCluster[cluster]++
			total++
		}
	}

	var done atomic.Int64
	f.Progress(0, total)
	var group errgroup.Group
	group.SetLimit(clustersAtOnce)
	for cluster, inCluster := range byCluster {
		group.Go(func() error {
			f.forecastCluster(ctx, cluster, inCluster)
			doneSoFar := done.Add(int64(countByCluster[cluster]))
			f.Progress(int(doneSoFar), total)
			return ctx.Err()
		})
	}
	return group.Wait()
}
