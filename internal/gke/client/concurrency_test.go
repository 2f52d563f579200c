package client

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

func TestCallersBeyondTheLimitGetPendingWhileGoogleHangs(t *testing.T) {
	const callers = maxWaitersPerCredential + 100
	many := func(i int) gke.ClusterName { return clusterIn("p", "us-central1-a", fmt.Sprint("c-", i)) }
	for name, tc := range map[string]struct {
		call    func(ctx context.Context, c *Client, i int) error
		waiting int64
	}{
		"ListsOfACluster":    {func(ctx context.Context, c *Client, _ int) error { return ignore(c.Pools(ctx, clusterA, poll)) }, maxWaitersPerSubject},
		"GetsOfACluster":     {func(ctx context.Context, c *Client, _ int) error { return ignore(c.Pool(ctx, poolA0)) }, maxWaitersPerSubject},
		"ListsOfACredential": {func(ctx context.Context, c *Client, i int) error { return ignore(c.Pools(ctx, many(i), poll)) }, maxWaitersPerCredential},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				g.on("*", hang)
				g.on("GET clusters/b/nodePools", poolList())
				var slow, pending atomic.Int64
				ctx := WhenSlow(t.Context(), func() { slow.Add(1) })
				wait := background(func() {
					together(callers, func(i int) {
						if e := gke.AsError(tc.call(ctx, c, i)); e.Kind == gke.Pending && e.RetryAfter > 0 {
							pending.Add(1)
						}
					})
				})
				defer wait()
				time.Sleep(2 * SlowAfter)
				if slow.Load() != tc.waiting || pending.Load() != callers-tc.waiting {
					t.Errorf("%d callers wait and %d were told to return, want %d of %d to wait", slow.Load(), pending.Load(), tc.waiting, callers)
				}
				if start := time.Now(); tc.waiting < maxWaitersPerCredential && (ignore(c.Pools(t.Context(), clusterB, poll)) != nil || time.Since(start) != 0) {
					t.Error("a healthy cluster was delayed")
				}
			})
		})
	}
}

func TestAReadThatGotPendingIsAnsweredWhenItsCallerReturns(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on("*", poolList().after(10*time.Second))
		wait := background(func() { together(maxWaitersPerSubject, func(int) { _ = ignore(c.Pools(t.Context(), clusterA, poll)) }) })
		wantKind(t, gke.Pending, ignore(c.Pools(t.Context(), clusterA, poll)))
		wait()
		if start := time.Now(); ignore(c.Pools(t.Context(), clusterA, poll)) != nil || time.Since(start) != 0 {
			t.Error("the answer was not kept for the caller")
		}
	})
}

func TestJoiningASlowReadCallsWhenSlowAtOnce(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on(listA, poolList("1").after(10*time.Second))
		defer background(func() { wantEtags(t, c, gke.Fresh, "1") })()
		time.Sleep(SlowAfter)
		start, told := time.Now(), time.Time{}
		wantKind(t, noError, ignore(c.Pools(WhenSlow(t.Context(), func() { told = time.Now() }), clusterA, poll)))
		if !told.Equal(start) {
			t.Errorf("it was told at %v, want %v", told, start)
		}
		wantEtags(t, c, time.Second, "1") // Its age counts from its arrival.
		g.saw(listA)
	})
}

func TestSlowWritesToAClusterDoNotWaitForEachOther(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on(resizeA, hang)
		start := time.Now()
		together(50, func(int) { wantKind(t, gke.Unavailable, resize(t, c, poolA0)) })
		if took := time.Since(start); took > SlowAfter+c.requestTimeout() {
			t.Errorf("50 writes took %v", took)
		}
	})
}

func TestABurstOfWritesToABusyClusterSendsOnlyTheEarlyOnes(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on("*", overCap.after(soon))
		start := time.Now()
		together(50, func(i int) { wantKind(t, gke.Busy, resize(t, c, clusterA.Pool(fmt.Sprint("pool-", i)))) })
		if sent := len(g.take()); sent != maxEarlyWrites || time.Since(start) != soon {
			t.Errorf("%d writes were sent in %v, want %d in %v", sent, time.Since(start), maxEarlyWrites, soon)
		}
	})
}

func TestRequestsTimeOut(t *testing.T) {
	for interval, want := range map[time.Duration]time.Duration{soon: 5 * time.Second, 20 * time.Second: 10 * time.Second, time.Hour: 30 * time.Second} {
		scripted(t, func(t *testing.T, g *google, _ *Client) {
			g.on(getA0, hang)
			shared := g.shared(Options{Poll: interval})
			start := time.Now()
			wantKind(t, gke.Unavailable, ignore(g.client(Config{Shared: shared}).Pool(t.Context(), poolA0)))
			if got := time.Since(start); got != want {
				t.Errorf("poll %v: timed out after %v, want %v", interval, got, want)
			}
		})
	}
}
