package client

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// maxRetryAfter keeps one absurd header from stopping a project for days.
const maxRetryAfter = 15 * time.Minute

var (
	namesOperation = regexp.MustCompile(`\boperation-[0-9A-Za-z]+(-[0-9A-Za-z]+)*`)
	saysBusy       = regexp.MustCompile(`(?i)incompatible operation|operation \S+ is currently \w+ing\b|is currently being (created|deleted|updated|repaired)|too many operations|concurrent operations quota`)
	saysQuotaSpent = regexp.MustCompile(`(?i)\bquota exceeded\b`)
	saysStale      = regexp.MustCompile(`(?i)\betag\b|fingerprint|resource[ _]?version`)
	saysAutopilot  = regexp.MustCompile(`(?i)autopilot node pools cannot`)
)

type errorReason struct {
	Reason string `json:"reason"`
}

// A googleError is the inside of Google's error envelope.
type googleError struct {
	Code    int           `json:"code"`
	Message string        `json:"message"`
	Status  string        `json:"status"`
	Errors  []errorReason `json:"errors"`
	Details []errorReason `json:"details"`
}

func (r googleError) is(reasons ...string) bool {
	return slices.ContainsFunc(reasons, func(reason string) bool {
		return r.Status == reason || slices.Contains(r.Errors, errorReason{reason}) || slices.Contains(r.Details, errorReason{reason})
	})
}

// noMethod tells an unknown route, which Google's front end words much like a missing resource.
func (r googleError) noMethod() bool {
	return r.Code == http.StatusNotFound && strings.HasPrefix(r.Message, "Method not found")
}

func (r googleError) cause() gke.Cause {
	var codes []string
	for _, e := range slices.Concat(r.Errors, r.Details) {
		codes = append(codes, e.Reason)
	}
	// "The operation was aborted" is also Google's text for a lost race.
	if cause := gke.CauseOf(r.Message, codes...); cause != gke.Cancelled {
		return cause
	}
	return gke.Other
}

// classifyReply turns a reply other than 2xx into an Error.
func classifyReply(api api, r *reply) *gke.Error {
	var envelope struct {
		Error googleError `json:"error"`
	}
	e := &gke.Error{RetryAfter: retryAfter(r.header.Get("Retry-After"))}
	if json.Unmarshal(r.body, &envelope) != nil || envelope.Error.Code != r.status || envelope.Error.Message == "" {
		// Something in between answered, and it knows nothing of the resource.
		e.Kind = kindOfStatus(r.status)
		e.Message = fmt.Sprintf("the %s API's endpoint answered HTTP %d without a Google error: check the endpoint and any proxy if this lasts", api, r.status)
		return e
	}
	e.Kind, e.Message = envelope.Error.kind(), gke.StableText(envelope.Error.Message)
	e.Cause, e.NoMethod = envelope.Error.cause(), envelope.Error.noMethod()
	e.QuotaSpent = e.Kind == gke.Throttled && (envelope.Error.is("RATE_LIMIT_EXCEEDED") || saysQuotaSpent.MatchString(e.Message))
	e.APIDisabled = e.Kind == gke.Denied && envelope.Error.is("SERVICE_DISABLED", "accessNotConfigured")
	if api == computeAPI && e.Kind == gke.Throttled {
		// Compute reports a spent rate quota with a 403, and sends no Retry-After.
		e.QuotaSpent = e.QuotaSpent || r.status == http.StatusForbidden
		if e.QuotaSpent && e.RetryAfter == 0 {
			e.RetryAfter = untilComputeRefills()
		}
	}
	if e.Kind == gke.Busy {
		e.Blocker = namesOperation.FindString(e.Message)
	}
	return e
}

func kindOfStatus(status int) gke.Kind {
	switch status {
	case http.StatusUnauthorized:
		return gke.Unauthenticated
	case http.StatusTooManyRequests:
		return gke.Throttled
	}
	return gke.Unavailable
}

func (r googleError) kind() gke.Kind {
	switch r.Code {
	case http.StatusBadRequest, http.StatusConflict, http.StatusPreconditionFailed:
		return r.kindOfConflict()
	case http.StatusForbidden:
		if r.is("rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED") {
			return gke.Throttled
		}
		return gke.Denied
	case http.StatusNotFound:
		if r.is("notFound", "NOT_FOUND") && !r.noMethod() {
			return gke.NotFound
		}
	case http.StatusTooManyRequests:
		if saysBusy.MatchString(r.Message) {
			return gke.Busy
		}
	case http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return gke.Invalid
	}
	return kindOfStatus(r.Code)
}

// soundsPassing tells a new wording of "busy" from a precondition that waiting
// will not meet, which must be shown rather than waited out for ever. It takes
// phrases, since lasting refusals also say "operation", "currently" and "retry".
var soundsPassing = regexp.MustCompile(`(?i)\b(operation-\d|(an)?other operation|(ongoing|pending|running|concurrent|conflicting) operation|` +
	`in progress|is busy|is currently (being|\w+ing)\b|please wait|wait (for|until)|(try again|retry) (later|once|after))`)

func (r googleError) kindOfConflict() gke.Kind {
	precondition := r.is("failedPrecondition", "FAILED_PRECONDITION")
	switch {
	case saysAutopilot.MatchString(r.Message):
		return gke.Autopilot
	case r.cause() == gke.OrgPolicy:
		// It quotes the policy's description, which can say anything.
		return gke.Invalid
	case saysBusy.MatchString(r.Message), r.is("CLUSTER_ALREADY_HAS_OPERATION"):
		return gke.Busy
	case r.is("alreadyExists", "ALREADY_EXISTS"):
		return gke.AlreadyExists
	case r.is("aborted", "ABORTED"), r.Code == http.StatusPreconditionFailed, precondition && saysStale.MatchString(r.Message):
		return gke.Stale
	case precondition && r.cause() == gke.Other && soundsPassing.MatchString(r.Message):
		return gke.Busy
	case r.Code == http.StatusConflict:
		return gke.Stale
	}
	return gke.Invalid
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(at), 0), maxRetryAfter)
	}
	return 0
}

// classifyTransport words a request that got no whole reply. Go's own words
// hold ports and addresses that change on every try.
func classifyTransport(api api, err error) *gke.Error {
	if e, ok := errors.AsType[*gke.Error](err); ok {
		return e
	}
	e := gke.Unavailablef("no answer from the %s API: %s", api, transportCause(err))
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		e.NotSent = true
	}
	return e
}

func transportCause(err error) string {
	var (
		dns         *net.DNSError
		certificate *tls.CertificateVerificationError
		network     net.Error
	)
	switch {
	case errors.Is(err, context.Canceled):
		return "the request was canceled"
	case errors.As(err, &dns):
		return "its host name cannot be resolved"
	case errors.As(err, &certificate):
		return "its certificate is not trusted"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the connection was refused"
	case errors.As(err, &network) && network.Timeout():
		return "the request timed out"
	}
	return "the connection failed before the reply was complete"
}

// unsent returns e as the answer to a request that it kept from being sent.
func unsent(e *gke.Error, retryAfter time.Duration) *gke.Error {
	c := *e
	c.NotSent, c.RetryAfter = true, retryAfter
	return &c
}

// explainDenial makes Compute's denial of a method name the permission, in
// words that are the same for every resource of a project.
func explainDenial(err error, method, project string) error {
	e := gke.AsError(err)
	if e == nil || e.Kind != gke.Denied || e.APIDisabled {
		return err
	}
	permission := "compute." + method
	message := fmt.Sprintf("the credentials need the permission %s in project %s, which roles/compute.viewer grants", permission, project)
	if !strings.Contains(e.Message, permission) {
		message = fmt.Sprintf("%s (%s)", e.Message, message)
	}
	return &gke.Error{Kind: gke.Denied, Cause: e.Cause, Message: message}
}
