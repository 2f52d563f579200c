package gke

import (
	"errors"
	"fmt"
	"regexp"
	"time"
)

// A Kind says what a caller should do about an error.
type Kind int

// The kinds of error.
const (
	// NotFound is Google's own 404. It proves absence only on a fresh read.
	NotFound Kind = iota + 1
	// AlreadyExists refuses a create. Look again.
	AlreadyExists
	// Busy means that another operation is in the way. Wait.
	Busy
	// Stale means that an etag or fingerprint is out of date. Read again.
	Stale
	// Throttled means that a rate limit, Google's or ours, was reached.
	Throttled
	// Invalid means that the request will not succeed as it is.
	Invalid
	// Denied means that a permission, an API or a resource quota is lacking.
	Denied
	// Unauthenticated means that the credentials were not accepted.
	Unauthenticated
	// Autopilot means that GKE manages this cluster's pools itself.
	Autopilot
	// Unavailable means that there was no usable answer. Unless the error is
	// NotSent, a write may have taken effect.
	Unavailable
	// Pending means that Google is slow and the caller was spared the wait.
	// Nothing has failed and nothing was written. Ask again after RetryAfter.
	Pending
)

// String returns the kind's name.
func (k Kind) String() string {
	names := [...]string{
		"None", "NotFound", "AlreadyExists", "Busy", "Stale", "Throttled", "Invalid",
		"Denied", "Unauthenticated", "Autopilot", "Unavailable", "Pending",
	}
	if k < 0 || int(k) >= len(names) {
		return fmt.Sprintf("Kind(%d)", int(k))
	}
	return names[k]
}

// An Error is a classified failure. Callers share it and must not modify it.
type Error struct {
	Kind Kind
	// Cause is set if Google refused the request.
	Cause Cause
	// Message is Google's words, less whatever changes from one try to the next.
	Message string
	// RetryAfter is how long to wait, or 0 if nobody said.
	RetryAfter time.Duration
	// Blocker is the operation that a Busy error names, if it names one.
	Blocker string
	// NotSent means that a write never left, so it had no effect.
	NotSent bool
	// QuotaSpent means that Google blames the project's rate, not one resource.
	QuotaSpent bool
	// APIDisabled means that the API is off in the project that is charged for the request.
	APIDisabled bool
	// NoMethod means that Google does not serve the method, which says nothing of the resource.
	NoMethod bool
}

func (e *Error) Error() string { return e.Message }

// AsError returns the Error in err's chain, or nil for nil. Any other error is
// taken as Unavailable, which promises nothing.
func AsError(err error) *Error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Kind: Unavailable, Message: StableText(err.Error())}
}

// KindOf returns the kind of err, or 0 for nil.
func KindOf(err error) Kind {
	if err == nil {
		return 0
	}
	return AsError(err).Kind
}

var (
	namesCluster = regexp.MustCompile(`(?i)/clusters/[a-z0-9-]+([^/a-z0-9-]|$)|\bcluster (named )?["']`)
	namesPool    = regexp.MustCompile(`(?i)node ?pool ["']|/nodePools/`)
)

// IsClusterMissing reports whether err says that the cluster does not exist,
// as opposed to a pool or an operation in it.
func IsClusterMissing(err error) bool {
	e := AsError(err)
	return e != nil && e.Kind == NotFound && namesCluster.MatchString(e.Message) && !e.NamesPool()
}

// NamesPool reports whether the message is about a node pool.
func (e *Error) NamesPool() bool { return namesPool.MatchString(e.Message) }

// Invalidf returns the error for a request that is not fit to send.
func Invalidf(format string, args ...any) error {
	return &Error{Kind: Invalid, Message: fmt.Sprintf(format, args...), NotSent: true}
}

// Unavailablef returns the error for an answer that cannot be used.
func Unavailablef(format string, args ...any) *Error {
	return &Error{Kind: Unavailable, Message: fmt.Sprintf(format, args...)}
}
