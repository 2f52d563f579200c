package journal

import (
	"maps"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/roll"
)

// A Roll is the record of a roll, from when GKE takes it until all nodes agree again. GKE
// cannot be asked instead: a pool that is half rolled may show the old values or the new.
type Roll struct {
	Phase roll.Phase `json:"phase"`
	Pool  string     `json:"pool"`
	// Operation is the latest one. Each attempt, and each rollback, has its own.
	Operation string    `json:"operation,omitempty"`
	StartedAt time.Time `json:"startedAt"`

	// Fields are the paths that the roll changes.
	Fields []string `json:"fields"`
	// From holds the fields' values before the roll, except secrets and large values.
	From map[string]any `json:"from,omitempty"`
	// To holds a hash of what the spec asked of each field when the roll began.
	To map[string]string `json:"to,omitempty"`
	// Followed is the version that the roll brings a pool which follows its control plane. To has no hash of that.
	Followed string `json:"followed,omitempty"`
	// Seen is one hash of what the spec asked of all the fields at the last pass.
	Seen string `json:"seen,omitempty"`
	// SeenAtStop is what Seen was when the roll last stopped, or began to be rolled back. The spec
	// has been edited since for as long as the two differ.
	SeenAtStop string `json:"seenAtStop,omitempty"`

	Attempts int64 `json:"attempts"`
	// Uncounted is how many earlier attempts do not count towards maxRollAttempts, because they got
	// no machine and took no node out. For the latest attempt, Cause and NodesDone tell that.
	Uncounted int64 `json:"uncounted,omitempty"`
	// NodesDone and NodesTotal are the progress of the latest operation when it ended.
	NodesDone  int64 `json:"nodesDone,omitempty"`
	NodesTotal int64 `json:"nodesTotal,omitempty"`
	// Cause and Failure, which is GKE's message, are set if the latest operation failed.
	Cause   gke.Cause `json:"cause,omitempty"`
	Failure string    `json:"failure,omitempty"`

	// Handled says, by annotation, what became of a person's order. An entry lasts for as long as
	// the annotation keeps its value, so that one order is never taken for two.
	Handled map[string]Handled `json:"handled,omitempty"`
}

// Handled is what became of one order. An order is an annotation that steers a roll, and its value
// is the name of the operation that it is for.
type Handled struct {
	// Operation is the annotation's value, in lower case.
	Operation string  `json:"operation"`
	Outcome   Outcome `json:"outcome"`
}

// An Outcome is what the provider has made of an order.
type Outcome string

// The outcomes.
const (
	// Accepted is a resume that lifts the halt, while the next operation has yet to start.
	Accepted Outcome = "Accepted"
	// AnswersRefusal is a resume that was set after GKE refused the rollback. It asks to do without one.
	AnswersRefusal Outcome = "AnswersRefusal"
	// Obeyed is an order that has had its effect.
	Obeyed Outcome = "Obeyed"
	// TooEarly is a resume that was set before the roll stopped. It lifts no halt, because
	// whoever set it did not know why the roll would be stopped.
	TooEarly Outcome = "TooEarly"
)

// pathOfZones is the field whose change moves a pool to other zones.
const pathOfZones = "nodeLocations"

// Running reports whether GKE is at work on the roll or on its rollback. r may be nil.
func (r *Roll) Running() bool { return r != nil && r.Phase.IsRunning() }

// Clone returns a copy that shares nothing with the roll. r may be nil.
func (r *Roll) Clone() *Roll {
	if r == nil {
		return nil
	}
	c := *r
	c.Fields, c.To, c.Handled = slices.Clone(r.Fields), maps.Clone(r.To), maps.Clone(r.Handled)
	if r.From != nil {
		c.From = fields.Doc(r.From).Clone()
	}
	return &c
}

// State returns the roll's state, as status shows it.
func (r *Roll) State() shared.RollState { return r.Phase.State() }

// MovesZones reports whether the roll adds and removes the nodes of whole zones. Such a roll
// rebuilds no node that stays, GKE cannot roll it back, and it shares no request with other fields.
func (r *Roll) MovesZones() bool { return slices.Contains(r.Fields, pathOfZones) }

// PopRoll forgets the journal's roll. If there is an Overtaken roll, that takes its place.
func (j Journal) PopRoll() Journal {
	j.Roll, j.Overtaken = j.Overtaken, nil
	return j
}

// startRoll makes a roll that GKE has just taken the journal's.
func (j Journal) startRoll(started Roll) Journal {
	switch {
	case !started.MovesZones():
		// The new roll reaches every node, and so finishes whatever came before it.
		j.Overtaken = nil
	case j.Roll != nil && !j.Roll.MovesZones():
		j.Overtaken = j.Roll
	}
	j.Roll = &started
	return j
}

// Cancelled reports whether a cancel has ended the write's operation. GKE may report another
// error for an operation that was being cancelled.
func (j Journal) Cancelled(op *gke.Operation) bool {
	wasBeingCancelled := j.Roll != nil && j.Roll.Phase.IsBeingCancelled()
	return op.Cause == gke.Cancelled || (wasBeingCancelled && op.Failure != "")
}

// endRoll moves a running roll on, now that its operation has ended.
func (j Journal) endRoll(op *gke.Operation) Journal {
	if !j.Roll.Running() {
		return j
	}
	cancelled := j.Cancelled(op)
	if j.Overtaken != nil && !cancelled {
		// The half-rolled nodes matter more than the change of zones, even if that has
		// failed. The history of its call keeps the failure. But a cancelled change of zones
		// stays as a halt, and the overtaken roll waits until that is lifted.
		return j.PopRoll()
	}

	ended := *j.Roll
	// An edit from before the stop lifts no halt. Only a rollback that was not cancelled lets an
	// edit that was made while it ran count, since such an edit says where to go afterwards.
	if cancelled || !ended.Phase.IsRollback() {
		ended.SeenAtStop = ended.Seen
	}
	ended.Phase, _ = roll.Next(ended.Phase, eventOf(op))
	ended.NodesDone, ended.NodesTotal = op.NodesDone, op.NodesTotal
	switch {
	case cancelled:
		// A cancel is no failure, so the roll gets no cause.
	case op.Failure != "":
		ended.Cause, ended.Failure = op.Cause, op.Failure
	default:
		ended.NodesDone, ended.NodesTotal = 0, 0
		// Every node has been through the operation, whichever call failed before.
		j = j.editCalls(func(h *CallHistory) { h.HalfDone = false })
	}

	if ended.Phase == roll.Over {
		return j.PopRoll()
	}
	j.Roll = &ended
	return j
}

func eventOf(ended *gke.Operation) roll.Event {
	switch {
	case ended.Cause == gke.Cancelled:
		return roll.OperationCancelled
	case ended.Failure != "":
		return roll.OperationFailed
	}
	return roll.OperationSucceeded
}
