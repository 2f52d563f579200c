package client

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

const (
	listA   = "GET clusters/a/nodePools"
	getA0   = "GET clusters/a/nodePools/pool-0"
	resizeA = "POST clusters/a/nodePools/pool-0:setSize"
	soon    = 100 * time.Millisecond
)

var poolA0 = clusterA.Pool("pool-0")

func TestOneListServesAPoll(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on(listA, poolList("1").after(soon), poolList("2"), poolList("3"))
		together(50, func(int) { wantEtags(t, c, poll, "1") })
		time.Sleep(poll - time.Second)
		wantEtags(t, c, poll, "1")
		g.saw(listA)

		time.Sleep(time.Second)
		wantEtags(t, c, poll, "2")
		wantEtags(t, g.client(Config{Shared: c.shared}), poll, "3") // Credentials share no reads.
	})
}

func TestAFreshReadUsesNoRequestThatStartedBeforeIt(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on(listA, poolList("old").after(soon), poolList("new"))
		wait := background(func() { wantEtags(t, c, gke.Fresh, "old") })
		together(10, func(int) { wantEtags(t, c, gke.Fresh, "new") })
		wait()
		wantEtags(t, c, poll, "new")
		g.saw(listA, listA)
	})
}

func TestAWriteOutdatesItsClustersReads(t *testing.T) {
	for name, reply := range map[string]answer{"Accepted": started, "Refused": forbidden, "Lost": {err: io.ErrUnexpectedEOF}} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				g.on(listA, poolList("old").after(soon), poolList("new"))
				g.on("GET clusters/b/nodePools", poolList())
				g.on(resizeA, reply)
				wantKind(t, noError, ignore(c.Pools(t.Context(), clusterB, poll)))

				wait := background(func() { wantEtags(t, c, poll, "old") })
				_ = resize(t, c, poolA0)
				wait()
				wantEtags(t, c, poll, "new") // The list in flight did not refill.

				wantKind(t, noError, ignore(c.Pools(t.Context(), clusterB, poll)))
				g.saw("GET clusters/b/nodePools", listA, resizeA, listA)
			})
		})
	}
}

func TestAFinishedOperationOutdatesReadsOnce(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on(listA, poolList("1"), poolList("2"), poolList("3"))
		g.on("GET operations/operation-1", started, ok(`{"name":"operation-1","status":"DONE"}`))
		wantEtags(t, c, poll, "1")
		for _, want := range []string{"1", "2", "2"} {
			wantKind(t, noError, ignore(c.Operation(t.Context(), clusterA, "operation-1")))
			wantEtags(t, c, poll, want)
		}
	})
}

func TestAGetCorrectsTheList(t *testing.T) {
	newer := ok(`{"name":"pool-0","etag":"new"}`)
	for name, tc := range map[string]struct {
		list, get answer
		want      []string
	}{
		"Changed":          {poolList("old", "other"), newer, []string{"new", "other"}},
		"Added":            {poolList(), newer, []string{"new"}},
		"Gone":             {poolList("old", "other"), noPool, []string{"other"}},
		"ListStillRunning": {poolList("old", "other").after(soon), newer, []string{"new", "other"}},
		"FailureIsNoProof": {poolList("old"), forbidden, []string{"old"}},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				g.on(listA, tc.list)
				g.on(getA0, tc.get)
				wait := background(func() { _, _ = c.Pools(t.Context(), clusterA, poll) })
				_, _ = c.Pool(t.Context(), poolA0)
				wait()
				wantEtags(t, c, poll, tc.want...)
				g.saw(listA, getA0)
			})
		})
	}
}

// GKE changes while slow and quick requests overlap. A read must show at least
// what any read that ended before it began has shown, and any write.
func TestReadsNeverGoBackwards(t *testing.T) {
	for seed := range uint64(40) {
		scripted(t, func(t *testing.T, g *google, c *Client) {
			var version, floor atomic.Int64
			raise := func(v int64) {
				for old := floor.Load(); v > old && !floor.CompareAndSwap(old, v); {
					old = floor.Load()
				}
			}
			random := rand.New(rand.NewPCG(seed, 0))
			delay := func() time.Duration { return time.Duration(random.Int64N(int64(soon))) }
			g.handle(listA, func(*http.Request) answer { return poolList(fmt.Sprint(version.Load())).after(delay()) })
			g.handle(getA0, func(*http.Request) answer {
				return ok(`{"name":"pool-0","etag":"%d"}`, version.Load()).after(delay())
			})
			g.handle(resizeA, func(*http.Request) answer { return started.after(delay()) })
			read := func(how int) (*gke.Pool, error) {
				if how == 0 {
					return c.Pool(t.Context(), poolA0)
				}
				pools, err := c.Pools(t.Context(), clusterA, time.Duration(how-1)*soon)
				if err != nil {
					return nil, err
				}
				return pools[0], nil
			}
			together(4, func(worker int) {
				random := rand.New(rand.NewPCG(seed, uint64(worker)+1))
				for range 40 {
					time.Sleep(time.Duration(random.Int64N(int64(soon))))
					how, least := random.IntN(7), floor.Load()
					if how >= 5 {
						time.Sleep(time.Nanosecond) // No request starts at the instant of a change.
						v := version.Add(1)
						if how == 6 && resize(t, c, poolA0) == nil {
							raise(v)
						}
						continue
					}
					p, err := read(how)
					if err != nil {
						t.Errorf("seed %d: %v", seed, err)
						return
					}
					got, _ := strconv.ParseInt(p.Etag, 10, 64)
					if got < least {
						t.Errorf("seed %d: read version %d after %d was known", seed, got, least)
					}
					raise(got)
				}
			})
		})
	}
}

func TestFailedReadsAreNotRepeated(t *testing.T) {
	for name, tc := range map[string]struct {
		reply answer
		kind  gke.Kind
		want  int
	}{
		"Denied":       {forbidden, gke.Denied, 1},
		"NoCluster":    {noCluster, gke.NotFound, 1},
		"Outage":       {outage, gke.Unavailable, 4},
		"MissingZones": {ok(`{"missingZones":["us-central1-a"]}`), gke.Unavailable, 4},
		"RetryAfter":   {answer{status: 503, retryAfter: "60"}, gke.Unavailable, 1},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				g.on(listA, tc.reply)
				for range 50 {
					wantKind(t, tc.kind, ignore(c.Pools(t.Context(), clusterA, poll)))
					time.Sleep(poll / 50)
				}
				if got := len(g.take()); got != tc.want {
					t.Errorf("50 pools made %d requests in a poll, want %d", got, tc.want)
				}
				g.on(listA, poolList("back"))
				time.Sleep(poll / 2)
				wantEtags(t, c, poll, "back")
			})
		})
	}
}

func TestAFreshReadTakesNoCachedNotFoundOrDenial(t *testing.T) {
	for _, verdict := range []answer{noCluster, forbidden} {
		scripted(t, func(t *testing.T, g *google, c *Client) {
			g.on(listA, verdict, poolList("there"))
			_, _ = c.Pools(t.Context(), clusterA, poll)
			wantEtags(t, c, gke.Fresh, "there")
		})
	}
}

func TestAListOutlivesItsFirstCaller(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on(listA, poolList("1").after(soon))
		ctx, cancel := context.WithTimeout(t.Context(), soon/2)
		defer cancel()
		wantKind(t, gke.Unavailable, ignore(c.Pools(ctx, clusterA, poll)))
		wantEtags(t, c, poll, "1")
		g.saw(listA)
	})
}

func TestUnusedClustersAndCredentialsAreForgotten(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on("*", poolList("1"))
		shared := c.shared
		for i := range 100 {
			wantEtags(t, c, poll, "1")
			wantKind(t, noError, ignore(g.client(Config{Shared: shared}).Pools(t.Context(), clusterIn("p", "us-central1-a", fmt.Sprint("gone-", i)), poll)))
			time.Sleep(poll)
		}
		if n := shared.cache.Len(); n > 2+4+8 {
			t.Errorf("%d entries, want the list and pool in use, 4 recent lists and 8 recent pools", n)
		}
		time.Sleep(8 * poll)
		wantEtags(t, c, poll, "1")
		if n := shared.cache.Len(); n != 2 {
			t.Errorf("%d entries, want the list and pool in use", n)
		}
	})
}

// The list starts before the write and ends after it, so it is still cached
// when the write is forgotten.
func TestAForgottenChangeRevivesNoRead(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on(listA, poolList("old").after(20*time.Second), poolList("new"))
		g.on(resizeA, started)
		wait := background(func() { wantEtags(t, c, time.Hour, "old") })
		wantKind(t, noError, resize(t, c, poolA0))
		time.Sleep(c.retention())
		wait()
		wantEtags(t, c, time.Hour, "new")
	})
}

func TestALongRetryAfterIsNotForgotten(t *testing.T) {
	for _, status := range []int{429, 503} {
		scripted(t, func(t *testing.T, g *google, c *Client) {
			g.on(listA, answer{status: status, retryAfter: "600"}, poolList("1"))
			for range 10 {
				wantKind(t, kindOfStatus(status), ignore(c.Pools(t.Context(), clusterA, poll)))
				time.Sleep(time.Minute)
			}
			wantEtags(t, c, poll, "1")
		})
	}
}
