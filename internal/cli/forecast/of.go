package forecast

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/cloud"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/rollout"
)

// clustersAtOnce bounds the requests in flight.
const clustersAtOnce = 16

// A Source says where Input.Before came from.
type Source uint8

// The sources.
const (
	// NoBase leaves removals unknown.
	NoBase Source = iota
	// Manifests are the files from before the change.
	Manifests
	// ControlPlane objects also carry their records and status.
	ControlPlane
)

// Input is a change.
type Input struct {
	// Objects are the manifests after the change.
	Objects []shared.Managed
	// Before are the objects before it. One that is not among Objects is being deleted.
	Before []shared.Managed
	Source Source
	// Staying reports whether such an object is outside the change instead. It may be nil.
	Staying func(shared.Managed) bool
	// OnlyNamespace is set if Before holds just that namespace, as the caller may list no more.
	OnlyNamespace string
	// Policies are the RolloutPolicies among the manifests, and PoliciesBefore those of the Source.
	Policies, PoliciesBefore []*fleet.RolloutPolicy
	// PoliciesForbidden is set if the control plane would not list its own.
	PoliciesForbidden bool
	// Projects are those of the ProviderConfigs. Project is for an object that gets none from them.
	Projects map[connection.ConfigRef]string
	Project  string
	// ForbiddenConfigs are the ProviderConfigs that the caller may not read.
	ForbiddenConfigs map[connection.ConfigRef]bool
	// ProtectPools is the provider's --protect-node-pools.
	ProtectPools bool
	// Now defaults to the present.
	Now time.Time
	// Progress, if set, is called from several goroutines as objects are finished.
	Progress func(done, total int)
}

// A forecaster is the state of one call of Of.
type forecaster struct {
	Input
	cloud *cloud.Cloud
	reads *reads
	// owners are the objects that may write to each resource, first come first.
	owners map[gke.Name][]*subject
	// projectIDs holds the ID of each project that an object names by its number.
	projectIDs map[string]string
	// policies are those in force after the change, by name.
	policies []*rollout.Policy
	// keptBudgets remembers the answers of keepsBudget, as a fleet's pools share their budgets.
	keptBudgets map[string]bool
}

// Of forecasts a change. An object that cannot be read has its own Err, and hides no other.
func Of(ctx context.Context, c *cloud.Cloud, in Input) (*Forecast, error) {
	if in.Now.IsZero() {
		in.Now = time.Now()
	}
	if in.Progress == nil {
		in.Progress = func(int, int) {}
	}
	f := &forecaster{
		Input: in, cloud: c, reads: &reads{client: c.Client},
		owners: map[gke.Name][]*subject{}, projectIDs: map[string]string{}, keptBudgets: map[string]bool{},
	}
	subjects, err := f.subjects()
	if err != nil {
		return nil, err
	}
	f.locateAll(ctx, subjects)
	subjects = f.findMoves(subjects)
	f.findOwners(subjects)
	f.enrol(subjects)
	f.findLoosened(subjects)
	// The typed objects are large, and the subjects have all that is needed of these.
	f.Before = nil
	for _, s := range subjects {
		if s.before != nil {
			s.before.Managed = nil
		}
	}

	if err := f.forecastAll(ctx, subjects); err != nil {
		return nil, err
	}
	out := &Forecast{Unknown: f.unknown()}
	for _, s := range subjects {
		if !s.staying {
			out.Objects = append(out.Objects, s.Object)
		}
	}
	f.rollOut(out, subjects)
	return out, nil
}

// forecastAll works on several clusters at once, as the objects of one never affect those of another.
func (f *forecaster) forecastAll(ctx context.Context, subjects []*subject) error {
	byCluster := map[gke.ClusterName][]*subject{}
	inChange := map[gke.ClusterName]int{}
	total := 0
	for _, s := range subjects {
		if s.Resource == nil || s.Err != nil {
			continue
		}
		name := s.identity.InCluster()
		byCluster[name] = append(byCluster[name], s)
		if !s.staying {
			inChange[name]++
			total++
		}
	}
	var done atomic.Int64
	f.Progress(0, total)
	var group errgroup.Group
	group.SetLimit(clustersAtOnce)
	for name, members := range byCluster {
		group.Go(func() error {
			f.forecastCluster(ctx, name, members)
			f.Progress(int(done.Add(int64(inChange[name]))), total)
			return ctx.Err()
		})
	}
	return group.Wait()
}

func (f *forecaster) unknown() []string {
	if f.OnlyNamespace != "" {
		return []string{"Objects outside the namespace are unknown, as you may not list them. The change may move them, or they may manage the same resources."}
	}
	switch f.Source {
	case NoBase:
		return []string{"Removals are unknown: fields and objects that the change removes, and protections that it lifts. So is whether an object is new, or an edit has lowered a version. Give --base or --control-plane to see them."}
	case Manifests:
		return []string{"Halted rolls, failed calls and holds from earlier changes are unknown, as only the control plane remembers them. Give --control-plane to see them."}
	}
	return nil
}
