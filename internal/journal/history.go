package journal

import (
	"maps"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// A Result is how a call last ended.
type Result string

// The results.
const (
	// Succeeded stays on record until a read shows the difference gone.
	Succeeded Result = "Succeeded"
	// Deferred is a busy cluster, a rate limit or a request that got lost.
	Deferred Result = "Deferred"
	Refused  Result = "Refused"
	Failed   Result = "Failed"
)

// A CallHistory is the recent past of one call under one generation of the spec.
type CallHistory struct {
	Generation int64     `json:"generation"`
	Result     Result    `json:"outcome"`
	Tries      int       `json:"strikes"`
	RetryAt    time.Time `json:"retryAt"`
	// Error is GKE's reason for the last refusal or failure, or for a wait that is overdue.
	Error string    `json:"error,omitempty"`
	Cause gke.Cause `json:"cause,omitempty"`
	// Obstacle is why the call was deferred, and Blocker the operation to blame.
	Obstacle string `json:"obstacle,omitempty"`
	Blocker  string `json:"blocker,omitempty"`
	// Since is when GKE began to defer the call for no reason that we could see.
	Since time.Time `json:"since,omitzero"`
	// Yields lets the object's other calls go ahead of a deferred one.
	Yields bool `json:"yields,omitempty"`
	// Successes counts the writes that GKE reported done for Fields, and Guesses
	// those that it may have done.
	Successes int      `json:"successes,omitempty"`
	Guesses   int      `json:"guesses,omitempty"`
	Fields    []string `json:"fields,omitempty"`
	// Failures counts the operations that failed, but for those that got no machine and rebuilt no node.
	Failures int64 `json:"failures,omitempty"`
	// Etag is the resource's before the last successful write.
	Etag string `json:"etag,omitempty"`
	// HalfDone marks a failed roll. The resource may show the new value while
	// some nodes still run the old one.
	HalfDone bool `json:"halfDone,omitempty"`
	// Alone keeps the call out of shared requests, after one went wrong.
	Alone bool `json:"alone,omitempty"`
}

const (
	// maxIneffectiveWrites is how often a harmless write may change nothing.
	maxIneffectiveWrites = 3
	// maxRetryAfter is more than the client ever tells a write to wait.
	maxRetryAfter = 30 * time.Minute
)

// NotConverging reports whether the brake is on. One needless roll is too many.
func (h CallHistory) NotConverging(rolls bool) bool {
	if rolls {
		return h.Successes >= 1 || h.Guesses >= 2
	}
	return h.Successes+h.Guesses >= maxIneffectiveWrites
}

// End notes that the write's operation is over.
func (j Journal) End(op *gke.Operation, now time.Time, retry RetryPolicy) Journal {
	w := j.Write
	// GKE may have applied only a part, or failed at only one. Each gets a turn of its own.
	split := len(w.Calls) > 1 && op.Cause != gke.Cancelled
	if j = j.endRoll(op); op.Failure != "" {
		if w.Slot != nil {
			j.FailedChanges = sortedSet(j.FailedChanges, w.Slot.Changes)
		}
		return j.close(Failed, now, retry.AfterFailure, func(h *CallHistory) {
			h.Error, h.Cause, h.HalfDone, h.Alone = op.Failure, op.Cause, w.Rolls, h.Alone || split
			if !op.Cause.IsShortage() || op.NodesDone > 0 {
				h.Failures++
			}
		})
	}
	return j.close(Succeeded, now, retry.AfterFailure, func(h *CallHistory) {
		h.Error, h.Cause, h.Etag, h.Fields = "", "", w.Etag, sortedSet(h.Fields, w.Fields)
		switch {
		case split:
			h.Alone = true
		case w.Guessed:
			h.Guesses++
		default:
			h.Successes++
		}
	})
}

// Lose notes that no trace of the write was found in GKE.
func (j Journal) Lose(now time.Time, retry RetryPolicy) Journal {
	if j.Roll.Running() {
		j.Roll = j.Roll.Unfinished
	}
	words := "the request got no answer"
	if j.Write.Answer != "" {
		words = j.Write.Answer
	}
	return j.close(Deferred, now, retry.AfterObstacle, func(h *CallHistory) {
		// Nothing says that another call would fare the same.
		h.Obstacle, h.Yields = "GKE to take a request that got no answer", h.Tries > 1
		h.noteWait(words, now, retry)
	})
}

// Reject notes that GKE answered the write with no operation.
func (j Journal) Reject(e *gke.Error, now time.Time, retry RetryPolicy) Journal {
	refuse := func(h *CallHistory) { h.Error, h.Cause = e.Message, e.Cause }
	switch {
	case e.Kind == gke.Unavailable && !e.NotSent:
		// It may have taken effect. The next pass looks.
		w := *j.Write
		w.Answer = e.Message
		return j.Begin(w)
	case slices.Contains([]gke.Kind{gke.Busy, gke.Throttled, gke.Stale, gke.AlreadyExists, gke.Unavailable, gke.Pending}, e.Kind):
		wait := func(n int) time.Duration { return max(retry.AfterObstacle(n), e.RetryAfter) }
		return j.close(Deferred, now, wait, func(h *CallHistory) {
			if h.Obstacle, h.Blocker = "GKE: "+e.Message, e.Blocker; e.Kind == gke.Busy {
				h.Obstacle = "the cluster, which is busy: " + e.Message
			}
			// Waiting for our own turn is no refusal.
			if e.Kind != gke.Pending && (e.Kind != gke.Throttled || !e.NotSent) {
				h.noteWait(e.Message, now, retry)
			}
		})
	case len(j.Write.Calls) > 1 && e.Kind == gke.Invalid:
		// GKE may have minded the combination, or just one of its parts.
		return j.close(Deferred, now, retry.AfterObstacle, func(h *CallHistory) {
			h.Alone, h.Obstacle = true, "the changes to be sent one by one, as GKE refused them together"
		})
	case e.Kind == gke.Unauthenticated, e.Kind == gke.NotFound:
		// These end without an edit to the spec, and should be noticed soon.
		return j.close(Refused, now, retry.AfterObstacle, refuse)
	}
	return j.close(Refused, now, retry.AfterFailure, refuse)
}

// noteWait turns a wait that has outlasted its limit into a failure. Without it a
// standing refusal would read as Synced, and keep the other calls back for ever.
func (h *CallHistory) noteWait(words string, now time.Time, retry RetryPolicy) {
	if h.Since.IsZero() {
		h.Since = instant(now)
	}
	if now.Sub(h.Since) >= longestPolls*retry.Poll {
		h.Error, h.Yields = words, true
	}
}

// EndBackoffs lets every call be tried again at once, unless it is not converging.
func (j Journal) EndBackoffs() Journal {
	return j.each(func(h *CallHistory) { h.RetryAt, h.Blocker = time.Time{}, "" })
}

// SeeBlocker notes how the operation that deferred a call is doing. One that runs
// explains the wait, and one that is over ends it.
func (j Journal) SeeBlocker(op *gke.Operation) Journal {
	return j.each(func(h *CallHistory) {
		switch {
		case h.Blocker != op.Name:
		case op.Done:
			h.RetryAt, h.Blocker = time.Time{}, ""
		default:
			h.Since = time.Time{}
		}
	})
}

// Bounded replaces the times that no pass at now could have written, as from a
// skewed clock, which would otherwise be obeyed without limit.
func (j Journal) Bounded(now time.Time, retry RetryPolicy) Journal {
	return j.each(func(h *CallHistory) {
		limit := retry.longest()
		if h.Result == Deferred {
			limit = max(limit, maxRetryAfter)
		}
		if h.RetryAt.After(now.Add(limit)) {
			h.RetryAt = instant(now.Add(retry.AfterObstacle(h.Tries)))
		}
		if h.Since.After(now) {
			h.Since = instant(now)
		}
	})
}

func (j Journal) each(edit func(*CallHistory)) Journal {
	j.Calls = maps.Clone(j.Calls)
	for call, h := range j.Calls {
		edit(&h)
		j.Calls[call] = h
	}
	return j
}

func (j Journal) close(result Result, now time.Time, wait func(tries int) time.Duration, note func(*CallHistory)) Journal {
	calls := make(map[string]CallHistory, len(j.Calls)+1)
	maps.Copy(calls, j.Calls)
	for _, call := range j.Write.Calls {
		h := calls[call]
		if h.Generation != j.Write.Generation {
			h = CallHistory{Generation: j.Write.Generation}
		}
		if result != Deferred {
			// Waiting out a busy cluster is no reason to back off from a failure for
			// longer, but neither does it forgive the failures before it.
			if h.Result == Deferred && (h.Error == "" || h.Yields) {
				h.Tries = 0
			}
			h.Since, h.Yields = time.Time{}, false
		}
		h.Tries++
		h.Result, h.Obstacle, h.Blocker, h.Etag = result, "", "", ""
		h.RetryAt = instant(now.Add(wait(h.Tries)))
		note(&h)
		calls[call] = h
	}
	j.Write, j.Calls = nil, calls
	return j
}
