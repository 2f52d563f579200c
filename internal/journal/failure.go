package journal

import (
	"cmp"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
)

// maxFailureMessage keeps the journal small, and the status of each RolloutPolicy that copies the message.
const maxFailureMessage = 200

// A Failure is the latest attempt at a target value that has gone wrong under a RolloutPolicy.
type Failure struct {
	// Change is the change ID.
	Change string `json:"change"`
	// At is when the provider saw the failure, in RFC 3339. It tells one failure from the next.
	At      string              `json:"at,omitempty"`
	Cause   shared.FailureCause `json:"cause"`
	Message string              `json:"message,omitempty"`
}

// FailureAt returns the failure at a change ID, if there is one.
func FailureAt(failures []Failure, change string) (Failure, bool) {
	at := slices.IndexFunc(failures, func(f Failure) bool { return f.Change == change })
	if at < 0 {
		return Failure{}, false
	}
	return failures[at], true
}

// Fail notes a failure at a change ID, in place of any earlier one.
func (j Journal) Fail(change string, now time.Time, cause shared.FailureCause, message string) Journal {
	failure := Failure{Change: change, At: storedTime(now).Format(time.RFC3339Nano), Cause: cause, Message: message}
	if letters := []rune(message); len(letters) > maxFailureMessage {
		failure.Message = string(letters[:maxFailureMessage]) + "..."
	}
	j = j.KeepFailures(func(f Failure) bool { return f.Change != change })
	j.Failures = append(j.Failures, failure)
	slices.SortFunc(j.Failures, func(a, b Failure) int { return cmp.Compare(a.Change, b.Change) })
	return j
}

// KeepFailures drops each failure for which keep returns false.
func (j Journal) KeepFailures(keep func(Failure) bool) Journal {
	j.Failures = slices.DeleteFunc(slices.Clone(j.Failures), func(f Failure) bool { return !keep(f) })
	if len(j.Failures) == 0 {
		j.Failures = nil
	}
	return j
}
