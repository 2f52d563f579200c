package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/health"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/roll"
	"github.com/providergke/provider-gke/internal/workload"
)

// maxWatchedValue keeps the journal small. The value is only for people to read.
const maxWatchedValue = 100

// reachOf returns which Nodes some changes alter, or "" if the changes are not watched. A shrink is not, nor is a new
// zone: neither makes a kind of node that the pool did not have. Any label is, since it may draw a DaemonSet to the nodes.
func reachOf(changes Changes) health.Reach {
	var reach health.Reach
	for _, c := range changes {
		switch path := c.Row.Path; {
		case c.Rolls() && c.disrupts():
			return health.NewNodes
		case c.Effect() == fields.EvictsPods, path == rowLabels.Path, path == rowTaints.Path, manifest.Within(path, rowTaintConfig.Path):
			reach = health.AllNodes
		}
	}
	return reach
}

// watchFor returns the watch to store if GKE takes a candidate. With nil, the journal's watch stays, unless the candidate rolls nodes.
func (p *Plan) watchFor(c candidate) *journal.Watch {
	m, earlier, unfinished := c.move, p.Journal.Watch, p.Journal.Roll
	if m == nil {
		return nil
	}
	overtakes := c.Roll != nil && c.Roll.MovesZones() && unfinished != nil && !unfinished.MovesZones()
	switch {
	case m.reach == "" && !c.Rolls:
		return nil
	case m.reach == "", overtakes:
		// New zones rebuild no node.
		return earlier
	case m.reach == health.AllNodes && (unfinished != nil || (earlier != nil && p.outranksLabels())):
		// An edit of labels or taints must not take the place of a roll's watch.
		return nil
	case !p.isAnotherAttempt(m):
		return p.newWatch(m)
	}

	next := *earlier
	next.LastNodeAt, next.AwaitedSince = time.Time{}, time.Time{}
	if earlier.Phase == journal.WatchAccepted || p.acceptsRegression {
		next.Phase = journal.WatchAccepted
		return &next
	}
	if unfinished != nil && unfinished.Phase == roll.RolledBack {
		// All nodes are old ones again.
		return p.newWatch(m)
	}
	next.Phase, next.Regressions = journal.WatchChanging, nil
	if baseline, isTaken := p.takeBaseline(m); isTaken {
		next.Baseline = baseline.Continuing(earlier.Baseline)
	}
	return &next
}

// outranksLabels reports whether the journal's watch is of a replacement that is under way, or has a regression that stands.
func (p *Plan) outranksLabels() bool {
	return p.awaitsSuccessor() || (p.Journal.Watch.HasRegressed() && !p.isWatchEdited())
}

// isAnotherAttempt reports whether a move brings the very values that the journal's watch is for, and has no verdict on.
func (p *Plan) isAnotherAttempt(m *move) bool {
	watch := p.Journal.Watch
	if watch == nil || watch.Phase == journal.WatchSoaking || watch.Successor != m.successor || p.isWatchEdited() {
		return false
	}
	followsAnother := watch.Followed != "" && watch.Followed != p.Spec.Text(rowVersion.Path)
	isNew := func(path string) bool { return !slices.Contains(watch.Fields, path) }
	return !followsAnother && !slices.ContainsFunc(m.changes.paths(), isNew)
}

// newWatch returns nil if the cluster has not been read.
func (p *Plan) newWatch(m *move) *journal.Watch {
	baseline, isTaken := p.takeBaseline(m)
	if !isTaken || len(m.changes) == 0 {
		return nil
	}
	paths := sortedSet(m.changes.paths())
	watch := &journal.Watch{
		Phase: journal.WatchChanging, Baseline: baseline, Fields: paths, To: p.hashesOf(paths), From: map[string]string{},
		Changes: p.idsOf(m.changes), Successor: m.successor,
	}
	for _, c := range m.changes {
		watch.From[c.Row.Path] = manifest.Clip(manifest.Show(c.Row, p.valueBeforeRoll(c.Row.Path)), maxWatchedValue)
	}
	if p.follows && slices.Contains(paths, rowVersion.Path) {
		watch.Followed = p.Spec.Text(rowVersion.Path)
	}
	if p.Journal.Watch != nil {
		p.takeOverWatch(watch)
	}
	return watch
}

// valueBeforeRoll returns what the old nodes have. A pool that is half rolled may show the new value.
func (p *Plan) valueBeforeRoll(path string) any {
	if unfinished := p.Journal.Roll; unfinished != nil {
		if value, isKnown := unfinished.From[path]; isKnown {
			return value
		}
	}
	return p.Observed.Get(path)
}

// takeOverWatch adds to a new watch whatever the journal's watch has yet to find out.
func (p *Plan) takeOverWatch(watch *journal.Watch) {
	earlier, unchanged := p.Journal.Watch, p.unchangedFieldsOfWatch()
	wasUndone := p.Journal.Roll != nil && p.Journal.Roll.Phase == roll.RolledBack
	watch.Mends = earlier.Mends
	if earlier.HasRegressed() && !wasUndone {
		watch.Mends = earlier.Regressions
	}
	if earlier.Phase == journal.WatchAccepted || wasUndone || len(unchanged) == 0 {
		return
	}

	stillAsked := collect(p.disruptiveRows(), func(row *fields.Field) string { return p.ChangeID(row.Path) })
	stillAsked = append(stillAsked, collect(unchanged, p.ChangeID)...)
	inherited := slices.DeleteFunc(slices.Clone(earlier.Changes), func(id string) bool { return !slices.Contains(stillAsked, id) })
	watch.Changes = sortedSet(slices.Concat(watch.Changes, inherited))
	if earlier.Phase == journal.WatchSoaking {
		return
	}

	from := maps.Clone(watch.From)
	for _, path := range unchanged {
		watch.To[path], from[path] = earlier.To[path], earlier.From[path]
	}
	watch.Fields, watch.From = sortedSet(slices.Concat(watch.Fields, unchanged)), from
	if watch.Baseline.Reach == health.NewNodes {
		watch.Baseline = watch.Baseline.Keeping(earlier.Baseline)
		return
	}
	watch.Baseline, watch.Followed = watch.Baseline.Continuing(earlier.Baseline), earlier.Followed
}

// takeBaseline reports false if this plan has not read the cluster, as in a forecast.
func (p *Plan) takeBaseline(m *move) (_ health.Baseline, isTaken bool) {
	in := &p.Input
	if in.whyChecksAreOff() != "" || in.Sight.Access != shared.AccessOk || in.Workloads == nil || in.Workloads.Summary == nil {
		return health.Baseline{}, false
	}
	change := health.Change{Reach: m.reach, Successor: m.successor}
	if !m.reachesAllPools {
		change.Pools = namesOfPools(m.pools)
	}
	change.Machines = in.machinesOf(change.Pools)
	if m.successor != "" {
		change.Machines = in.machinesOf([]string{m.successor})
	}
	for _, impact := range p.verdictOn(m).impacts {
		if impact.Effect == workload.Stranded {
			change.Stranded = append(change.Stranded, impact.Workload)
		}
	}
	patience := health.Patience{Poll: in.Retry.Poll, StartupGrace: in.Disruption.StartupGrace(in.Retry.Poll)}
	return health.TakeBaseline(in.Workloads.Summary, change, in.Now, patience), true
}
