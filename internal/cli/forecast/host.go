package forecast

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
)

// newEngine returns the provider's engine, set up to make the passes of one object.
func (f *forecaster) newEngine(o *trackedObject, api engine.GKE, h engine.Host, clock *virtualClock) *engine.Engine {
	return &engine.Engine{
		GKE:         api,
		Host:        h,
		Clock:       clock,
		Retry:       journal.RetryPolicy{Poll: time.Minute},
		Project:     o.defaultProject,
		Credentials: f.cloud.Credentials,
		// Every slot is free here. The scheduler works out afterwards when the policies would grant it.
		TakeSlot: func(context.Context) error { return nil },
	}
}

// A virtualClock stands still until a dry run moves it to the end of a wait.
type virtualClock struct{ now time.Time }

func (c *virtualClock) Now() time.Time                  { return c.now }
func (c *virtualClock) Since(t time.Time) time.Duration { return c.now.Sub(t) }

// A host answers the engine's questions about other objects, in the place of Kubernetes.
// It stores nothing. The zero value knows of no other objects.
type host struct {
	engine.Alone
	// owners are the objects that may write to each resource, in the order in which they came to it.
	owners map[gke.Name][]*trackedObject
	// self is the object whose pass is asking.
	self *trackedObject
}

// findOwners fills in f.owners. An object that has a claim comes first, and an object that the edit adds comes last.
func (f *forecaster) findOwners(objects []*trackedObject) {
	const (
		hasClaim = iota
		existedBefore
		isNew
	)
	rank := func(o *trackedObject) int {
		switch {
		case o.state.Annotations[shared.AnnotationClaim] != "":
			return hasClaim
		case f.isNew(o):
			return isNew
		}
		return existedBefore
	}
	for _, o := range objects {
		if o.canonicalName != nil && o.mayWrite() {
			f.owners[o.canonicalName] = append(f.owners[o.canonicalName], o)
		}
	}
	for _, owners := range f.owners {
		slices.SortStableFunc(owners, func(a, b *trackedObject) int { return cmp.Compare(rank(a), rank(b)) })
	}
}

// liveOwner returns the first of a resource's owners that is not deleted, or nil.
func (h host) liveOwner(resource gke.Name) *trackedObject {
	for _, owner := range h.owners[resource] {
		if !owner.state.Deleting {
			return owner
		}
	}
	return nil
}

// ConflictingOwner names the live object that came to the asking object's resource first, or returns "".
func (h host) ConflictingOwner(context.Context, ...gke.Name) (string, error) {
	// To a deleted object, another owner is an heir and not a conflict.
	if h.self == nil || !h.self.mayWrite() || h.self.state.Deleting {
		return "", nil
	}
	if owner := h.liveOwner(h.self.canonicalName); owner != nil && owner.key() != h.self.key() {
		return owner.String(), nil
	}
	return "", nil
}

// Managers tells a Cluster which NodePools manage each of its pools.
func (h host) Managers(_ context.Context, cluster gke.ClusterName, pools []string) (map[string][]object.Manager, error) {
	managers := map[string][]object.Manager{}
	for _, pool := range pools {
		for _, owner := range h.owners[cluster.Pool(pool)] {
			state := owner.state
			if h.self.seesBase && owner.before != nil {
				state = owner.before.state
			}
			managers[pool] = append(managers[pool], state.AsManager(owner.String()))
		}
	}
	return managers, nil
}

// Heir tells a deleted object which live object goes on managing its resource.
func (h host) Heir(context.Context, gke.Name) (object.Heir, error) {
	if h.self == nil {
		return object.Heir{}, nil
	}
	if heir := h.liveOwner(h.self.canonicalName); heir != nil {
		return object.Heir{Name: heir.String(), HasTakenOver: true}, nil
	}
	return object.Heir{}, nil
}

// ClusterObject tells a NodePool which Cluster manages its cluster.
func (h host) ClusterObject(context.Context, gke.ClusterName) (object.ClusterObject, error) {
	if h.self == nil {
		return object.ClusterObject{}, nil
	}
	cluster := h.self.canonicalName.InCluster()
	if len(h.owners[cluster]) == 0 {
		return object.ClusterObject{}, nil
	}
	owner := cmp.Or(h.liveOwner(cluster), h.owners[cluster][0])
	// A Cluster that has an heir is never among the owners, because mergeRenames has merged the two.
	const hasHeir = false
	described := owner.state.AsClusterObject(owner.String(), hasHeir)
	// For the same reason, the Cluster will have begun its deletion by the time that its pools have waited for it.
	described.DeletionBegun = described.Fate == object.ClusterGoes && !h.hasProtectedPool(cluster)
	return described, nil
}

// hasProtectedPool reports whether a NodePool's protection holds the deletion of a cluster back.
func (h host) hasProtectedPool(cluster gke.ClusterName) bool {
	protectsPool := func(o *trackedObject) bool { return o.state.ProtectsPool }
	for resource, owners := range h.owners {
		if resource.InCluster() == cluster && slices.ContainsFunc(owners, protectsPool) {
			return true
		}
	}
	return false
}
