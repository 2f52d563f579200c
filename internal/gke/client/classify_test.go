package client

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/gke"
)

func TestRefusalsAreClassified(t *testing.T) {
	for name, tc := range map[string]struct {
		code                    int
		status, reason, message string
		want                    gke.Kind
		blocker                 string
	}{
		"Validation":    {400, "INVALID_ARGUMENT", "badRequest", "Swap is disabled, no other swapConfig fields can be set.", gke.Invalid, ""},
		"Enum":          {400, "INVALID_ARGUMENT", "invalid", "Invalid value at 'node_pool.config.taints[0].effect'", gke.Invalid, ""},
		"Autopilot":     {400, "FAILED_PRECONDITION", "badRequest", "Autopilot node pools cannot be accessed or modified.", gke.Autopilot, ""},
		"Incompatible":  {400, "FAILED_PRECONDITION", "failedPrecondition", "Cluster is running incompatible operation operation-1712-ab3f-9c.", gke.Busy, "operation-1712-ab3f-9c"},
		"Upgrading":     {400, "INVALID_ARGUMENT", "badRequest", "Operation operation-7-x is currently upgrading cluster a. Please wait and try again once it is done.", gke.Busy, "operation-7-x"},
		"BeingRepaired": {400, "", "badRequest", "Cluster is currently being created, deleted, updated or repaired and cannot be updated", gke.Busy, ""},
		"ByReasonAlone": {400, "", "CLUSTER_ALREADY_HAS_OPERATION", "Wait.", gke.Busy, ""},
		"OperationCap":  {429, "RESOURCE_EXHAUSTED", "rateLimitExceeded", `Too many operations: cluster "a" hits the concurrent operations quota 5, please try again later.`, gke.Busy, ""},
		"Policy":        {400, "FAILED_PRECONDITION", "failedPrecondition", "Constraint constraints/gcp.resourceLocations violated.", gke.Invalid, ""},
		"Fingerprint":   {400, "FAILED_PRECONDITION", "failedPrecondition", "Labels could not be set due to fingerprint mismatch.", gke.Stale, ""},
		"Etag":          {409, "ABORTED", "aborted", "The etag does not match.", gke.Stale, ""},
		"Exists":        {409, "ALREADY_EXISTS", "alreadyExists", "Already exists: projects/p/zones/z/clusters/a.", gke.AlreadyExists, ""},
		"BadToken":      {401, "UNAUTHENTICATED", "authError", "Request had invalid authentication credentials.", gke.Unauthenticated, ""},
		"Permission":    {403, "PERMISSION_DENIED", "forbidden", `Required "container.clusters.get" permission(s) for "projects/p".`, gke.Denied, ""},
		"RegionalQuota": {403, "PERMISSION_DENIED", "forbidden", "Insufficient regional quota to satisfy request", gke.Denied, ""},
		"ComputeRate":   {403, "", "rateLimitExceeded", "Quota exceeded for quota metric 'Read requests' per minute", gke.Throttled, ""},
		"Rate":          {429, "RESOURCE_EXHAUSTED", "rateLimitExceeded", "Quota exceeded.", gke.Throttled, ""},
		"Missing":       {404, "NOT_FOUND", "notFound", `Not found: node pool "x" not found.`, gke.NotFound, ""},
		"UnknownRoute":  {404, "NOT_FOUND", "", "Method not found.", gke.Unavailable, ""},
		"Other404":      {404, "", "", "no such route", gke.Unavailable, ""},
		"Internal":      {500, "INTERNAL", "backendError", "Internal error encountered.", gke.Unavailable, ""},
	} {
		t.Run(name, func(t *testing.T) {
			a := refuse(tc.code, tc.status, tc.reason, tc.message)
			cause, special := map[string]gke.Cause{"Policy": gke.OrgPolicy, "RegionalQuota": gke.Quota}[name]
			if !special {
				cause = gke.Other
			}
			got := classifyReply(containerAPI, reply{status: a.status, body: []byte(a.body)}, time.Now())
			if diff := cmp.Diff(&gke.Error{Kind: tc.want, Cause: cause, Message: tc.message, Blocker: tc.blocker, QuotaSpent: tc.want == gke.Throttled, NoMethod: name == "UnknownRoute"}, got); diff != "" {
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
		"TooLarge":    ok(`{"name":"pool-0"}%s`, strings.Repeat(" ", maxReplyBytes)),
		"Reset":       {err: syscall.ECONNRESET},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				g.on("*", a)
				wantKind(t, gke.Unavailable, ignore(c.Pool(t.Context(), poolA0)))
				wantKind(t, gke.Unavailable, ignore(c.Pools(t.Context(), clusterA, gke.Fresh)))
				g.saw(getA0, listA)
			})
		})
	}
}

func TestAFailedWriteIsNotSentOnlyIfNoConnectionWasMade(t *testing.T) {
	from := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 49152}
	for name, tc := range map[string]struct {
		reply answer
		want  gke.Error
	}{
		"Refused": {answer{err: &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}}, gke.Error{Message: "no answer from the GKE API: the connection was refused", NotSent: true}},
		"Lost":    {answer{err: &net.OpError{Op: "read", Source: from, Err: io.EOF}}, gke.Error{Message: "no answer from the GKE API: the connection failed before the reply was complete"}},
		"Hung":    {hang, gke.Error{Message: "no answer from the GKE API: the request timed out"}},
		"Blank":   {ok("{}"), gke.Error{Message: "GKE's reply names no operation"}},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				g.on(resizeA, tc.reply)
				tc.want.Kind = gke.Unavailable
				if diff := cmp.Diff(&tc.want, gke.AsError(resize(t, c, poolA0))); diff != "" {
					t.Errorf("-want, +got:\n%s", diff)
				}
				g.saw(resizeA)
			})
		})
	}
}

func TestRetryAfterIsReadAsSecondsOrADateAndCapped(t *testing.T) {
	scripted(t, func(t *testing.T, _ *google, _ *Client) {
		date := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for header, want := range map[string]time.Duration{
			"": 0, "7": 7 * time.Second, "-1": 0, "soon": 0, "NaN": 0, "1e30": maxRetryAfter, date(time.Minute): time.Minute, date(-time.Minute): 0,
		} {
			if got := parseRetryAfter(header); got != want {
				t.Errorf("%q: got %v, want %v", header, got, want)
			}
		}
	})
}

func TestOnlyAPreconditionThatWillPassIsBusy(t *testing.T) {
	const denied = `Operation denied by custom org policies: ["customConstraints/custom.noGPUs": "%s"]`
	type verdict struct {
		Kind  gke.Kind
		Cause gke.Cause
	}
	busy, refused, byPolicy := verdict{gke.Busy, gke.Other}, verdict{gke.Invalid, gke.Other}, verdict{gke.Invalid, gke.OrgPolicy}
	for message, want := range map[string]verdict{
		"Operation denied by custom org policies":               byPolicy,
		fmt.Sprintf(denied, "Freeze in progress, please wait."): byPolicy,
		fmt.Sprintf(denied, "Too many operations change etag."): byPolicy,
		"This operation is not allowed on a private cluster.":   refused,
		"The operation setSize is currently unsupported.":       refused,
		"Sandboxes are not currently supported.":                refused,
		"Enable Workload Identity and try again.":               refused,
		"Raise the limit, then retry.":                          refused,
		`Node pool "busy-waiter" needs a service account.`:      refused,
		"The operation was aborted.":                            refused,
		"ZONE_RESOURCE_POOL_EXHAUSTED: please try again later.": {gke.Invalid, gke.StockOut},
		"Another operation is running on the cluster.":          busy,
		"An upgrade is in progress.":                            busy,
		"The cluster is currently reconciling.":                 busy,
		"Blocked by operation-17-ab.":                           busy,
		"The cluster is not ready. Please try again later.":     busy,
	} {
		a := refuse(400, "FAILED_PRECONDITION", "failedPrecondition", message)
		e := classifyReply(containerAPI, reply{status: a.status, body: []byte(a.body)}, time.Now())
		if got := (verdict{e.Kind, e.Cause}); got != want {
			t.Errorf("%s: got %v, want %v", message, got, want)
		}
	}
}

func TestAReplyAboutSomethingElseIsUnavailable(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on("*", ok(`{"name":"other"}`))
		wantKind(t, gke.Unavailable, ignore(c.Pool(t.Context(), poolA0)))
		wantKind(t, gke.Unavailable, ignore(c.Cluster(t.Context(), clusterA, gke.Fresh)))
		wantKind(t, gke.Unavailable, ignore(c.Operation(t.Context(), clusterA, "operation-1")))
		wantKind(t, gke.Unavailable, ignore(c.GroupSizes(t.Context(), []gke.GroupName{group("g")}, gke.Fresh)))
	})
}
