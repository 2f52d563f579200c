package journal

import (
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// A Result is how a call last ended.
type Result string

// The results.
const (
	// Succeeded stays on record until a read shows that the difference has gone.
	Succeeded Result = "Succeeded"
	// Deferred is a request that met a busy cluster or a rate limit, or that got lost.
	Deferred Result = "Deferred"
	// Refused is a request that GKE answered with an error.
	Refused Result = "Refused"
	// Failed is a request that GKE took, and whose operation ended in an error.
	Failed Result = "Failed"
)

// A CallHistory is the recent past of one call under one generation of the spec. It gives the
// call its backoff, and stops a call that has no effect. Some stored keys differ from the names
// here, because stored keys never change.
type CallHistory struct {
	Generation int64  `json:"generation"`
	Result     Result `json:"outcome"`
	// Tries sets the length of the backoff. It counts the writes, less the deferred ones that endWait takes back.
	Tries   int       `json:"strikes"`
	RetryAt time.Time `json:"retryAt"`
	// Error is GKE's reason for the last refusal or failure, or for a wait that has gone on too long.
	Error string    `json:"error,omitempty"`
	Cause gke.Cause `json:"cause,omitempty"`

	// Obstacle says what a deferred call waits for. It completes "Waiting for".
	Obstacle string `json:"obstacle,omitempty"`
	// Blocker is the operation that keeps the cluster busy, if GKE has named it.
	Blocker string `json:"blocker,omitempty"`
	// Since is when GKE began to defer the call with no running operation to explain that.
	Since time.Time `json:"since,omitzero"`
	// Yields lets the object's other calls go ahead of this deferred one. At first they wait too,
	// since they would meet the same obstacle.
	Yields bool `json:"yields,omitempty"`

	// Successes counts the writes that GKE reported as done.
	Successes int `json:"successes,omitempty"`
	// Guesses counts the writes whose operation was found by a search, and succeeded.
	Guesses int `json:"guesses,omitempty"`
	// Fields are the paths of the writes that Successes and Guesses count.
	Fields []string `json:"fields,omitempty"`
	// Failures counts the operations that failed, except those that got no machine and rebuilt no node.
	Failures int64 `json:"failures,omitempty"`
	// Etag is the resource's before the last successful write.
	Etag string `json:"etag,omitempty"`
	// HalfDone marks a failed roll. The resource may show the new value while some nodes still run the old one.
	HalfDone bool `json:"halfDone,omitempty"`
	// Alone keeps the call from sharing a request with other calls, once it has been in a shared request.
	Alone bool `json:"alone,omitempty"`
}

const (
	// maxIneffectiveWrites is how often a write that rebuilds no node may succeed and change nothing.
	maxIneffectiveWrites = 3
	// maxRetryAfter bounds the wait of a deferred call. The client never asks for a longer one.
	maxRetryAfter = 30 * time.Minute
)

// NotConverging reports whether the call has succeeded so often that it must not be sent again.
// Ask it only while the resource still differs from the spec.
//
// A call that rolls nodes gets one success, since each further roll would rebuild every node for
// nothing. It gets two guesses, because a guessed operation may have been someone else's.
func (h CallHistory) NotConverging(rolls bool) bool {
	if rolls {
		return h.Successes >= 1 || h.Guesses >= 2
	}
	return h.Successes+h.Guesses >= maxIneffectiveWrites
}

// noteWait notes another deferral. After longestPolls polls of those, the call gets GKE's answer as its
// Error, which status shows, and it Yields.
// Without this, a standing refusal would read as Synced, and keep the other calls back for ever.
func (h *CallHistory) noteWait(answer string, now time.Time, retry RetryPolicy) {
	if h.Since.IsZero() {
		h.Since = storedTime(now)
	}
	if now.Sub(h.Since) >= longestPolls*retry.Poll {
		h.Error, h.Yields = answer, true
	}
}

// endWait clears what was noted of a deferral, now that GKE has given a real answer.
func (h *CallHistory) endWait() {
	// Tries that only met an obstacle must not lengthen the backoff after a failure. But if the
	// call still has the error of a failure from before the deferral, its tries stand.
	errorIsFromWaiting := h.Yields // noteWait sets the two together.
	stillHasFailure := h.Error != "" && !errorIsFromWaiting
	if h.Result == Deferred && !stillHasFailure {
		h.Tries = 0
	}
	h.Since, h.Yields = time.Time{}, false
}

// EndBackoffs makes every call due at once. It keeps the counts, so a call that has had no effect is still not sent.
func (j Journal) EndBackoffs() Journal {
	return j.editCalls(func(h *CallHistory) { h.RetryAt, h.Blocker = time.Time{}, "" })
}

// SeeBlocker notes how an operation that has deferred some calls is doing. While the operation
// runs, their wait is explained and does not turn into a failure. Once it is over, they are due.
func (j Journal) SeeBlocker(op *gke.Operation) Journal {
	return j.editCalls(func(h *CallHistory) {
		if h.Blocker != op.Name {
			return
		}
		if op.Done {
			h.RetryAt, h.Blocker = time.Time{}, ""
			return
		}
		h.Since = time.Time{}
	})
}

// WithPlausibleTimes replaces the times that lie further ahead than any pass could have set them.
// A provider with a skewed clock can leave such times, which would otherwise be obeyed without limit.
func (j Journal) WithPlausibleTimes(now time.Time, retry RetryPolicy) Journal {
	return j.editCalls(func(h *CallHistory) {
		limit := retry.longest()
		if h.Result == Deferred {
			limit = max(limit, maxRetryAfter)
		}
		if h.RetryAt.After(now.Add(limit)) {
			h.RetryAt = storedTime(now.Add(retry.AfterObstacle(h.Tries)))
		}
		if h.Since.After(now) {
			h.Since = storedTime(now)
		}
	})
}
