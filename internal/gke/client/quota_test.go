package client

import (
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

var elsewhere = clusterIn("other", "us-central1-a", "a")

func TestASpentGKEQuotaStopsTheReadsThatAreChargedToIt(t *testing.T) {
	for name, tc := range map[string]struct {
		config       Config
		otherProject gke.Kind
	}{
		"CredentialsProject": {Config{OwnProject: "home"}, gke.Throttled},
		"BillingProject":     {Config{UserProjectOverride: true, QuotaProject: "billing"}, gke.Throttled},
		"ResourcesProject":   {Config{UserProjectOverride: true}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, _ *Client) {
				spent := refuse(429, "RESOURCE_EXHAUSTED", "rateLimitExceeded", "Quota exceeded.")
				spent.retryAfter = "40"
				g.on(listA, spent)
				g.on("*", poolList("1"))
				c := g.client(tc.config)
				wantKind(t, gke.Throttled, ignore(c.Pools(t.Context(), clusterA, poll)))
				wantKind(t, tc.otherProject, ignore(c.Pools(t.Context(), elsewhere, poll)))
			})
		})
	}
}

func TestASpentComputeQuotaIsAwaitedUntilTheClockMinute(t *testing.T) {
	for name, tc := range map[string]struct {
		config  Config
		message string
	}{
		"NamingTheQuota":      {Config{}, "Quota exceeded for quota metric 'Read requests' per minute"},
		"ByItsReasonAlone":    {Config{}, "Rate Limit Exceeded"},
		"WithABillingProject": {Config{UserProjectOverride: true, QuotaProject: "billing"}, "Rate Limit Exceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, _ *Client) {
				c := g.client(tc.config)
				size := func(project, zone string) error {
					return ignore(c.GroupSizes(t.Context(), []gke.GroupName{{Project: project, Zone: zone, Name: "g"}}, gke.Fresh))
				}
				g.on("*", refuse(403, "", "rateLimitExceeded", tc.message), groupOf(1))
				time.Sleep(20 * time.Second) // The fake clock starts on the minute.
				if e := gke.AsError(size("p", "us-central1-a")); e.Kind != gke.Throttled || e.RetryAfter < 40*time.Second || e.RetryAfter > time.Minute {
					t.Errorf("got %#v, want Throttled for the rest of the minute", e)
				}

				time.Sleep(39 * time.Second)
				wantKind(t, gke.Throttled, size("p", "us-central1-b"))
				wantKind(t, noError, size("p", "europe-west1-b"))
				wantKind(t, noError, size("other", "us-central1-a"))

				time.Sleep(time.Second)
				wantKind(t, noError, size("p", "us-central1-a"))
			})
		})
	}
}

func TestADisabledAPINamesTheProjectToEnableItIn(t *testing.T) {
	const googleSays = "The API has not been used in project 123 before or it is disabled."
	readGKE := func(t *testing.T, c *Client) error { return ignore(c.Pools(t.Context(), clusterA, poll)) }
	readCompute := func(t *testing.T, c *Client) error {
		return ignore(c.GroupSizes(t.Context(), []gke.GroupName{group("g")}, gke.Fresh))
	}
	billing := Config{OwnProject: "home", UserProjectOverride: true, QuotaProject: "billing"}
	for name, tc := range map[string]struct {
		config Config
		read   func(*testing.T, *Client) error
		want   string
	}{
		"CredentialsProject": {Config{OwnProject: "home"}, readGKE, "container.googleapis.com in the credentials' own project, home"},
		"UnknownProject":     {Config{}, readGKE, "container.googleapis.com in the credentials' own project, to which"},
		"BillingProject":     {billing, readGKE, "container.googleapis.com in project billing"},
		"ResourcesProject":   {Config{UserProjectOverride: true}, readGKE, "container.googleapis.com in project p"},
		"Compute":            {billing, readCompute, "compute.googleapis.com in project p"},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, _ *Client) {
				g.on("*", refuse(403, "PERMISSION_DENIED", "accessNotConfigured", googleSays))
				e := gke.AsError(tc.read(t, g.client(tc.config)))
				if e.Kind != gke.Denied || !strings.HasPrefix(e.Message, googleSays) || !strings.Contains(e.Message, tc.want) || strings.Contains(e.Message, "permission") {
					t.Errorf("got %#v, want Denied with %q and no word of a permission", e, tc.want)
				}
			})
		})
	}
}

func TestAThrottledClusterStopsOnlyItself(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		slowDown := refuse(429, "RESOURCE_EXHAUSTED", "rateLimitExceeded", "Too many requests.")
		slowDown.retryAfter = "40"
		g.on(listA, slowDown, poolList("1"))
		g.on(resizeA, slowDown, started)
		g.on("*", ok(`{"name":"g"}`))
		wantKind(t, gke.Throttled, ignore(c.Pools(t.Context(), clusterA, poll)))
		wantKind(t, gke.Throttled, resize(t, c, poolA0))
		g.take()

		time.Sleep(39 * time.Second)
		wantKind(t, gke.Throttled, ignore(c.Pool(t.Context(), poolA0)))
		wantKind(t, gke.Throttled, resize(t, c, clusterA.Pool("neighbour")))
		g.saw()
		wantKind(t, noError, ignore(c.Pools(t.Context(), clusterB, poll)))
		wantKind(t, noError, resize(t, c, clusterB.Pool("pool-0")))

		time.Sleep(time.Second)
		wantKind(t, noError, resize(t, c, poolA0))
		wantEtags(t, c, poll, "1")
	})
}

func TestASpentQuotaStopsItsProject(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		slowDown := refuse(429, "RESOURCE_EXHAUSTED", "rateLimitExceeded", "Quota exceeded.")
		slowDown.retryAfter = "40"
		g.on(listA, slowDown, poolList("1"))
		g.on(resizeA, started, slowDown)
		g.on("*", ok(`{"name":"g"}`))
		wantKind(t, gke.Throttled, ignore(c.Pools(t.Context(), clusterA, poll)))
		g.take()

		time.Sleep(39 * time.Second)
		for _, err := range []error{ignore(c.Pools(t.Context(), clusterA, gke.Fresh)), ignore(c.Pools(t.Context(), clusterB, poll)), ignore(c.Pool(t.Context(), poolA0))} {
			if e := gke.AsError(err); e == nil || e.Kind != gke.Throttled || !e.NotSent || e.RetryAfter < time.Second || e.RetryAfter > 2*time.Second {
				t.Errorf("got %#v, want Throttled for the second that is left", e)
			}
		}
		g.saw()
		wantKind(t, noError, resize(t, c, poolA0))
		wantKind(t, noError, ignore(c.GroupSizes(t.Context(), []gke.GroupName{group("g")}, gke.Fresh)))
		wantKind(t, noError, ignore(g.client(Config{Shared: c.shared}).Pools(t.Context(), clusterB, poll)))

		time.Sleep(time.Second)
		wantKind(t, gke.Throttled, resize(t, c, poolA0))
		wantKind(t, gke.Throttled, c.Writable(clusterB))
		wantEtags(t, c, poll, "1")
	})
}
