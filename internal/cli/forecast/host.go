package forecast

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
)

// A host stands for the control plane, and stores nothing.
type host struct {
	owners map[gke.Name][]*subject
	// self is nil for an object that has no rivals.
	self *subject
}

func (h host) Rival(_ context.Context, names ...gke.Name) (string, error) {
	if h.self == nil || !h.self.writes() {
		return "", nil
	}
	for _, owner := range h.owners[names[0]] {
		if owner.key() == h.self.key() {
			break
		}
		// One that the change deletes gives way, once it has done what its deletion does.
		if !owner.object.Deleting {
			return owner.String(), nil
		}
	}
	return "", nil
}

func (host) Claim(context.Context, ...gke.Name) (rival, claim string, _ error) { return "", "", nil }

func (h host) Managers(_ context.Context, pool gke.PoolName) (managers []plan.Manager, _ error) {
	for _, s := range h.owners[pool] {
		d := s.object.Disruption
		managers = append(managers, plan.Manager{Name: s.String(), Protected: s.object.Protected, FollowsControlPlane: d.FollowControlPlane, Budgets: d.Budgets})
	}
	return managers, nil
}

func (host) Heir(context.Context, gke.Name) (plan.Heir, error) { return plan.Heir{}, nil }

func (host) Bequest(context.Context, ...gke.Name) (*engine.Bequest, error) { return nil, nil }

func (host) ClusterObject(context.Context, gke.ClusterName) (plan.ClusterObject, error) {
	return plan.ClusterObject{}, nil
}

func (host) BeforeCreate(context.Context, journal.Records, gke.PoolName) (string, error) {
	return "", nil
}

func (host) Save(context.Context, journal.Records, *gate.Step) error { return nil }

// A locator ends a pass as soon as it has named its resource.
type locator struct{ host }

var errLocated = errors.New("the resource has been named")

func (locator) Rival(context.Context, ...gke.Name) (string, error) { return "", errLocated }

func (s *subject) writes() bool {
	p := s.object.Policy
	return p.Create || p.Update || p.Delete
}

// A virtualClock stands still until the forecast has to wait for something.
type virtualClock struct{ now time.Time }

func (c *virtualClock) Now() time.Time                  { return c.now }
func (c *virtualClock) Since(t time.Time) time.Duration { return c.now.Sub(t) }

func (f *forecaster) engine(s *subject, world engine.GKE, h engine.Host, clock *virtualClock) *engine.Engine {
	return &engine.Engine{
		GKE: world, Host: h, Clock: clock, Retry: journal.RetryPolicy{Poll: time.Minute}, Project: s.project, Credentials: f.cloud.Credentials,
		TakeSlot: func(context.Context, shared.Demand) error { return nil },
	}
}

// locateAll gives every object its resource. Clusters go first, as pools refer to them.
func (f *forecaster) locateAll(ctx context.Context, subjects []*subject) {
	var clusters, earlier []*subject
	for _, pools := range []bool{false, true} {
		for _, s := range subjects {
			if s.isPool() != pools {
				continue
			}
			if s.before != nil && f.Source == Manifests {
				f.locate(ctx, s.before, slices.Concat(earlier, clusters))
			}
			switch {
			case pools && s.object.Deleting:
				f.locate(ctx, s, slices.Concat(earlier, clusters))
			case pools:
				f.locate(ctx, s, clusters)
			default:
				f.locate(ctx, s, nil)
				if clusters = append(clusters, s); s.before != nil && s.before.Resource != nil {
					earlier = append(earlier, s.before)
				}
			}
		}
	}
	for _, isNew := range []bool{false, true} {
		for _, s := range subjects {
			if s.Resource != nil && s.writes() && isNew == (s.before == nil && !s.staying && !s.object.Deleting) {
				f.owners[s.Resource] = append(f.owners[s.Resource], s)
			}
		}
	}
}

func (f *forecaster) locate(ctx context.Context, s *subject, clusters []*subject) {
	if s.Err = s.resolve(clusters); s.Err != nil {
		return
	}
	// A deleted object that names nothing would pass for gone.
	o := s.object
	o.Deleting = false
	out := f.engine(s, f.reads, locator{}, &virtualClock{f.Now}).Pass(ctx, o)
	if s.Resource = out.Target; s.Resource == nil {
		s.Err = out.Err
		if s.project == "" && s.object.Spec.AtCreation().Text("project") == "" {
			s.Err = fmt.Errorf("%w (--project gives a default project)", out.Err)
			if config := connection.RefOf(s.Managed); f.ForbiddenConfigs[config] {
				s.Err = fmt.Errorf("you may not read the project of %s; have that allowed, or give --project", config)
			}
		}
	}
}
