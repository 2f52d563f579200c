package client

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

func TestWritesShareTheRateOfTheProjectThatIsCharged(t *testing.T) {
	home := Config{OwnProject: "home"}
	for name, tc := range map[string]struct {
		first, second Config
		// target is that of the second write. The first is in the project p.
		target gke.ClusterName
		want   gke.Kind
	}{
		"OneAccountInTwoProjects":   {home, home, elsewhere, gke.Throttled},
		"AccountsOfTwoProjects":     {home, Config{OwnProject: "away"}, clusterB, 0},
		"AccountsOfUnknownProjects": {Config{}, Config{}, elsewhere, gke.Throttled},
		"OverrideInTwoProjects":     {Config{UserProjectOverride: true}, Config{UserProjectOverride: true}, elsewhere, 0},
		"OverrideInOneProject":      {Config{OwnProject: "p"}, Config{OwnProject: "away", UserProjectOverride: true}, clusterB, gke.Throttled},
		"BillingProject":            {home, Config{OwnProject: "away", UserProjectOverride: true, QuotaProject: "home"}, elsewhere, gke.Throttled},
		"BillingWithoutOverride":    {home, Config{OwnProject: "away", QuotaProject: "home"}, elsewhere, 0},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, _ *Client) {
				g.on("*", started)
				shared := g.shared(Options{WritesPerMinute: 1})
				tc.first.Shared, tc.second.Shared = shared, shared
				wantKind(t, noError, resize(t, g.client(tc.first), poolA0))
				wantKind(t, tc.want, resize(t, g.client(tc.second), tc.target.Pool("x")))
			})
		})
	}
}

func TestWritesStayUnderTheQuota(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on("*", started)
		clients := []*Client{c, g.client(Config{Shared: c.shared})}
		for range 1000 {
			wantKind(t, noError, c.Writable(clusterA)) // Asking spends nothing.
		}
		for i := range 3000 {
			if e := gke.AsError(resize(t, clients[i%2], poolA0)); e != nil && (e.Kind != gke.Throttled || !e.NotSent || e.RetryAfter <= 0) {
				t.Fatalf("got %#v, want Throttled and not sent", e)
			}
			time.Sleep(time.Minute / 3000)
		}
		if sent := strings.Count(strings.Join(g.take(), ""), "POST"); sent < DefaultWritesPerMinute || sent >= 600 {
			t.Errorf("two credentials sent %d writes in a minute", sent)
		}
	})
}

func TestAWriteThatWaitsForTheRateKeepsItsPlace(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, _ *Client) {
		s := g.shared(Options{WritesPerMinute: 6})
		first, second, late := clusterA.Pool("first"), clusterA.Pool("second"), clusterA.Pool("late")
		wantWait := func(pool gke.PoolName, want time.Duration) {
			t.Helper()
			if got := cmp.Or(s.writeRate.spend("p", pool), &gke.Error{}).RetryAfter; got.Round(time.Second) != want {
				t.Errorf("%s must wait %v, want %v", pool.Pool, got, want)
			}
		}
		wantWait(poolA0, 0)
		wantWait(first, 10*time.Second)
		wantWait(second, 20*time.Second)
		wantWait(first, 10*time.Second)
		time.Sleep(20 * time.Second)
		wantWait(late, 10*time.Second)
		wantWait(second, 0)
		wantWait(first, 0)
		wantWait(first, 20*time.Second)
	})
}
