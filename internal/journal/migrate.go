package journal

import (
	"maps"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/roll"
)

// This file holds all that reads the formats of earlier releases. test/released runs the
// provider on what each of them stored.

// journalV1 is a journal of version 1, whose rolls have flags in place of a phase.
// Its fields hide the Journal's own of the same keys.
type journalV1 struct {
	Journal
	Write *writeV1 `json:"write"`
	Roll  *rollV1  `json:"roll"`
	// FailedChanges are the change IDs that release 498ca67 stored in place of failures.
	FailedChanges []string `json:"failedChanges"`
}

type writeV1 struct {
	Write
	Roll *rollV1 `json:"roll"`
}

// rollV1 is a roll as release 498ca67 stored it.
type rollV1 struct {
	Roll
	// State is Running, Failed, Cancelled or RolledBack.
	State string `json:"state"`
	// Back is set if the latest operation is a rollback.
	Back bool `json:"back"`
	// Edited is set if the fields were edited after the roll stopped, or during its rollback.
	Edited bool `json:"edited"`
	// Aborting is set if GKE showed the operation as being cancelled.
	Aborting bool `json:"aborting"`
	// ByRevert is set if the cancel was the provider's own.
	ByRevert bool `json:"byRevert"`
	// EarlyResume is set if a resume came before the roll stopped.
	EarlyResume bool `json:"earlyResume"`
	// ResumeBeforeRefusal is set if a resume came before GKE refused the rollback.
	ResumeBeforeRefusal bool `json:"resumeBeforeRefusal"`
	// Earlier is the operation before the latest, and AfterCancel is set if that was cancelled.
	Earlier     string `json:"earlier"`
	AfterCancel bool   `json:"afterCancel"`
	// Unfinished is the roll that this change of zones has overtaken.
	Unfinished *rollV1 `json:"unfinished"`
}

func parseV1(text string) (Journal, error) {
	var old journalV1
	if err := decode(text, &old); err != nil {
		return Journal{}, err
	}
	j := old.Journal
	j.Roll = old.Roll.migrate()
	if old.Roll != nil {
		j.Overtaken = old.Roll.Unfinished.migrate()
	}
	if j.Roll != nil && j.Roll.Cause != "" {
		// Version 1 kept GKE's message only in the history of the roll's call.
		_, failed := j.FirstCall(func(h CallHistory) bool { return h.Result == Failed && h.HalfDone })
		j.Roll.Failure = failed.Error
	}
	for _, change := range old.FailedChanges {
		failure := Failure{Change: change, Cause: shared.CauseFailed}
		if j.Roll != nil && j.Roll.Failure == "" && !j.Roll.Running() {
			failure.Cause = shared.CauseCancelled
		}
		j.Failures = append(j.Failures, failure)
	}
	if old.Write != nil {
		j.Write = &old.Write.Write
		j.Write.Roll = old.Write.Roll.migrate()
	}
	return j.withRecordOfRoll(), nil
}

// editedSinceStop stands for the hash that a roll of version 1 did not keep. It differs from every hash.
const editedSinceStop = "edited"

// migrate returns the roll in today's form. old may be nil.
func (old *rollV1) migrate() *Roll {
	if old == nil {
		return nil
	}
	migrated := old.Roll
	migrated.Phase = old.phase()
	migrated.Handled = old.handled()
	migrated.SeenAtStop = old.Seen
	if old.Edited {
		migrated.SeenAtStop = editedSinceStop
	}
	return &migrated
}

func (old *rollV1) phase() roll.Phase {
	if old.Back || old.State == "RolledBack" {
		return old.phaseOfRollback()
	}
	running := old.State == "Running"
	switch {
	case running && old.ByRevert:
		return roll.Reverting
	case running && old.Aborting:
		return roll.Cancelling
	case running:
		return roll.Rolling
	case old.State == "Cancelled" && old.ByRevert:
		return roll.Interrupted
	case old.State == "Failed":
		// The next pass finds out whether it has attempts left.
		return roll.Failed
	}
	return roll.Cancelled
}

func (old *rollV1) phaseOfRollback() roll.Phase {
	running := old.State == "Running"
	switch {
	case running && old.Aborting:
		return roll.CancellingRollback
	case running:
		return roll.RollingBack
	case old.State == "RolledBack":
		return roll.RolledBack
	case old.State == "Failed":
		return roll.RollbackFailed
	}
	return roll.RollbackCancelled
}

// handled returns the orders that the flags may stand for. The next pass drops each entry whose
// annotation turns out not to be set.
func (old *rollV1) handled() map[string]Handled {
	handled := map[string]Handled{}
	if earlier := strings.ToLower(old.Earlier); earlier != "" {
		startedBy := shared.AnnotationResume
		if old.Back {
			startedBy = shared.AnnotationRollback
		}
		handled[startedBy] = Handled{Operation: earlier, Outcome: Obeyed}
		if old.AfterCancel {
			handled[shared.AnnotationCancel] = Handled{Operation: earlier, Outcome: Obeyed}
		}
	}

	latest := strings.ToLower(old.Operation)
	if old.ResumeBeforeRefusal {
		handled[shared.AnnotationResume] = Handled{Operation: latest, Outcome: Accepted}
	}
	if old.EarlyResume {
		handled[shared.AnnotationResume] = Handled{Operation: latest, Outcome: TooEarly}
	}
	return handled
}

// withRecordOfRoll adds the record of a roll that release 48a0231 has in flight. That release stored only the write.
func (j Journal) withRecordOfRoll() Journal {
	w := j.Write
	if w == nil || !w.Rolls || w.Method != fields.UpdateNodePool || w.Roll != nil || j.Roll != nil {
		return j
	}
	record := &Roll{Phase: roll.Rolling, Pool: w.Pool, Fields: slices.Clone(w.Fields), Attempts: 1}
	if w.Operation == "" {
		w.Roll = record
		return j
	}
	record.Operation, record.StartedAt = w.Operation, w.At
	j.Roll = record
	return j
}

// RollValues are what today's spec and pool say of a roll's fields.
type RollValues struct {
	// ByMeaning has a hash of the spec's value of each field, which is the same for every spelling of that value.
	ByMeaning map[string]string
	// BySpelling has a hash of each value as it is written.
	BySpelling map[string]string
	// Live has the pool's values of the fields that differ from the spec.
	Live map[string]any
}

// WithValues finishes the migration of a roll, as far as that needs the spec.
//
// Release 48a0231 stored no values. Release 498ca67 hashed them by their spelling, and
// such a hash would read as an edit, and lift the roll's halt.
func (r Roll) WithValues(values RollValues) Roll {
	if r.To == nil {
		r.To, r.From = values.ByMeaning, values.Live
		r.Seen = Hash(values.ByMeaning)
		r.SeenAtStop = r.Seen
		return r
	}
	r.To = maps.Clone(r.To)
	for _, path := range r.Fields {
		if r.To[path] == values.BySpelling[path] {
			r.To[path] = values.ByMeaning[path]
		}
	}
	for _, hash := range []*string{&r.Seen, &r.SeenAtStop} {
		if *hash == "" || *hash == Hash(values.BySpelling) {
			*hash = Hash(values.ByMeaning)
		}
	}
	return r
}

// ownsUnsigned reports whether records that name no object belong to the object that has
// them. Release 48a0231 wrote such records. A copy of an object has no status, so the status shows whose they are.
func ownsUnsigned(r Records, status shared.Status, observedID string) bool {
	pin := r[shared.AnnotationPool] + r[shared.AnnotationCluster]
	return pin == "" || pin == observedID || status.Operation != nil
}
