package journal

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// A Write is one request to GKE. It is stored before it is sent. If the reply is then lost, the
// next pass looks for the request's operation, and does not send the request twice.
//
// Begin stores a write. Follow or Reject notes GKE's answer. End or Lose closes the write, and
// adds the result to the history of each of its calls.
type Write struct {
	// Calls name the kinds of change that the request makes. Several rolls can share one request.
	Calls  []string      `json:"calls"`
	Method fields.Method `json:"method"`
	// Pool is "" for a write to a cluster.
	Pool   string   `json:"pool,omitempty"`
	Fields []string `json:"fields,omitempty"`
	// Generation is that of the spec which asked for the write.
	Generation int64 `json:"generation"`
	// Etag is the resource's before the write. If a later read shows the same etag, that read is older than the write.
	Etag string `json:"etag,omitempty"`
	// Nodes is how many nodes the write takes out at once, and Rolls is set if it rebuilds them.
	Nodes int64     `json:"nodes,omitempty"`
	Rolls bool      `json:"rolls,omitempty"`
	At    time.Time `json:"at"`
	// Slot is what the object's RolloutPolicies allow the write to do. It is nil if the write needs no slot.
	Slot *shared.SlotRequest `json:"slot,omitempty"`
	// Roll and Watch move to the journal once GKE has taken the request.
	Roll  *Roll  `json:"roll,omitempty"`
	Watch *Watch `json:"watch,omitempty"`
	// Operation is empty until GKE has answered.
	Operation string `json:"operation,omitempty"`
	// Guessed is set if Operation was found by a search, and so may be someone else's.
	Guessed bool `json:"guessed,omitempty"`
	// Answer is what came back in place of an operation, such as the text of a 500.
	Answer string `json:"answer,omitempty"`
}

// MayHaveStarted reports whether an operation could be the one that the write started.
func (w *Write) MayHaveStarted(op *gke.Operation) bool {
	// A create must match a create, a delete a delete, and an update neither of the two.
	agreeOn := func(verb string) bool {
		operationDoes := strings.HasPrefix(op.Type, strings.ToUpper(verb))
		writeDoes := strings.HasSuffix(string(w.Method), "."+verb)
		return operationDoes == writeDoes
	}
	endedEarlier := op.Done && op.Started.Before(w.At)
	return op.Pool == w.Pool && agreeOn("create") && agreeOn("delete") && !endedEarlier
}

// Begin notes that a write is about to be sent.
func (j Journal) Begin(w Write) Journal {
	w.At = storedTime(w.At)
	j.Write = &w
	return j
}

// Follow notes the operation that carries the write out. guessed is set if a search found it.
func (j Journal) Follow(operation string, guessed bool) Journal {
	w := *j.Write
	w.Operation, w.Guessed, w.Answer = operation, guessed, ""
	if slices.Contains(w.Calls, CallDeleteBackingPool) {
		j.Draining = w.Pool
	}
	if w.Roll != nil {
		started := *w.Roll
		started.Operation, started.StartedAt = operation, w.At
		j = j.startRoll(started)
		w.Roll = nil
	}
	if w.Watch != nil || w.Rolls {
		// An unwatched roll ends an earlier watch, which would take the new nodes for its own.
		j.Watch, w.Watch = w.Watch, nil
	}
	j.Write = &w
	return j
}

// End closes a write whose operation is over.
func (j Journal) End(op *gke.Operation, now time.Time, retry RetryPolicy) Journal {
	w, wasCancelled := j.Write, j.Cancelled(op)
	j = j.endRoll(op)
	// If several calls shared the request, GKE may have applied only some, or failed at only
	// one. Each is sent alone if it is needed again, so that its own result shows.
	wasShared := len(w.Calls) > 1 && op.Cause != gke.Cancelled

	if op.Failure == "" {
		return j.closeWrite(Succeeded, now, retry.AfterFailure, func(h *CallHistory) {
			h.Error, h.Cause = "", ""
			h.Etag, h.Fields = w.Etag, sortedSet(h.Fields, w.Fields)
			switch {
			case wasShared:
				h.Alone = true
			case w.Guessed:
				h.Guesses++
			default:
				h.Successes++
			}
		})
	}

	// The RolloutPolicy halts these target values for its other members. A cancel counts too,
	// since whoever stops a roll does not want it to go on elsewhere. A regression is on record already, and says more.
	if w.Slot != nil && !j.Watch.HasRegressed() {
		cause, message := shared.CauseFailed, op.Cause.Explain(op.Failure)
		if wasCancelled {
			cause, message = shared.CauseCancelled, ""
		}
		for _, change := range w.Slot.Changes {
			j = j.Fail(change, now, cause, message)
		}
	}
	costNothing := op.Cause.IsShortage() && op.NodesDone == 0
	return j.closeWrite(Failed, now, retry.AfterFailure, func(h *CallHistory) {
		h.Error, h.Cause = op.Failure, op.Cause
		h.HalfDone = w.Rolls
		h.Alone = h.Alone || wasShared
		if !costNothing {
			h.Failures++
		}
	})
}

// Lose closes a write of which GKE has no trace.
func (j Journal) Lose(now time.Time, retry RetryPolicy) Journal {
	// GKE forgets an operation some days after its end. How the roll ended is then unknown,
	// and only the pool's own values are left to go by.
	if j.Roll.Running() {
		j = j.PopRoll()
	}
	answer := cmp.Or(j.Write.Answer, "the request got no answer")
	return j.closeWrite(Deferred, now, retry.AfterObstacle, func(h *CallHistory) {
		h.Obstacle = "GKE to take a request that got no answer"
		// Unless this was the call's first try, the other calls may go first. Nothing says that they would be lost too.
		h.Yields = h.Tries > 1
		h.noteWait(answer, now, retry)
	})
}

// passingObstacles are the answers after which the next pass may simply plan again. Stale (an old etag)
// and AlreadyExists mean that our read was out of date. Pending means that the client has not sent the request.
var passingObstacles = []gke.Kind{gke.Busy, gke.Throttled, gke.Stale, gke.AlreadyExists, gke.Unavailable, gke.Pending}

// Reject notes that the write got an error, and no operation. By the kind of error, the write stays
// open, or is closed as Deferred or as Refused.
func (j Journal) Reject(e *gke.Error, now time.Time, retry RetryPolicy) Journal {
	noteRefusal := func(h *CallHistory) { h.Error, h.Cause = e.Message, e.Cause }
	switch {
	case e.Kind == gke.Unavailable && !e.NotSent:
		// The request may have taken effect all the same. The write stays open, and the next pass searches for it.
		w := *j.Write
		w.Answer = e.Message
		j.Write = &w
		return j
	case slices.Contains(passingObstacles, e.Kind):
		return j.deferWrite(e, now, retry)
	case e.Kind == gke.Invalid && len(j.Write.Calls) > 1:
		// GKE may have minded the combination of the calls, or just one of them.
		return j.closeWrite(Deferred, now, retry.AfterObstacle, func(h *CallHistory) {
			h.Alone = true
			h.Obstacle = "the changes to be sent one by one, as GKE refused them together"
		})
	case e.Kind == gke.Unauthenticated, e.Kind == gke.NotFound:
		// These can end without an edit to the spec, so the shorter backoff applies.
		return j.closeWrite(Refused, now, retry.AfterObstacle, noteRefusal)
	}
	return j.closeWrite(Refused, now, retry.AfterFailure, noteRefusal)
}

// deferWrite closes a write that met a passing obstacle.
func (j Journal) deferWrite(e *gke.Error, now time.Time, retry RetryPolicy) Journal {
	wait := func(tries int) time.Duration { return max(retry.AfterObstacle(tries), e.RetryAfter) }
	obstacle := "GKE: " + e.Message
	if e.Kind == gke.Busy {
		obstacle = "the cluster, which is busy: " + e.Message
	}
	// A wait in the provider's own queue or rate limit never turns into a failure.
	isOwnLimit := e.Kind == gke.Pending || (e.Kind == gke.Throttled && e.NotSent)

	return j.closeWrite(Deferred, now, wait, func(h *CallHistory) {
		h.Obstacle, h.Blocker = obstacle, e.Blocker
		if !isOwnLimit {
			h.noteWait(e.Message, now, retry)
		}
	})
}

// Steered notes GKE's answer to a write that acts on the running operation, such as a cancel.
// e is nil if GKE took it. Such a write starts no operation, so the journal's own write stays as it is.
func (j Journal) Steered(steering Write, e *gke.Error, now time.Time, retry RetryPolicy) Journal {
	running := j.Write
	j = j.Begin(steering)
	switch {
	case e == nil:
		j = j.closeWrite(Succeeded, now, retry.AfterFailure, func(h *CallHistory) { h.Error = "" })
	case e.Kind == gke.Unavailable, e.Kind == gke.Throttled, e.Kind == gke.Pending:
		// Sending such a write twice does no harm, so there is nothing to search for first.
		j = j.deferWrite(e, now, retry)
	default:
		j = j.closeWrite(Refused, now, retry.AfterFailure, func(h *CallHistory) { h.Error = e.Message })
	}
	j.Write = running
	return j
}

// Succeeded reports whether a write that has been closed did what it asked. A call's history is
// dropped only once the call is no longer needed, so a call with no history counts as a success.
func (j Journal) Succeeded(w *Write) bool {
	wentWrong := func(call string) bool {
		h, kept := j.Calls[call]
		return kept && h.Result != Succeeded
	}
	return !slices.ContainsFunc(w.Calls, wentWrong)
}

// closeWrite takes the write out of the journal, and adds its result to the history of each of
// its calls. wait gives the backoff after so many tries, and details fills in the rest of a history.
func (j Journal) closeWrite(result Result, now time.Time, wait func(tries int) time.Duration, details func(*CallHistory)) Journal {
	calls := make(map[string]CallHistory, len(j.Calls)+1)
	maps.Copy(calls, j.Calls)
	for _, call := range j.Write.Calls {
		h := calls[call]
		if h.Generation != j.Write.Generation {
			h = CallHistory{Generation: j.Write.Generation}
		}
		if result != Deferred {
			h.endWait()
		}
		h.Tries++
		h.Result = result
		h.RetryAt = storedTime(now.Add(wait(h.Tries)))
		h.Obstacle, h.Blocker, h.Etag = "", "", ""
		details(&h)
		calls[call] = h
	}
	j.Write, j.Calls = nil, calls
	return j
}
