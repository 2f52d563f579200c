package client

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

var (
	incompatible = refuse(400, "FAILED_PRECONDITION", "failedPrecondition", "Cluster is running incompatible operation operation-9.")
	overCap      = refuse(429, "RESOURCE_EXHAUSTED", "rateLimitExceeded", `Too many operations: cluster "a" hits the concurrent operations quota 5, please try again later.`)
)

func blocker(status, below string) answer {
	return ok(`{"name":"operation-9","status":%q,"targetLink":"https://container.googleapis.com/v1/projects/1/zones/us-central1-a/clusters/a%s"}`, status, below)
}

func TestBusyStopsOnlyWhatIsBusy(t *testing.T) {
	for name, tc := range map[string]struct {
		refusal, blocker answer
		neighbour        gke.Kind
	}{
		"ControlPlaneUpgrade": {incompatible, blocker("RUNNING", ""), gke.Busy},
		"OneOperationAtATime": {incompatible, blocker("RUNNING", "/nodePools/other"), gke.Busy},
		"OperationCap":        {overCap, outage, gke.Busy},
		"BlockerUnreadable":   {incompatible, forbidden, gke.Busy},
		"OwnUpgrade":          {incompatible, blocker("RUNNING", "/nodePools/pool-0"), 0},
		"UnknownPrecondition": {refuse(400, "FAILED_PRECONDITION", "failedPrecondition", "The pool is busy."), outage, 0},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				g.on("*", started)
				g.on(resizeA, tc.refusal)
				g.on("GET operations/operation-9", tc.blocker)
				first := gke.AsError(resize(t, c, poolA0))
				if first.Kind != gke.Busy || first.NotSent || first.RetryAfter <= 0 {
					t.Fatalf("first refusal: %#v", first)
				}
				g.take()
				again := gke.AsError(resize(t, c, poolA0))
				if again.Kind != gke.Busy || !again.NotSent || again.Message != first.Message || again.Blocker != first.Blocker {
					t.Errorf("got %#v, want %#v unsent", again, first)
				}
				g.saw()
				wantKind(t, gke.Busy, c.Writable(poolA0))
				wantKind(t, tc.neighbour, c.Writable(clusterA))
				wantKind(t, tc.neighbour, resize(t, c, clusterA.Pool("neighbour")))
				wantKind(t, noError, resize(t, c, clusterB.Pool("pool-0")))
			})
		})
	}
}

func TestABusyClusterGetsFewWritesUntilItIsFree(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		free := time.Now().Add(10 * poll)
		g.on("GET operations/operation-9", blocker("RUNNING", ""))
		rejected, accepted := 0, 0
		g.handle("*", func(*http.Request) answer {
			if time.Now().Before(free) {
				rejected++
				return incompatible.after(soon)
			}
			accepted++
			return started.after(soon)
		})
		together(12, func(i int) {
			for resize(t, c, clusterA.Pool(fmt.Sprint("pool-", i))) != nil {
				time.Sleep(time.Second) // Far more eager than RetryAfter allows.
			}
		})
		if late := time.Since(free); rejected > 17 || accepted != 12 || late > 2*poll {
			t.Errorf("%d rejected and %d accepted, the last %v late; want at most 17, 12 and two polls", rejected, accepted, late)
		}
	})
}

func TestAFinishedBlockerEndsTheCooldown(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on(resizeA, incompatible, started)
		g.on("GET operations/operation-9", blocker("RUNNING", ""), blocker("DONE", ""))
		wantKind(t, gke.Busy, resize(t, c, poolA0))
		wantKind(t, noError, ignore(c.Operation(t.Context(), clusterA, "operation-9")))
		wantKind(t, noError, resize(t, c, poolA0))
	})
}

// One call is refused for ever, and is sent again as soon as the client allows.
func TestAnEndlessBusyRefusalStarvesNoOtherWrite(t *testing.T) {
	for name, refusal := range map[string]answer{
		"OfThePool":    refuse(400, "FAILED_PRECONDITION", "failedPrecondition", "The pool is busy."),
		"OfTheCluster": overCap,
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				g.on("*", started)
				g.on(resizeA, refusal)
				for range 3 {
					for _, target := range []gke.Name{poolA0, clusterA.Pool("neighbour"), clusterA} {
						other := gke.Request{Method: fields.UpdateNodePool, Target: target}
						if target == clusterA {
							other.Method = fields.UpdateCluster
						}
						for start := time.Now(); ; time.Sleep(time.Second) {
							wantKind(t, gke.Busy, resize(t, c, poolA0))
							if ignore(write(t, c, other)) == nil {
								break
							}
							if time.Since(start) > poll/4 {
								t.Fatalf("%s was not sent in a quarter of a poll", target)
							}
						}
					}
				}
			})
		})
	}
}

func TestAnEndlessBusyRefusalAsksForLongerWaits(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on(resizeA, overCap)
		for _, least := range []time.Duration{poll / 8, poll / 4, poll / 2, poll, poll, poll} {
			e := gke.AsError(resize(t, c, poolA0))
			if e.NotSent || e.RetryAfter < least || e.RetryAfter > least*9/4 {
				t.Fatalf("got %#v, want it sent and a wait from %v", e, least)
			}
			time.Sleep(e.RetryAfter)
		}
	})
}
