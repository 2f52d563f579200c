package client

import (
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

func TestUpgradeInfoIsAskedForDailyAndSoonerAfterAnOutage(t *testing.T) {
	const route = "GET clusters/a:fetchClusterUpgradeInfo"
	for name, tc := range map[string]struct {
		first answer
		want  string
		again time.Duration
	}{
		"Answered": {ok(`{"minorTargetVersion":"1.34"}`), "1.34", 24 * time.Hour},
		"Refused":  {forbidden, "", 24 * time.Hour},
		"Outage":   {outage, "", 15 * poll},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				ask := func(want string, requests ...string) {
					t.Helper()
					if got := c.UpgradeInfo(t.Context(), clusterA, "1.33").AutoUpgradeTarget; got != want {
						t.Errorf("got the target %q, want %q", got, want)
					}
					g.saw(requests...)
				}
				g.on(route, tc.first, ok(`{"minorTargetVersion":"1.35"}`))
				ask(tc.want, route)
				time.Sleep(tc.again - time.Second)
				ask(tc.want)
				time.Sleep(time.Second)
				ask("1.35", route)
			})
		})
	}
}

func TestExtendedSupportShowsOnlyInTheExtendedChannel(t *testing.T) {
	const standard, extended = "2027-06-30T00:00:00Z", "2028-04-30T00:00:00Z"
	for name, tc := range map[string]struct {
		channel, standard, extended string
		want                        gke.UpgradeInfo
	}{
		"BareDates":       {"REGULAR", "2027-06-30", "2028-04-30", gke.UpgradeInfo{EndOfStandardSupport: standard}},
		"ExtendedChannel": {"EXTENDED", "2027-06-30", "2028-04-30", gke.UpgradeInfo{EndOfStandardSupport: standard, EndOfExtendedSupport: extended}},
		"FullTimes":       {"EXTENDED", standard, extended, gke.UpgradeInfo{EndOfStandardSupport: standard, EndOfExtendedSupport: extended}},
		"NoDates":         {"EXTENDED", "soon", "", gke.UpgradeInfo{}},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				g.on("GET clusters/a", ok(`{"name":"a","releaseChannel":{"channel":%q}}`, tc.channel))
				g.on("*", ok(`{"endOfStandardSupportTimestamp":%q,"endOfExtendedSupportTimestamp":%q}`, tc.standard, tc.extended))
				for _, subject := range []gke.Name{poolA0, clusterA} {
					if got := c.UpgradeInfo(t.Context(), subject, "1.33"); got != tc.want {
						t.Errorf("%s: got %+v, want %+v", subject, got, tc.want)
					}
				}
			})
		})
	}
}

func TestLeavingTheExtendedChannelDropsItsDateAtOnce(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on("GET clusters/a", ok(`{"name":"a","releaseChannel":{"channel":"EXTENDED"}}`), ok(`{"name":"a","releaseChannel":{"channel":"STABLE"}}`))
		g.on("*", ok(`{"endOfExtendedSupportTimestamp":"2028-04-30"}`))
		for _, want := range []string{"2028-04-30T00:00:00Z", ""} {
			wantKind(t, noError, ignore(c.Cluster(t.Context(), clusterA, gke.Fresh)))
			if got := c.UpgradeInfo(t.Context(), clusterA, "1.33").EndOfExtendedSupport; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}
