package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// maxRetryAfter keeps one absurd header from stopping a project for days.
const maxRetryAfter = 15 * time.Minute

var operationName = regexp.MustCompile(`\boperation-[0-9A-Za-z]+(-[0-9A-Za-z]+)*`)

// classifyReply turns a reply other than 2xx, which arrived at now, into an Error.
func classifyReply(api api, r reply, now time.Time) *gke.Error {
	retryAfter := parseRetryAfter(r.header.Get("Retry-After"))
	refusal, fromGoogle := decodeGoogleError(r)
	if !fromGoogle {
		// A proxy or the like answered. It knows nothing of the resource, so its 404 is no NotFound.
		return &gke.Error{
			Kind:       kindOfStatus(r.status),
			Message:    fmt.Sprintf("the %s API's endpoint answered HTTP %d without a Google error: check the endpoint and any proxy if this lasts", api, r.status),
			RetryAfter: retryAfter,
		}
	}
	failure := &gke.Error{
		Kind:       refusal.kind(),
		Cause:      refusal.cause(),
		Message:    gke.StableText(refusal.Message),
		RetryAfter: retryAfter,
		NoMethod:   refusal.isUnknownMethod(),
	}
	switch failure.Kind {
	case gke.Busy:
		failure.Blocker = operationName.FindString(failure.Message)
	case gke.Denied:
		failure.APIDisabled = refusal.hasReason("SERVICE_DISABLED", "accessNotConfigured")
	case gke.Throttled:
		// Compute reports a spent rate quota with a 403, and sends no Retry-After.
		computeQuotaSpent := api == computeAPI && r.status == http.StatusForbidden
		failure.QuotaSpent = computeQuotaSpent || refusal.hasReason("RATE_LIMIT_EXCEEDED") || saysQuotaSpent.MatchString(failure.Message)
		if api == computeAPI && failure.QuotaSpent && retryAfter == 0 {
			failure.RetryAfter = untilComputeRefills(now)
		}
	}
	return failure
}

// kindOfStatus classifies a reply by its HTTP status alone.
func kindOfStatus(status int) gke.Kind {
	switch status {
	case http.StatusUnauthorized:
		return gke.Unauthenticated
	case http.StatusTooManyRequests:
		return gke.Throttled
	}
	return gke.Unavailable
}

// parseRetryAfter reads a header that holds either seconds or a date. It returns 0 for anything else.
func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		// The limit comes first, since a huge number would overflow a Duration.
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(header); err == nil {
		return clamp(untilRealDate(date), 0, maxRetryAfter)
	}
	return 0
}

// untilComputeRefills returns the time until the next full minute, when Compute's rate quotas start afresh.
func untilComputeRefills(now time.Time) time.Duration {
	nextMinute := now.Truncate(time.Minute).Add(time.Minute)
	return nextMinute.Sub(now)
}

// classifyTransport turns the error of a request that got no whole reply into an Error. It
// drops Go's own message, whose ports and addresses would change the status on every try.
func classifyTransport(api api, err error) *gke.Error {
	if classified, ok := errors.AsType[*gke.Error](err); ok {
		return classified
	}
	failure := gke.Unavailablef("no answer from the %s API: %s", api, describeTransportError(err))
	// Only a failure to connect proves that the request never left.
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
		failure.NotSent = true
	}
	return failure
}

func describeTransportError(err error) string {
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

// explainDenial makes Compute's denial of a method name the permission that is needed, in
// words that are the same for every resource of a project. It returns other errors unchanged.
func explainDenial(err error, method, project string) error {
	denial := gke.AsError(err)
	if denial.Kind != gke.Denied || denial.APIDisabled {
		return err
	}
	permission := "compute." + method
	message := fmt.Sprintf("the credentials need the permission %s in project %s, which roles/compute.viewer grants", permission, project)
	if !strings.Contains(denial.Message, permission) {
		// The denial may have another cause, so Google's own words stay.
		message = fmt.Sprintf("%s (%s)", denial.Message, message)
	}
	return &gke.Error{Kind: gke.Denied, Cause: denial.Cause, Message: message}
}
