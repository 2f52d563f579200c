package journal

import (
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// RolledBack is the state of a roll that has been undone, while the spec still asks for it.
const RolledBack shared.RollState = "RolledBack"

// A Roll is remembered until all nodes agree again. GKE cannot be asked: a pool
// that is half rolled may show the old values or the new.
type Roll struct {
	Pool      string   `json:"pool"`
	Operation string   `json:"operation,omitempty"`
	Fields    []string `json:"fields"`
	// Earlier names the operation before this one, and AfterCancel is set if that was cancelled.
	Earlier     string `json:"earlier,omitempty"`
	AfterCancel bool   `json:"afterCancel,omitempty"`
	// From holds the fields' values before the roll, but none that is hidden or large.
	// To holds a hash of what the spec asked of each.
	From map[string]any    `json:"from,omitempty"`
	To   map[string]string `json:"to,omitempty"`

	// State is Running, Failed, Cancelled or RolledBack.
	State shared.RollState `json:"state"`
	// Back is set if Operation is a rollback.
	Back       bool      `json:"back,omitempty"`
	Attempts   int64     `json:"attempts"`
	StartedAt  time.Time `json:"startedAt"`
	NodesDone  int64     `json:"nodesDone,omitempty"`
	NodesTotal int64     `json:"nodesTotal,omitempty"`
	Cause      gke.Cause `json:"cause,omitempty"`

	// Uncounted is how many of the earlier Attempts could get no machine, and took no node out.
	Uncounted int64 `json:"uncounted,omitempty"`
	// Seen is a hash of what the spec last asked of the fields, and Edited is set if
	// that has changed since the roll stopped.
	Seen   string `json:"seen,omitempty"`
	Edited bool   `json:"edited,omitempty"`
	// Aborting is set once GKE has shown the operation as being cancelled. It may yet end in another error.
	Aborting bool `json:"aborting,omitempty"`
	// ByRevert marks our own cancel, which is no person's stop.
	ByRevert bool `json:"byRevert,omitempty"`
	// EarlyResume marks a resume that came before the stop, and so cannot lift it.
	EarlyResume bool `json:"earlyResume,omitempty"`
	// ResumeBeforeRefusal marks a resume that came before GKE refused the rollback, and so cannot give it up.
	ResumeBeforeRefusal bool `json:"resumeBeforeRefusal,omitempty"`

	// Unfinished is the roll that this change of zones has overtaken. New zones rebuild
	// no node that stays, so it is the journal's again once this one is over.
	Unfinished *Roll `json:"unfinished,omitempty"`
}

// Running reports whether GKE is at work on the roll, in either direction.
func (r *Roll) Running() bool { return r != nil && r.State == shared.RollRunning }

// rollOfRelease gives a roll that an earlier release started its record.
func (j Journal) rollOfRelease() Journal {
	w := j.Write
	if w == nil || !w.Rolls || w.Method != fields.UpdateNodePool || w.Roll != nil || j.Roll != nil {
		return j
	}
	w.Roll = &Roll{Pool: w.Pool, Fields: slices.Clone(w.Fields), State: shared.RollRunning, Attempts: 1}
	if w.Operation != "" {
		w.Roll.Operation, w.Roll.StartedAt = w.Operation, w.At
		j.Roll, w.Roll = w.Roll, nil
	}
	return j
}

// Cancelled reports whether a cancel ended the write's operation.
func (j Journal) Cancelled(op *gke.Operation) bool {
	return op.Cause == gke.Cancelled || (j.Roll.Running() && j.Roll.Aborting && op.Failure != "")
}

// endRoll notes how the roll's operation ended.
func (j Journal) endRoll(op *gke.Operation) Journal {
	if !j.Roll.Running() {
		return j
	}
	r, cancelled := *j.Roll, j.Cancelled(op)
	r.NodesDone, r.NodesTotal, j.Roll = op.NodesDone, op.NodesTotal, &r
	switch {
	case cancelled:
		r.State, r.Edited = shared.RollCancelled, false
	case r.Unfinished != nil:
		// Even after a failure, which the call's own history keeps: half-rolled nodes matter more.
		j.Roll = r.Unfinished
		return j
	case op.Failure != "":
		r.State, r.Cause = shared.RollFailed, op.Cause
	case r.Back:
		r.State, r.NodesDone, r.NodesTotal = RolledBack, 0, 0
	default:
		j.Roll = nil
	}
	if op.Failure == "" {
		// Every node has been through it, whichever call failed before.
		j = j.each(func(h *CallHistory) { h.HalfDone = false })
	}
	return j
}

// Steered notes GKE's answer to a call that acts on the running operation.
func (j Journal) Steered(w Write, e *gke.Error, now time.Time, retry RetryPolicy) Journal {
	running := j.Write
	switch j = j.Begin(w); {
	case e == nil:
		j = j.close(Succeeded, now, retry.AfterFailure, func(h *CallHistory) { h.Error = "" })
	case e.Kind == gke.Unavailable, e.Kind == gke.Throttled:
		// Sending it twice does no harm, so there is nothing to look for first.
		j = j.close(Deferred, now, retry.AfterObstacle, func(h *CallHistory) { h.noteWait(e.Message, now, retry) })
	default:
		j = j.close(Refused, now, retry.AfterFailure, func(h *CallHistory) { h.Error = e.Message })
	}
	j.Write = running
	return j
}
