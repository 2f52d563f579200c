package plan

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
)

// maxRememberedValue keeps the journal small. A revert of a larger value counts as a new one.
const maxRememberedValue = 4096

// A roller looks after the roll of one pool: a NodePool's, or a Cluster's first.
type roller struct {
	*Plan
	name gke.PoolName
	// pool is nil if there is none to roll.
	pool *gke.Pool
	// roll is the plan's own copy of the journal's, or nil.
	roll *journal.Roll
	// reverted is set if the spec has gone back to what the old nodes run.
	reverted bool
	// resumed is set if someone has asked for a stopped roll to go on.
	resumed bool
	// brokenSuccessor is set if a pool that was built for the spec is in an error state.
	brokenSuccessor bool
}

// newRoller takes over the journal's roll. What a stopped one has left undone is
// added to the changes, whatever GKE shows.
func newRoller(p *Plan, name gke.PoolName, pool *gke.Pool) *roller {
	r := &roller{Plan: p, name: name, pool: pool}
	stored := p.Journal.Roll
	p.stoppedAt = r.failedAt
	if stored.Running() && p.Journal.Write == nil {
		stored = stored.Unfinished
	}
	if stored == nil || pool == nil || stored.Pool != pool.Name {
		p.Journal.Roll = nil
		return r
	}
	roll := *stored
	r.roll, p.Journal.Roll = &roll, &roll
	if p.Input.Deleting {
		return r
	}
	if roll.To == nil {
		// An earlier release started it, and kept no values.
		roll.To, roll.From = r.asked(roll.Fields), r.liveValues(p.Changes.at(roll.Fields))
	}
	r.migrateHashes()
	undone := r.undone()
	r.reverted = slices.ContainsFunc(roll.Fields, func(path string) bool {
		_, known := roll.From[path]
		released := p.Input.Spec.For.Get(path) == nil && p.Input.Spec.Init.Get(path) != nil
		return known && !released && roll.To[path] != r.hashOf(path) && len(undone.at([]string{path})) == 0 && !r.movesZones()
	})
	if !roll.Running() {
		for _, c := range undone.at(roll.Fields) {
			if len(p.Changes.at([]string{c.Row.Path})) == 0 {
				p.Changes = append(p.Changes, &Change{Change: c.Again()})
			}
		}
	}
	return r
}

// undone returns how the spec differs from the nodes that the roll has not reached.
func (r *roller) undone() Changes {
	before := r.Observed.Clone()
	for _, path := range r.roll.Fields {
		if before.Delete(path); r.roll.From[path] != nil {
			before.Set(path, r.roll.From[path])
		}
	}
	return collect(r.Comparison.Changes(before), func(c manifest.Change) *Change { return &Change{Change: c} })
}

// movesZones reports whether the roll adds and removes nodes, and so leaves nothing to roll back.
func (r *roller) movesZones() bool { return slices.Contains(r.roll.Fields, rowNodeLocations.Path) }

func (r *roller) hashOf(path string) string {
	if r.follows && path == rowVersion.Path {
		// A control plane that moves on is no person's edit, and must not lift a halt.
		return "follows"
	}
	return meaningOf(r.Table.Row(path), r.Input.Spec.For.Get(path))
}

// meaningOf returns a hash that is the same for every spelling of a value. row may be nil.
func meaningOf(row *fields.Field, value any) string {
	if row != nil && value != nil {
		value = manifest.Canonical(row, value)
	}
	return spellingOf(value)
}

func spellingOf(value any) string {
	text, _ := json.Marshal(value) // It came from JSON.
	return digest(string(text))
}

// migrateHashes converts a stored roll whose hashes are of the spec's spelling, as release
// 498ca67 made them. They would otherwise read as an edit, and lift the roll's halt.
func (r *roller) migrateHashes() {
	spelled, to := map[string]string{}, maps.Clone(r.roll.To)
	for _, path := range r.roll.Fields {
		spelled[path] = r.hashOf(path)
		if !r.follows || path != rowVersion.Path {
			spelled[path] = spellingOf(r.Input.Spec.For.Get(path))
		}
		if to[path] == spelled[path] {
			to[path] = r.hashOf(path)
		}
	}
	r.roll.To = to
	if r.roll.Seen == spellingOf(spelled) {
		r.roll.Seen = r.askedHash(r.roll.Fields)
	}
}

func (r *roller) asked(paths []string) map[string]string {
	hashes := map[string]string{}
	for _, path := range paths {
		hashes[path] = r.hashOf(path)
	}
	return hashes
}

func (r *roller) askedHash(paths []string) string { return spellingOf(r.asked(paths)) }

func (r *roller) liveValues(changes Changes) map[string]any {
	values := map[string]any{}
	for _, c := range changes {
		value := r.Observed.Get(c.Row.Path)
		if text, _ := json.Marshal(value); len(text) <= maxRememberedValue && !manifest.Hidden(c.Row) {
			values[c.Row.Path] = value
		}
	}
	return values
}

// sameTarget reports whether the spec still asks of the paths what the roll was for.
func (r *roller) sameTarget(paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool { return r.roll.To[path] != r.hashOf(path) })
}

// record returns what to remember of a roll that is about to start.
func (r *roller) record(changes Changes) *journal.Roll {
	paths := changes.paths()
	next := &journal.Roll{
		Pool: r.pool.Name, Fields: paths, From: r.liveValues(changes), To: r.asked(paths), Seen: r.askedHash(paths),
		State: shared.RollRunning, Attempts: 1,
	}
	last := r.Journal.Roll
	switch zones := slices.Contains(paths, rowNodeLocations.Path); {
	case last == nil:
	case zones && !slices.Contains(last.Fields, rowNodeLocations.Path):
		next.Unfinished, last = last, nil
	case zones:
		next.Unfinished = last.Unfinished
	case last.Unfinished != nil:
		last = last.Unfinished
	}
	if last != nil {
		next.Earlier, next.AfterCancel = last.Operation, last.State == shared.RollCancelled
		maps.Copy(next.From, last.From)
		maps.DeleteFunc(next.From, func(path string, _ any) bool {
			_, known := last.From[path]
			return !slices.Contains(paths, path) || (slices.Contains(last.Fields, path) && !known)
		})
		if !last.Back && !last.Edited && !r.resumed && r.sameTarget(paths) {
			next.Attempts += last.Attempts
			next.Uncounted = last.Attempts - r.countedAttempts(last)
		}
	}
	return next
}

func (r *roller) phase() string {
	if op := r.Input.Running; op != nil && op.Stage != "" {
		return op.Stage
	}
	return r.pool.Phase
}

// describe fills in status.roll.
func (r *roller) describe() {
	roll := r.Journal.Roll
	if roll == nil {
		return
	}
	r.Roll = &shared.Roll{
		State: roll.State, Operation: roll.Operation, Fields: roll.Fields, StartedAt: Timestamp(roll.StartedAt),
		Attempts: roll.Attempts, NodesDone: roll.NodesDone, NodesTotal: roll.NodesTotal, Cause: string(roll.Cause),
	}
	if op := r.Input.Running; op != nil && roll.Running() {
		r.Roll.NodesDone, r.Roll.NodesTotal = min(op.NodesDone, op.NodesTotal), op.NodesTotal
	}
	if r.Pool != nil && r.Pool.Capacity.Nodes != nil && !roll.Back {
		r.Roll.NodesTotal = cmp.Or(r.Roll.NodesTotal, *r.Pool.Capacity.Nodes)
	}
	switch {
	case roll.State == journal.RolledBack:
		r.Roll.State = shared.RollCancelled
	case !roll.Running():
	case roll.Back:
		r.Roll.State = shared.RollRollingBack
	case r.phase() == gke.PhaseSoaking:
		r.Roll.State, r.Roll.SoakEndsAt = shared.RollSoaking, Timestamp(r.pool.SoakEnds)
	}
}

// nodesLeft returns how many of a pool's nodes the roll leaves on something that the spec does not ask.
func (r *roller) nodesLeft(total int64) int64 {
	switch s := r.Roll; {
	case r.roll.State == journal.RolledBack:
		return total
	case r.roll.Back && r.reverted:
		return max(s.NodesTotal-s.NodesDone, 0)
	case r.reverted:
		return s.NodesDone
	case r.roll.Back:
		return total
	default:
		return max(total-s.NodesDone, 0)
	}
}

// Timestamp returns a time as status shows it, or "" for none.
func Timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// noRollback says why GKE cannot undo the roll, or returns "".
func (r *roller) noRollback() string {
	live, _ := r.pool.Doc() // It has been decoded before.
	switch {
	case r.movesZones():
		return "a change of zones"
	case r.pool.Strategy == strategyBlueGreen && live.Get(rowAutoscaledRollout.APIPath) != nil && r.followsStrategy():
		return "an autoscaled blue-green upgrade"
	}
	return ""
}

func (r *roller) followsStrategy() bool {
	return slices.ContainsFunc(r.roll.Fields, func(path string) bool {
		row := cmp.Or(r.Table.Row(path), &fields.Field{})
		return row.Call != nil && row.Call.FollowsStrategy
	})
}
