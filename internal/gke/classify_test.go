package gke

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func TestRefusalsAreClassified(t *testing.T) {
	for name, tc := range map[string]struct {
		code                    int
		status, reason, message string
		want                    Kind
		blocker                 string
	}{
		"Validation":    {400, "INVALID_ARGUMENT", "badRequest", "Swap is disabled, no other swapConfig fields can be set.", Invalid, ""},
		"Enum":          {400, "INVALID_ARGUMENT", "invalid", "Invalid value at 'node_pool.config.taints[0].effect'", Invalid, ""},
		"Autopilot":     {400, "FAILED_PRECONDITION", "badRequest", "Autopilot node pools cannot be accessed or modified.", Autopilot, ""},
		"Incompatible":  {400, "FAILED_PRECONDITION", "failedPrecondition", "Cluster is running incompatible operation operation-1712-ab3f-9c.", Busy, "operation-1712-ab3f-9c"},
		"Upgrading":     {400, "INVALID_ARGUMENT", "badRequest", "Operation operation-7-x is currently upgrading cluster a. Please wait and try again once it is done.", Busy, "operation-7-x"},
		"BeingRepaired": {400, "", "badRequest", "Cluster is currently being created, deleted, updated or repaired and cannot be updated", Busy, ""},
		"ByReasonAlone": {400, "", "CLUSTER_ALREADY_HAS_OPERATION", "Wait.", Busy, ""},
		"OperationCap":  {429, "RESOURCE_EXHAUSTED", "rateLimitExceeded", `Too many operations: cluster "a" hits the concurrent operations quota 5, please try again later.`, Busy, ""},
		"Policy":        {400, "FAILED_PRECONDITION", "failedPrecondition", "Constraint constraints/gcp.resourceLocations violated.", Invalid, ""},
		"Fingerprint":   {400, "FAILED_PRECONDITION", "failedPrecondition", "Labels could not be set due to fingerprint mismatch.", Stale, ""},
		"Etag":          {409, "ABORTED", "aborted", "The etag does not match.", Stale, ""},
		"Exists":        {409, "ALREADY_EXISTS", "alreadyExists", "Already exists: projects/p/zones/z/clusters/a.", AlreadyExists, ""},
		"BadToken":      {401, "UNAUTHENTICATED", "authError", "Request had invalid authentication credentials.", Unauthenticated, ""},
		"Permission":    {403, "PERMISSION_DENIED", "forbidden", `Required "container.clusters.get" permission(s) for "projects/p".`, Denied, ""},
		"RegionalQuota": {403, "PERMISSION_DENIED", "forbidden", "Insufficient regional quota to satisfy request", Denied, ""},
		"ComputeRate":   {403, "", "rateLimitExceeded", "Quota exceeded for quota metric 'Read requests' per minute", Throttled, ""},
		"Rate":          {429, "RESOURCE_EXHAUSTED", "rateLimitExceeded", "Quota exceeded.", Throttled, ""},
		"Missing":       {404, "NOT_FOUND", "notFound", `Not found: node pool "x" not found.`, NotFound, ""},
		"UnknownRoute":  {404, "NOT_FOUND", "", "Method not found.", Unavailable, ""},
		"Other404":      {404, "", "", "no such route", Unavailable, ""},
		"Internal":      {500, "INTERNAL", "backendError", "Internal error encountered.", Unavailable, ""},
	} {
		t.Run(name, func(t *testing.T) {
			a := refuse(tc.code, tc.status, tc.reason, tc.message)
			got := classifyReply(containerAPI, &reply{status: a.status, body: []byte(a.body)})
			if diff := cmp.Diff(&Error{Kind: tc.want, Message: tc.message, Blocker: tc.blocker, QuotaSpent: tc.want == Throttled}, got); diff != "" {
				t.Errorf("-want, +got:\n%s", diff)
			}
		})
	}
}

// None of these may pass for an answer, least of all for "it is gone".
func TestBrokenRepliesAreUnavailable(t *testing.T) {
	for name, a := range map[string]answer{
		"Proxy404":    {status: 404, body: "<html>Not Found</html>"},
		"Proxy403":    {status: 403, body: `{"error":"blocked"}`},
		"OtherStatus": {status: 502, body: noPool.body},
		"Redirect":    {status: 307},
		"Truncated":   ok(`{"name":"pool-0","nodePools":[{"na`),
		"Empty":       ok(""),
		"Null":        ok("null"),
		"LoginPage":   ok("<html>"),
		"WrongShape":  ok(`{"nodePools":[null]}`),
		"TooLarge":    ok(`{"name":"pool-0"}%s`, strings.Repeat(" ", maxReply)),
		"Reset":       {err: syscall.ECONNRESET},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				g.on("*", a)
				wantKind(t, Unavailable, ignore(c.Pool(t.Context(), poolA0)))
				wantKind(t, Unavailable, ignore(c.Pools(t.Context(), clusterA, Fresh)))
				g.saw(getA0, listA)
			})
		})
	}
}

func TestOnlyAnUnsentWriteIsKnownToBeHarmless(t *testing.T) {
	from := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 49152}
	for name, tc := range map[string]struct {
		reply answer
		want  Error
	}{
		"Refused": {answer{err: &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}}, Error{Message: "no answer from the GKE API: the connection was refused", NotSent: true}},
		"Lost":    {answer{err: &net.OpError{Op: "read", Source: from, Err: io.EOF}}, Error{Message: "no answer from the GKE API: the connection failed before the reply was complete"}},
		"Hung":    {hang, Error{Message: "no answer from the GKE API: the request timed out"}},
		"Blank":   {ok("{}"), Error{Message: "GKE's reply names no operation"}},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				g.on(resizeA, tc.reply)
				tc.want.Kind = Unavailable
				if diff := cmp.Diff(&tc.want, AsError(resize(t, c, poolA0))); diff != "" {
					t.Errorf("-want, +got:\n%s", diff)
				}
				g.saw(resizeA)
			})
		})
	}
}

func TestIsClusterMissing(t *testing.T) {
	for message, want := range map[string]bool{
		"Not found: projects/p/zones/z/clusters/c.":             true,
		"Not found: projects/p/locations/l/clusters/node-pool":  true,
		"No cluster named 'c' in p.":                            true,
		`Not found: node pool "cluster" not found.`:             false,
		`Not found: node pool "x" in cluster "c".`:              false,
		"Not found: projects/p/zones/z/clusters/c/nodePools/x.": false,
		"Not found: projects/p/zones/z/operations/operation-1.": false,
	} {
		if got := IsClusterMissing(fmt.Errorf("wrapped: %w", &Error{Kind: NotFound, Message: message})); got != want {
			t.Errorf("%s: got %t", message, got)
		}
		if IsClusterMissing(&Error{Kind: Denied, Message: message}) {
			t.Errorf("%s: a denial says nothing of existence", message)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	scripted(t, func(t *testing.T, _ *google, _ *Client) {
		date := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for header, want := range map[string]time.Duration{
			"": 0, "7": 7 * time.Second, "-1": 0, "soon": 0, "NaN": 0, "1e30": maxRetryAfter, date(time.Minute): time.Minute, date(-time.Minute): 0,
		} {
			if got := retryAfter(header); got != want {
				t.Errorf("%q: got %v, want %v", header, got, want)
			}
		}
	})
}

func TestStable(t *testing.T) {
	for text, want := range map[string]string{
		"Not all instances running in IGM after 1m6.2s. Expected 40, running 1, transitioning 39. Current errors: [GCE_STOCKOUT]": "Not all instances running in IGM. Expected 40. Current errors: [GCE_STOCKOUT]",
		"Internal error (request ID: 0x9f3c).":       "Internal error.",
		"Failed at 2026-01-02T03:04:05.6Z.\n\tRetry": "Failed. Retry",
		"read 10.0.0.7:51234 failed":                 "read [address] failed",
		"bad token ya29.a0Af-x_y":                    "bad token [token]",
		"header Bearer c2VjcmV0LXRva2Vu":             "header Bearer [token]",

		"Range 10.0.0.0/14 overlaps in 1.32.4-gke.100": "Range 10.0.0.0/14 overlaps in 1.32.4-gke.100",
		"Soak duration must be in 0s to 604800s.":      "Soak duration must be in 0s to 604800s.",
		"Start 2026-01-02T03:04:05Z is after the end.": "Start 2026-01-02T03:04:05Z is after the end.",
	} {
		if got := stable(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := stable("x" + strings.Repeat("é", 9000)); len(got) > maxMessage+3 || !utf8.ValidString(got) {
		t.Errorf("a long message became %d bytes, valid: %t", len(got), utf8.ValidString(got))
	}
}
