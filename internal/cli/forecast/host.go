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

// A host stands for the control plane, and stores nothing. The zero value has no other objects.
type host struct {
	engine.Alone
	owners map[gke.Name][]*subject
	self   *subject
}

// liveOwner returns the first object that may write to a resource and is not deleted, or nil.
// One that the change deletes gives way to it.
func (h host) liveOwner(resource gke.Name) *subject {
	owners := h.owners[resource]
	if at := slices.IndexFunc(owners, func(s *subject) bool { return !s.object.Deleting }); at >= 0 {
		return owners[at]
	}
	return nil
}

func (h host) ConflictingOwner(context.Context, ...gke.Name) (string, error) {
	// To a deleted object, another owner is an heir.
	if h.self == nil || !h.self.writes() || h.self.object.Deleting {
		return "", nil
	}
	if owner := h.liveOwner(h.self.identity); owner != nil && owner.key() != h.self.key() {
		return owner.String(), nil
	}
	return "", nil
}

func (h host) Managers(_ context.Context, cluster gke.ClusterName, pools []string) (map[string][]object.Manager, error) {
	managers := map[string][]object.Manager{}
	for _, pool := range pools {
		for _, s := range h.owners[cluster.Pool(pool)] {
			managers[pool] = append(managers[pool], s.object.AsManager(s.String()))
		}
	}
	return managers, nil
}

func (h host) Heir(context.Context, gke.Name) (object.Heir, error) {
	if h.self == nil {
		return object.Heir{}, nil
	}
	if heir := h.liveOwner(h.self.identity); heir != nil {
		return object.Heir{Name: heir.String(), HasTakenOver: true}, nil
	}
	return object.Heir{}, nil
}

func (h host) ClusterObject(context.Context, gke.ClusterName) (object.ClusterObject, error) {
	if h.self == nil {
		return object.ClusterObject{}, nil
	}
	cluster := h.self.identity.InCluster()
	if len(h.owners[cluster]) == 0 {
		return object.ClusterObject{}, nil
	}
	// A Cluster that has an heir is no longer among the owners: findMoves has merged the two.
	s := cmp.Or(h.liveOwner(cluster), h.owners[cluster][0])
	return s.object.AsClusterObject(s.String(), false), nil
}

// A virtualClock stands still until the forecast has to wait for something.
type virtualClock struct{ now time.Time }

func (c *virtualClock) Now() time.Time                  { return c.now }
func (c *virtualClock) Since(t time.Time) time.Duration { return c.now.Sub(t) }

func (f *forecaster) engine(s *subject, world engine.GKE, h engine.Host, clock *virtualClock) *engine.Engine {
	return &engine.Engine{
		GKE: world, Host: h, Clock: clock, Retry: journal.RetryPolicy{Poll: time.Minute}, Project: s.project, Credentials: f.cloud.Credentials,
		TakeSlot: func(context.Context, shared.SlotRequest) error { return nil },
	}
}
