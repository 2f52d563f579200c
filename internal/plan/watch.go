package plan

import (
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/health"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/observe"
)

// This file takes the journal's watch through its phases. watchstart.go begins a watch, and
// regression.go acts on one that has found a regression.

// A Health is what a plan has to say of the workloads under a watch.
type Health struct {
	shared.WorkloadHealth
	// IsInDoubt is set if the workloads are out of sight, or if some have begun to fail. A soak then does not end.
	IsInDoubt bool
	// LookAt is when the cluster should be read again. It is zero if the watch has its verdict.
	LookAt time.Time
}

// followWatch brings the journal's watch up to date, and holds back the rolls that must wait for
// it. Call it once the changes have their states, and before the roll is steered.
func (r *roller) followWatch() {
	if r.Journal.Watch == nil {
		return
	}
	watch := *r.Journal.Watch
	r.Journal.Watch = &watch
	if r.isWatchMoot() {
		r.Journal.Watch = nil
		return
	}

	if watch.Phase == journal.WatchChanging && !r.isWatchedChangeUnfinished() {
		watch.Phase, watch.LastNodeAt = journal.WatchSettling, r.Input.Now.UTC().Truncate(time.Second)
		watch.Mends = nil
	}
	r.Health = &Health{}
	if watch.IsLooking() {
		r.look(&watch)
	}
	r.considerAcceptance(&watch)

	if r.isWatchOver() {
		r.Journal.Watch, r.Health = nil, nil
		return
	}
	r.describeWatch(&watch)
	r.awaitGrace()
}

// isWatchMoot reports whether there is nothing left for the watch to find out, or to hold.
func (r *roller) isWatchMoot() bool {
	watch := r.Journal.Watch
	switch {
	case r.Input.whyChecksAreOff() != "":
		return true
	case r.isRollWatched():
		// The nodes that a rollback builds have the old values.
		return r.record.Phase.IsRollback() && !watch.HasRegressed()
	case watch.HasRegressed() && len(r.Changes.at(watch.Fields)) > 0:
		// The nodes keep the harmful values for as long as the edit waits.
		return false
	}
	return len(r.unchangedFieldsOfWatch()) == 0 && !r.isWatchedWriteInFlight()
}

// unchangedFieldsOfWatch returns the watched fields that no edit is taking to another value.
func (p *Plan) unchangedFieldsOfWatch() []string {
	watch := p.Journal.Watch
	return slices.DeleteFunc(slices.Clone(watch.Fields), func(path string) bool {
		// A field that leaves the spec may keep its value in GKE, and with it whatever harm that does.
		keepsValue := p.Input.Spec.For.Get(path) == nil && len(p.Changes.at([]string{path})) == 0 && p.Journal.Roll == nil && !p.isWatchAheadOfPool()
		return watch.To[path] != p.hashOf(path) && !keepsValue
	})
}

// isWatchAheadOfPool reports whether the watch is of a successor that has yet to take the old pool's place.
func (p *Plan) isWatchAheadOfPool() bool {
	watch := p.Journal.Watch
	return watch.Successor != "" && p.Pool != nil && p.Pool.Name != watch.Successor
}

// awaitsSuccessor reports whether the watch is of a replacement that is still wanted, and has yet to delete its old pool.
func (p *Plan) awaitsSuccessor() bool {
	return p.isWatchAheadOfPool() && len(p.Changes.at(p.Journal.Watch.Fields)) > 0
}

// isWatchEdited reports whether an edit is taking one of the watched fields to another value.
func (p *Plan) isWatchEdited() bool {
	return len(p.unchangedFieldsOfWatch()) < len(p.Journal.Watch.Fields)
}

// watches reports whether the journal's watch is for one of some fields.
func (p *Plan) watches(paths []string) bool {
	watch := p.Journal.Watch
	return watch != nil && slices.ContainsFunc(paths, func(path string) bool { return slices.Contains(watch.Fields, path) })
}

// isRollWatched reports whether the journal has a roll, and a watch for it.
func (r *roller) isRollWatched() bool { return r.record != nil && r.watches(r.record.Fields) }

// isOvertakenRollWatched reports whether the watch is for a stopped roll that waits for a change of zones.
func (p *Plan) isOvertakenRollWatched() bool {
	return p.Journal.Overtaken != nil && p.watches(p.Journal.Overtaken.Fields)
}

func (p *Plan) isWatchedWriteInFlight() bool {
	write := p.Journal.Write
	return write != nil && (p.watches(write.Fields) || slices.Contains(write.Calls, journal.CallDeleteBackingPool))
}

// isWatchedChangeUnfinished reports whether some nodes have yet to get the watched change.
func (r *roller) isWatchedChangeUnfinished() bool {
	j := r.Journal
	oldPoolIsLeft := j.Draining != "" && len(r.Input.BackingPools) > 1
	podsAreLeft := r.awaitsSuccessor() && (!j.Drain.IsOf(r.Pool.Name) || !j.Drain.Progress.IsOver)
	return r.isWatchedWriteInFlight() || r.isRollWatched() || r.isOvertakenRollWatched() || oldPoolIsLeft || podsAreLeft
}

// look compares the snapshot's vitals with the baseline.
func (r *roller) look(watch *journal.Watch) {
	vitals := r.Input.Look.Vitals
	// The plan that follows a write has the vitals of the watch before.
	if vitals == nil || !vitals.Baseline.IsSameAs(watch.Baseline) {
		if r.Input.Look.Problem != "" {
			r.Health.State, r.Health.IsInDoubt = shared.WorkloadsOutOfSight, true
		}
		return
	}

	machines := r.Input.machinesOf(watch.Baseline.Pools)
	watch.AwaitedSince = vitals.AwaitedSince(machines, watch.AwaitedSince)
	found := health.Compare(vitals, health.Machines{Running: machines, AwaitedSince: watch.AwaitedSince})
	watch.HasServedPods = found.ServesPods || (watch.HasServedPods && !found.HasFailingNewcomer)
	r.Health.Nodes, r.Health.Pods, r.Health.ReadyPods = int64(found.Nodes), int64(found.Pods), int64(found.ReadyPods)
	r.Health.IsInDoubt = found.IsFailing
	if !found.StartingSince.IsZero() {
		r.Health.State = shared.WorkloadsStarting
	}

	graceEnds := r.endOfGrace(watch)
	// Trouble that began within the grace is followed until it has passed, or counts.
	hasEarlyTrouble := !found.StartingSince.IsZero() && found.StartingSince.Before(graceEnds)
	switch {
	case len(found.Regressions) > 0:
		r.recordRegression(watch, found.Regressions)
	case watch.Phase == journal.WatchSettling && !vitals.At.Before(graceEnds) && !hasEarlyTrouble:
		watch.Phase = journal.WatchSoaking
	}
}

func (p *Plan) endOfGrace(watch *journal.Watch) time.Time {
	return watch.LastNodeAt.Add(p.Input.Disruption.StartupGrace(p.Input.Retry.Poll))
}

// machinesOf counts the running machines of some of the object's pools. No names stand for all pools.
func (in *Input) machinesOf(names []string) (machines int64) {
	pools := in.BackingPools
	if in.Cluster != nil {
		pools = in.Cluster.Pools
	}
	for _, pool := range pools {
		if len(names) == 0 || slices.Contains(names, pool.Name) {
			machines += in.RunningNodes(pool)
		}
	}
	return machines
}

// isWatchOver reports whether the watch has a good verdict, and no RolloutPolicy needs it any longer.
func (r *roller) isWatchOver() bool {
	if !r.watchAwaitsPolicies() {
		return false
	}
	decision := r.Input.RolloutDecision
	isOnTrial := func(change string) bool { return !slices.Contains(decision.OffTrial, change) }
	return decision == nil || !slices.ContainsFunc(r.Journal.Watch.Changes, isOnTrial)
}

// watchAwaitsPolicies reports whether only a RolloutPolicy can have any more use for the watch.
func (r *roller) watchAwaitsPolicies() bool {
	phase := r.Journal.Watch.Phase
	if r.awaitsSuccessor() || (r.Journal.Watch.Successor != "" && len(r.Input.BackingPools) > 1) {
		return false
	}
	return phase == journal.WatchSoaking || (phase == journal.WatchAccepted && !r.isWatchedChangeUnfinished())
}

// describeWatch finishes Health.
func (r *roller) describeWatch(watch *journal.Watch) {
	h := r.Health
	switch {
	case watch.HasRegressed() && !r.isRollWatched() && len(r.unchangedFieldsOfWatch()) == 0:
		h.WorkloadHealth = shared.WorkloadHealth{State: shared.WorkloadsMending, Regressions: watch.Regressions}
	case watch.HasRegressed():
		h.WorkloadHealth = shared.WorkloadHealth{State: shared.WorkloadsRegressed, Regressions: watch.Regressions}
	case watch.Phase == journal.WatchAccepted:
		*h = Health{WorkloadHealth: shared.WorkloadHealth{State: shared.WorkloadsAccepted, Regressions: watch.Regressions}}
	case len(watch.Mends) > 0 && h.State != shared.WorkloadsOutOfSight:
		h.State, h.Regressions = shared.WorkloadsMending, watch.Mends
	case h.State == "":
		h.State = shared.WorkloadsWell
	}
	if watch.Phase == journal.WatchSettling {
		h.Until = Timestamp(r.endOfGrace(watch))
	}
	if watch.IsLooking() {
		h.LookAt = r.Input.Now.Add(observe.LookInterval(r.Journal, r.Input.Retry.Poll))
	}
	if r.watchAwaitsPolicies() {
		r.changesOnTrial = watch.Changes
	}
}

// awaitGrace keeps the next roll back until the last one has got through its grace. Otherwise a late
// fault of the last roll would be taken for the next one's, whose rollback would not cure it.
//
// An edit of the watched fields does not wait, since it may be the cure. A cluster that is out of sight has a hold of its own.
func (r *roller) awaitGrace() {
	watch := r.Journal.Watch
	isSettlingRoll := watch.Phase == journal.WatchSettling && watch.Baseline.Reach == health.NewNodes
	isSeen := r.Input.Sight.Access == shared.AccessOk
	if !isSettlingRoll || !isSeen || r.isWatchEdited() {
		return
	}
	next := r.Changes.in(Due, Failing).where(func(c *Change) bool { return c.Rolls() && c.disrupts() && !r.watches([]string{c.Row.Path}) })
	if len(next) > 0 {
		next.set(Postponed, Finding{})
		r.mentionWait("the workloads to get through their startupGrace after the last roll; see status.workloads.health")
	}
}

// EvidenceOn returns what the watch has shown of a change ID, or "" if it is not watched.
func (p *Plan) EvidenceOn(change string) shared.Evidence {
	watch := p.Journal.Watch
	switch {
	case watch == nil || !slices.Contains(watch.Changes, change):
		return ""
	case watch.Phase == journal.WatchAccepted:
		return shared.EvidenceAccepted
	case watch.Phase != journal.WatchSoaking:
		return shared.EvidencePending
	case watch.HasServedPods:
		return shared.EvidenceWell
	}
	return shared.EvidenceNoPods
}

func namesOfPools(pools []*gke.Pool) []string {
	return collect(pools, func(pool *gke.Pool) string { return pool.Name })
}
