package client

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/providergke/provider-gke/internal/gke"
)

const month = 30 * 24 * time.Hour

// withFakeClock runs a test with a client whose clock moves only when the test moves it. The
// clock starts at offset from the real time, which stands still.
func withFakeClock(t *testing.T, offset time.Duration, config Config, test func(*testing.T, *google, *Client, *clocktesting.FakeClock)) {
	t.Helper()
	scripted(t, func(t *testing.T, g *google, _ *Client) {
		clock := clocktesting.NewFakeClock(time.Now().Add(offset))
		config.Shared = g.shared(Options{Clock: clock, WritesPerMinute: 6})
		test(t, g, g.client(config), clock)
	})
}

func TestWaitsAndAgesFollowTheGivenClock(t *testing.T) {
	throttledUntil := func(retryAfter string) answer {
		throttled := refuse(429, "RESOURCE_EXHAUSTED", "rateLimitExceeded", "Too many requests.")
		throttled.retryAfter = retryAfter
		return throttled
	}
	list := func(t *testing.T, c *Client) error { return ignore(c.Pools(t.Context(), clusterA, poll)) }
	get := func(t *testing.T, c *Client) error { return ignore(c.Pool(t.Context(), poolA0)) }
	write := func(t *testing.T, c *Client) error { return resize(t, c, poolA0) }

	cases := map[string]struct {
		reason string
		reply  func() answer
		call   func(*testing.T, *Client) error
		// lasts is how long after a first call the client sends no other.
		lasts time.Duration
	}{
		"SharedRead": {
			reason: "A list serves every caller until it is as old as they allow.",
			reply:  func() answer { return poolList("1") }, call: list, lasts: poll,
		},
		"FailedSharedRead": {
			reason: "An outage is repeated for the retry delay.",
			reply:  func() answer { return outage }, call: list, lasts: 5 * time.Second,
		},
		"ThrottleCooldown": {
			reason: "A refusal is repeated for the seconds of its Retry-After.",
			reply:  func() answer { return throttledUntil("40") }, call: get, lasts: 40 * time.Second,
		},
		"ThrottleCooldownUntilADate": {
			reason: "The date of a Retry-After is in real time, whatever the clock shows.",
			reply:  func() answer { return throttledUntil(time.Now().Add(40 * time.Second).UTC().Format(http.TimeFormat)) },
			call:   get, lasts: 40 * time.Second,
		},
		"BusyCooldown": {
			reason: "A busy cluster gets no write for as long as GKE asks.",
			reply: func() answer {
				busy := overCap
				busy.retryAfter = "40"
				return busy
			},
			call: write, lasts: 40 * time.Second,
		},
		"WriteRate": {
			reason: "At six writes a minute, a second write waits ten seconds.",
			reply:  func() answer { return started }, call: write, lasts: 10 * time.Second,
		},
	}
	clocks := map[string]struct{ offset, setBack time.Duration }{
		"Ahead":   {offset: 6 * month},
		"Behind":  {offset: -6 * month},
		"SetBack": {setBack: 6 * month},
	}
	for name, tc := range cases {
		for clockName, shift := range clocks {
			t.Run(name+"/"+clockName, func(t *testing.T) {
				withFakeClock(t, shift.offset, Config{}, func(t *testing.T, g *google, c *Client, clock *clocktesting.FakeClock) {
					g.on("*", tc.reply())
					callAfter := func(step time.Duration, wantRequests int) {
						t.Helper()
						clock.Step(step)
						err := tc.call(t, c)
						if got := len(g.take()); got != wantRequests {
							t.Fatalf("%s\nAfter a step of %v: got %d requests and the error %v, want %d requests", tc.reason, step, got, err, wantRequests)
						}
					}
					callAfter(0, 1)
					time.Sleep(time.Hour) // Real time counts for nothing.
					callAfter(-shift.setBack, 0)
					callAfter(tc.lasts-time.Second, 0)
					callAfter(time.Second, 1)
				})
			})
		}
	}
}

func TestATokenLastsItsRealLifeOnAnyClock(t *testing.T) {
	for _, offset := range []time.Duration{6 * month, -6 * month} {
		t.Run(fmt.Sprint(offset), func(t *testing.T) {
			source := &countingSource{}
			withFakeClock(t, offset, Config{TokenSource: source}, func(t *testing.T, g *google, c *Client, clock *clocktesting.FakeClock) {
				g.on(getA0, ok(`{"name":"pool-0"}`))
				getAfter := func(step time.Duration, wantTokens int64) {
					t.Helper()
					clock.Step(step)
					wantKind(t, noError, ignore(c.Pool(t.Context(), poolA0)))
					source.wantAsked(t, wantTokens)
				}
				getAfter(0, 1)
				getAfter(time.Hour-renewalMargin-time.Second, 1)
				getAfter(time.Second, 2)
			})
		})
	}
}

func TestARequestTimesOutByTheGivenClock(t *testing.T) {
	withFakeClock(t, 0, Config{}, func(t *testing.T, g *google, c *Client, clock *clocktesting.FakeClock) {
		g.on(getA0, hang)
		result := make(chan error, 1)
		background(func() { result <- ignore(c.Pool(t.Context(), poolA0)) })
		clock.Step(c.requestTimeout() - time.Second)
		synctest.Wait()
		if len(result) != 0 {
			t.Fatalf("the request ended early: %v", <-result)
		}
		clock.Step(time.Second)
		synctest.Wait()
		if len(result) != 1 {
			t.Fatal("the request outlived its timeout")
		}
		wantKind(t, gke.Unavailable, <-result)
	})
}
