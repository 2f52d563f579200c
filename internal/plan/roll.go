package plan

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/replace"
	"github.com/providergke/provider-gke/internal/roll"
)

// This file keeps the record of a roll: what the roll is for, and what the old nodes have.
// rollsteer.go moves the roll through its phases.

// maxRememberedValue keeps the journal small, in bytes. Going back to a larger value is not seen as a revert.
const maxRememberedValue = 4096

// A roller looks after the roll of one pool: that of a NodePool, or the default pool of a Cluster.
type roller struct {
	*Plan
	// pool is nil for a Cluster that has no default pool of its own.
	pool *gke.Pool
	// record is the plan's own copy of the journal's roll, or nil.
	record *journal.Roll

	// reverted is set if the spec has gone back to a value that the old nodes have.
	reverted bool
	// resumed is set if a person has asked, in time, for the stopped roll to go on.
	resumed bool
	// successorIsBroken is set if a successor that was built for the spec is in an error state.
	successorIsBroken bool
}

// newRoller takes over the journal's roll. Call it once the plan has its changes, since it adds
// to them whatever a stopped roll has left undone.
func newRoller(p *Plan, pool *gke.Pool) *roller {
	r := &roller{Plan: p, pool: pool}
	p.failureAt = r.failureAt

	// A roll cannot be running without its write, unless someone has edited the journal.
	if p.Journal.Roll.Running() && p.Journal.Write == nil {
		p.Journal = p.Journal.PopRoll()
	}
	if stored := p.Journal.Roll; stored == nil || pool == nil || stored.Pool != pool.Name {
		// The roll's pool, and its nodes, have gone.
		p.Journal.Roll, p.Journal.Overtaken = nil, nil
		return r
	}
	r.record = p.Journal.Roll.Clone()
	p.Journal.Roll = r.record
	if p.Input.Deleting {
		return r
	}

	*r.record = r.record.WithValues(r.valuesOf(r.record.Fields))
	r.record.Seen = journal.Hash(r.hashesOf(r.record.Fields))
	ofOldNodes := r.changesOfOldNodes()
	r.reverted = r.isReverted(ofOldNodes)
	// After a rollback the nodes agree, so new values are compared with the pool as GKE shows it.
	startsAfresh := r.record.Phase == roll.RolledBack && r.isEdited()
	if !r.record.Running() && !startsAfresh {
		r.addUndoneChanges(ofOldNodes)
	}
	return r
}

// isEdited reports whether the spec asks something else of a stopped roll's fields than when the roll stopped.
func (r *roller) isEdited() bool { return r.record.Seen != r.record.SeenAtStop }

// changesOfOldNodes returns how the spec differs from the nodes that the roll has not reached.
func (r *roller) changesOfOldNodes() Changes {
	old := r.Observed.Clone()
	for _, path := range r.record.Fields {
		old.Delete(path)
		if value := r.record.From[path]; value != nil {
			old.Set(path, value)
		}
	}
	return collect(r.Comparison.Changes(old), func(c manifest.Change) *Change { return &Change{Change: c} })
}

// isReverted reports whether any field of the roll has been edited back to what the old nodes have.
func (r *roller) isReverted(ofOldNodes Changes) bool {
	if r.record.MovesZones() {
		// Going back to the old zones is an ordinary edit.
		return false
	}
	spec := r.Input.Spec
	return slices.ContainsFunc(r.record.Fields, func(path string) bool {
		_, oldValueIsKnown := r.record.From[path]
		wasEdited := r.record.To[path] != r.hashOf(path)
		matchesOldNodes := len(ofOldNodes.at([]string{path})) == 0
		// Moving a field to initProvider lets go of it, and does not ask for the old value.
		movedToInitProvider := spec.For.Get(path) == nil && spec.Init.Get(path) != nil
		return oldValueIsKnown && wasEdited && matchesOldNodes && !movedToInitProvider
	})
}

// addUndoneChanges adds the changes that the old nodes of a stopped roll still need. GKE may show
// the new values for the whole pool, so the comparison alone would find none.
func (r *roller) addUndoneChanges(ofOldNodes Changes) {
	for _, c := range ofOldNodes.at(r.record.Fields) {
		if len(r.Changes.at([]string{c.Row.Path})) == 0 {
			r.Changes = append(r.Changes, &Change{Change: c.Again()})
		}
	}
}

// followedVersion stands for the version of a pool that follows its control plane, in place of a
// hash. A control plane that moves on is no person's edit, and must not lift a halt.
const followedVersion = "follows"

// hashOf returns a hash of what the spec asks of a path. It is the same for every spelling of a value.
func (p *Plan) hashOf(path string) string {
	if p.follows && path == rowVersion.Path {
		return followedVersion
	}
	value := p.Input.Spec.For.Get(path)
	if row := p.Table.Row(path); row != nil && value != nil {
		value = manifest.Canonical(row, value)
	}
	return journal.Hash(value)
}

func (p *Plan) hashesOf(paths []string) map[string]string {
	hashes := map[string]string{}
	for _, path := range paths {
		hashes[path] = p.hashOf(path)
	}
	return hashes
}

// valuesOf returns what the migration of an older roll needs to know of its fields.
func (r *roller) valuesOf(paths []string) journal.RollValues {
	values := journal.RollValues{ByMeaning: r.hashesOf(paths), BySpelling: r.hashesOf(paths), Live: r.liveValues(r.Changes.at(paths))}
	for _, path := range paths {
		if values.ByMeaning[path] != followedVersion {
			values.BySpelling[path] = journal.Hash(r.Input.Spec.For.Get(path))
		}
	}
	return values
}

// liveValues returns the pool's values of the changes' fields, except those that are hidden or too large to store.
func (r *roller) liveValues(changes Changes) map[string]any {
	values := map[string]any{}
	for _, c := range changes {
		value := r.Observed.Get(c.Row.Path)
		text, _ := json.Marshal(value) // It came from JSON.
		if len(text) <= maxRememberedValue && !manifest.Hidden(c.Row) {
			values[c.Row.Path] = value
		}
	}
	return values
}

// stillAsksFor reports whether the spec asks of the paths what it did when a roll began.
func (r *roller) stillAsksFor(record *journal.Roll, paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool { return record.To[path] != r.hashOf(path) })
}

// WriteIsFor reports whether the write in flight is known to bring the spec's present value of a path.
// After an edit it may be bringing an older one, which the journal does not hold.
func (p *Plan) WriteIsFor(path string) bool {
	write, record := p.Journal.Write, p.Journal.Roll
	switch {
	case write == nil || !slices.Contains(write.Fields, path):
		return false
	case record.Running() && !record.Phase.IsRollback():
		return (&roller{Plan: p}).stillAsksFor(record, []string{path})
	}
	return write.Generation == p.Input.Generation
}

// recordOfRoll returns what to store if GKE takes a request that rolls the nodes for some changes.
func (r *roller) recordOfRoll(changes Changes) *journal.Roll {
	paths := changes.paths()
	next := &journal.Roll{
		Phase: roll.Rolling, Pool: r.pool.Name, Fields: paths, Attempts: 1,
		From: r.liveValues(changes), To: r.hashesOf(paths), Seen: journal.Hash(r.hashesOf(paths)),
	}
	if r.follows && slices.Contains(paths, rowVersion.Path) {
		next.Followed = r.Spec.Text(rowVersion.Path)
	}
	last := r.rollContinuedBy(next)
	if last == nil {
		return next
	}

	// The pool may show values that only the rebuilt nodes have, so the last roll knows better what the old nodes have.
	for _, path := range last.Fields {
		delete(next.From, path)
		if old, known := last.From[path]; known && slices.Contains(paths, path) {
			next.From[path] = old
		}
	}
	next.Handled = obeyedOrders(last)
	if r.resumed {
		next.Handled[shared.AnnotationResume] = r.obeyed(shared.AnnotationResume)
	}
	if last.Phase == roll.Failed && !r.resumed && r.stillAsksFor(last, paths) {
		r.countAsRetry(next, last)
	}
	return next
}

// rollContinuedBy returns the unfinished roll that a new roll takes the place of, or nil. A change
// of zones rebuilds no node that stays, so it continues only another change of zones.
func (r *roller) rollContinuedBy(next *journal.Roll) *journal.Roll {
	last := r.Journal.Roll
	switch {
	case last == nil, next.MovesZones() && !last.MovesZones():
		return nil
	case !next.MovesZones() && r.Journal.Overtaken != nil:
		return r.Journal.Overtaken
	}
	return last
}

// recordOfRollback returns what to store if GKE takes the request to roll back.
func (r *roller) recordOfRollback() *journal.Roll {
	last := r.record
	back := &journal.Roll{
		Phase: roll.RollingBack, Pool: last.Pool, Fields: last.Fields, Attempts: 1,
		From: last.From, To: last.To, Followed: last.Followed, Seen: last.Seen, SeenAtStop: last.Seen, Handled: obeyedOrders(last),
	}
	if r.isUndoDue() && !r.reverted && !r.canObeyRollback() {
		// New values that wait for this rollback go on after it.
		back.SeenAtStop = journal.Hash(last.To)
	}
	if r.resumed {
		back.Handled[shared.AnnotationResume] = r.obeyed(shared.AnnotationResume)
	}
	if r.isOrdered(shared.AnnotationRollback) {
		back.Handled[shared.AnnotationRollback] = r.obeyed(shared.AnnotationRollback)
	}
	failedBefore := last.Phase == roll.RollbackFailed || last.Phase == roll.RollbackExhausted
	if failedBefore && !r.resumed && (!r.isEdited() || r.isUndoDue()) {
		r.countAsRetry(back, last)
	}
	return back
}

// obeyedOrders returns the orders that have had their effect on a roll. Its next operation
// keeps them, so that their annotations are not reported as naming the wrong operation.
func obeyedOrders(record *journal.Roll) map[string]journal.Handled {
	obeyed := map[string]journal.Handled{}
	maps.Copy(obeyed, record.Handled)
	maps.DeleteFunc(obeyed, func(_ string, h journal.Handled) bool { return h.Outcome != journal.Obeyed })
	return obeyed
}

// kindWithoutRollback returns "" if GKE can roll the roll back. Otherwise it names the kind of roll, to follow "no rollback for".
func (r *roller) kindWithoutRollback() string {
	live, _ := r.pool.Doc() // It has been decoded before.
	switch {
	case r.record.MovesZones():
		return "a change of zones"
	case r.isBlueGreen(r.record) && live.Get(rowAutoscaledRollout.APIPath) != nil:
		return "an autoscaled blue-green upgrade"
	}
	return ""
}

// isBlueGreen reports whether GKE makes a roll blue-green. Even on a blue-green pool, it rolls most fields by surge.
func (r *roller) isBlueGreen(record *journal.Roll) bool {
	return r.pool.Strategy == strategyBlueGreen && slices.ContainsFunc(record.Fields, func(path string) bool {
		row := r.Table.Row(path)
		return row != nil && row.Call != nil && row.Call.FollowsStrategy
	})
}

// failureAt says how the roll, or the successor, has failed at what the spec asks of a path. The cause is ""
// if neither has. A roll counts as cancelled from when it is told to stop, since GKE may take long over that.
func (r *roller) failureAt(path string) (cause shared.FailureCause, message string) {
	if r.course() != replace.AsSpecified && touches(r.Journal.Drain.Fields, path) && len(r.Changes.at([]string{path})) > 0 {
		return shared.CauseCancelled, ""
	}
	if r.successorIsBroken {
		// A successor is built at the old pool's size, so it says nothing about nodeCount.
		if path != rowNodeCount.Path && len(r.Changes.at([]string{path})) > 0 {
			return shared.CauseFailed, "its successor is broken"
		}
		return "", ""
	}
	record := r.Journal.Roll
	if record == nil || (record.Running() && !record.Phase.IsRollback() && !record.Phase.IsBeingCancelled()) {
		return "", ""
	}

	wasForValue := slices.ContainsFunc(record.Fields, func(rolled string) bool {
		return manifest.Related(rolled, path) && r.stillAsksFor(record, []string{rolled})
	})
	// A control plane that has moved on gives its pool a new value, and that is no retry.
	followsAnother := r.follows && path == rowVersion.Path && record.Followed != r.Spec.Text(path)
	switch {
	case !wasForValue, followsAnother:
		return "", ""
	case record.Failure == "" || record.Phase.IsRollback():
		return shared.CauseCancelled, ""
	}
	return shared.CauseFailed, record.Cause.Explain(record.Failure)
}
