package forecast

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
)

// A host stands for the control plane, and stores nothing. The zero value has no other objects.
type host struct {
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
	// A deleted object meets its rival as an heir.
	if h.self == nil || !h.self.writes() || h.self.object.Deleting {
		return "", nil
	}
	if owner := h.liveOwner(h.self.identity); owner != nil && owner.key() != h.self.key() {
		return owner.String(), nil
	}
	return "", nil
}

func (host) Claim(context.Context, ...gke.Name) (conflictingOwner, claim string, _ error) {
	return "", "", nil
}

func (h host) Managers(_ context.Context, pool gke.PoolName) (managers []plan.Manager, _ error) {
	for _, s := range h.owners[pool] {
		d := s.object.Disruption
		managers = append(managers, plan.Manager{
			Name: s.String(), Protected: s.object.Protected, FollowsControlPlane: d.FollowControlPlane, Budgets: d.Budgets,
			Zones: fields.AsStrings(s.object.Spec.For["nodeLocations"]),
		})
	}
	return managers, nil
}

func (h host) Heir(context.Context, gke.Name) (plan.Heir, error) {
	if h.self == nil {
		return plan.Heir{}, nil
	}
	if heir := h.liveOwner(h.self.identity); heir != nil {
		return plan.Heir{Name: heir.String(), HasTakenOver: true}, nil
	}
	return plan.Heir{}, nil
}

// Bequest has nothing to give, as findMoves hands the records over before the first pass.
func (host) Bequest(context.Context, ...gke.Name) (*engine.Bequest, error) { return nil, nil }

func (h host) ClusterObject(context.Context, gke.ClusterName) (plan.ClusterObject, error) {
	if h.self == nil {
		return plan.ClusterObject{}, nil
	}
	cluster := h.self.identity.InCluster()
	if len(h.owners[cluster]) == 0 {
		return plan.ClusterObject{}, nil
	}
	s := cmp.Or(h.liveOwner(cluster), h.owners[cluster][0])
	found := plan.ClusterObject{Name: s.String(), MinMasterVersion: s.object.Spec.For.Text(pathMinMasterVersion)}
	switch {
	case !s.object.Deleting, !s.object.Policy.Delete:
		found.Fate = plan.ClusterStays
	case protected(s.object):
		found.Fate = plan.ClusterProtected
	default:
		found.Fate = plan.ClusterGoes
	}
	return found, nil
}

func (host) BeforeCreate(context.Context, journal.Records, gke.PoolName) (string, error) {
	return "", nil
}

func (host) Save(context.Context, journal.Records, *gate.Step) error { return nil }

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
