package client

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/gke"
)

// GKE gives many different refusals the same code, so their messages must tell them apart.
var (
	saysBusy       = regexp.MustCompile(`(?i)incompatible operation|operation \S+ is currently \w+ing\b|is currently being (created|deleted|updated|repaired)|too many operations|concurrent operations quota`)
	saysQuotaSpent = regexp.MustCompile(`(?i)\bquota exceeded\b`)
	saysStale      = regexp.MustCompile(`(?i)\betag\b|fingerprint|resource[ _]?version`)
	saysAutopilot  = regexp.MustCompile(`(?i)autopilot node pools cannot`)

	// soundsTemporary catches wordings of "busy" that saysBusy does not know. A failed
	// precondition that waiting will not meet must be shown to the user, not waited out for
	// ever. Such refusals also say "operation", "currently" and "retry", so it takes whole phrases.
	soundsTemporary = regexp.MustCompile(`(?i)\b(operation-\d|(an)?other operation|(ongoing|pending|running|concurrent|conflicting) operation|` +
		`in progress|is busy|is currently (being|\w+ing)\b|please wait|wait (for|until)|(try again|retry) (later|once|after))`)
)

// A googleError is the error in the body of one of Google's refusals.
type googleError struct {
	// Code is the HTTP status.
	Code    int    `json:"code"`
	Message string `json:"message"`
	// Status is a canonical code, such as NOT_FOUND.
	Status string `json:"status"`
	// Google gives reasons in an older list and a newer list, and may fill either.
	Errors  []errorReason `json:"errors"`
	Details []errorReason `json:"details"`
}

type errorReason struct {
	Reason string `json:"reason"`
}

// decodeGoogleError returns the error in a reply, and reports whether Google wrote the reply.
func decodeGoogleError(r reply) (googleError, bool) {
	var body struct {
		Error googleError `json:"error"`
	}
	if json.Unmarshal(r.body, &body) != nil {
		return googleError{}, false
	}
	return body.Error, body.Error.Code == r.status && body.Error.Message != ""
}

func (g googleError) reasons() []string {
	var reasons []string
	for _, entry := range slices.Concat(g.Errors, g.Details) {
		reasons = append(reasons, entry.Reason)
	}
	return reasons
}

// hasReason reports whether the status, or any reason, is one of those wanted.
func (g googleError) hasReason(wanted ...string) bool {
	given := append(g.reasons(), g.Status)
	return slices.ContainsFunc(given, func(reason string) bool { return slices.Contains(wanted, reason) })
}

// isUnknownMethod reports whether Google does not serve the route. Its front end words
// that much like a missing resource.
func (g googleError) isUnknownMethod() bool {
	return g.Code == http.StatusNotFound && strings.HasPrefix(g.Message, "Method not found")
}

func (g googleError) cause() gke.Cause {
	cause := gke.CauseOf(g.Message, g.reasons()...)
	if cause == gke.Cancelled {
		// Nobody cancels a request. "The operation was aborted" is also Google's text for a lost race.
		return gke.Other
	}
	return cause
}

func (g googleError) kind() gke.Kind {
	switch g.Code {
	case http.StatusBadRequest, http.StatusConflict, http.StatusPreconditionFailed:
		return g.kindOfBadRequestOrConflict()
	case http.StatusForbidden:
		if g.hasReason("rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED") {
			return gke.Throttled
		}
		return gke.Denied
	case http.StatusNotFound:
		if g.hasReason("notFound", "NOT_FOUND") && !g.isUnknownMethod() {
			return gke.NotFound
		}
	case http.StatusTooManyRequests:
		if saysBusy.MatchString(g.Message) {
			return gke.Busy
		}
	case http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return gke.Invalid
	}
	return kindOfStatus(g.Code)
}

// kindOfBadRequestOrConflict tries the surest signs first.
func (g googleError) kindOfBadRequestOrConflict() gke.Kind {
	failedPrecondition := g.hasReason("failedPrecondition", "FAILED_PRECONDITION")
	switch {
	case saysAutopilot.MatchString(g.Message):
		return gke.Autopilot
	case g.cause() == gke.OrgPolicy:
		// The message quotes the policy's description, which could match any pattern below.
		return gke.Invalid
	case saysBusy.MatchString(g.Message), g.hasReason("CLUSTER_ALREADY_HAS_OPERATION"):
		return gke.Busy
	case g.hasReason("alreadyExists", "ALREADY_EXISTS"):
		return gke.AlreadyExists
	case g.hasReason("aborted", "ABORTED"), g.Code == http.StatusPreconditionFailed:
		return gke.Stale
	case failedPrecondition && saysStale.MatchString(g.Message):
		return gke.Stale
	case failedPrecondition && g.cause() == gke.Other && soundsTemporary.MatchString(g.Message):
		return gke.Busy
	case g.Code == http.StatusConflict:
		return gke.Stale
	}
	return gke.Invalid
}
