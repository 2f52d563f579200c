package forecast

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/gke"
)

// forecastCluster forecasts all the objects of one cluster, those outside the change included.
func (f *forecaster) forecastCluster(ctx context.Context, name gke.ClusterName, subjects []*subject) {
	slices.SortStableFunc(subjects, func(a, b *subject) int { return cmp.Compare(a.turn(), b.turn()) })
	fresh := make([]*subject, len(subjects))
	for i, s := range subjects {
		f.recall(ctx, s)
		fresh[i] = s.copy()
	}
	outcomes := f.play(ctx, name, fresh)
	for i, s := range subjects {
		if s.staying {
			f.judgeOutsider(ctx, s, outcomes[i])
		} else {
			s.take(outcomes[i])
		}
	}
	f.foreseeAcceptance(ctx, name, subjects, fresh)
}

// turn puts a pool's deletion before its cluster's, and a Cluster before the pools that need it.
func (s *subject) turn() int {
	switch {
	case s.object.Deleting && s.isPool():
		return 0
	case s.object.Deleting:
		return 1
	case !s.isPool():
		return 2
	}
	return 3
}

// take makes the outcome of a copy the subject's own.
func (s *subject) take(outcome *subject) {
	s.Object, s.member = outcome.Object, outcome.member
	s.object.RolloutDecision = outcome.object.RolloutDecision
}

// play returns a copy of each subject as its passes leave it, or nil for an object outside the
// change that nothing has disturbed. The objects take turns on one overlay until all are at rest,
// since a control plane may wait for its pools, which in turn follow it.
func (f *forecaster) play(ctx context.Context, name gke.ClusterName, subjects []*subject) []*subject {
	world := newOverlay(f.reads, name)
	runs := make([]*run, len(subjects))
	for i, s := range subjects {
		runs[i] = f.newRun(world, s.copy())
		if s.member != nil {
			// The passes will say what an outsider's stored status said.
			runs[i].member = &member{shown: s.object.Status}
		}
	}
	for slices.ContainsFunc(runs, (*run).due) && ctx.Err() == nil {
		for _, r := range runs {
			if r.due() {
				r.advance(ctx)
			}
		}
	}

	outcomes := make([]*subject, len(runs))
	for i, r := range runs {
		if r.started || !r.staying {
			f.conclude(r)
			outcomes[i] = r.subject
		}
	}
	f.warnOfUnseenPools(ctx, world, runs)
	return outcomes
}

// judgeOutsider brings an object that is not in the files into the plan, if the change moves it.
// What the object would do without the change is not the change's doing.
func (f *forecaster) judgeOutsider(ctx context.Context, s, outcome *subject) {
	disturbed := outcome != nil && outcome.Err == nil && outcome.Action != None
	// An object outside the change may be the canary that proves it.
	unread := s.member != nil && !s.member.read
	if !disturbed && !unread {
		return
	}
	alone := s.copy()
	alone.staying = false
	alone = f.play(ctx, s.Resource.InCluster(), []*subject{alone})[0]
	switch {
	case disturbed && !sameOutcome(outcome.Object, alone.Object):
		s.take(outcome)
		s.staying, s.Outside = false, true
	case unread:
		s.take(alone)
	}
}

func sameOutcome(a, b *Object) bool {
	sameCall := func(x, y Call) bool { return x.Request.Method == y.Request.Method && x.Summary == y.Summary }
	return a.Action == b.Action && a.MovedByCluster == b.MovedByCluster &&
		slices.Equal(a.Fields, b.Fields) && slices.EqualFunc(a.Calls, b.Calls, sameCall)
}

// warnOfUnseenPools names the pools that may follow an upgrade of their control plane,
// through an object that the plan has not been shown.
func (f *forecaster) warnOfUnseenPools(ctx context.Context, world *overlay, runs []*run) {
	at := slices.IndexFunc(runs, func(r *run) bool { return r.UpgradesControlPlane() })
	if at < 0 || (f.Source == ControlPlane && f.OnlyNamespace == "") {
		return
	}
	cluster, err := world.Cluster(ctx, world.name, anyAge)
	if err != nil || cluster.Autopilot {
		return
	}
	var unseen []string
	for _, pool := range cluster.Pools {
		manages := func(r *run) bool {
			return r.last != nil && r.last.Pool != nil && slices.Contains(r.last.Pool.BackingPools, pool.Name)
		}
		if !slices.ContainsFunc(runs, manages) {
			unseen = append(unseen, pool.Name)
		}
	}
	if len(unseen) > 0 {
		slices.Sort(unseen)
		runs[at].Unknown = append(runs[at].Unknown, fmt.Sprintf(
			"The plan has no NodePool for these pools: %s. Each that follows the control plane is rolled too, which is not counted.", strings.Join(unseen, ", ")))
	}
}
