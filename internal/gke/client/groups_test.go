package client

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/gke"
)

const (
	listZone = "GET instanceGroupManagers"
	getG     = "GET instanceGroupManagers/g"
	linkG    = "https://www.googleapis.com/compute/v1/projects/p/zones/us-central1-a/instanceGroupManagers/g"
)

var noGroup = refuse(404, "", "notFound", "The resource 'projects/p/zones/us-central1-a/instanceGroupManagers/g' was not found")

func group(name string) gke.GroupName {
	return gke.GroupName{Project: "p", Zone: "us-central1-a", Name: name}
}

func zoneList(size int) answer {
	return ok(`{"items":[{"name":"g","targetSize":%d},{"name":"other","targetSize":0}]}`, size)
}

func groupOf(size int) answer { return ok(`{"name":"g","targetSize":%d}`, size) }

func lacking(permission, resource string) answer {
	return refuse(403, "", "forbidden", fmt.Sprintf("Required '%s' permission for '%s'", permission, resource))
}

// wantSize takes -1 for a group that is left out.
func wantSize(t *testing.T, c *Client, name string, maxAge time.Duration, size int64) {
	t.Helper()
	got, err := c.GroupSizes(t.Context(), []gke.GroupName{group(name)}, maxAge)
	wantKind(t, noError, err)
	want := map[gke.GroupName]gke.GroupSize{}
	if size >= 0 {
		want[group(name)] = gke.GroupSize{Target: size}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("sizes: -want, +got:\n%s", diff)
	}
}

func TestARegionalPoolsZonesAreListedAtOnce(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on("*", zoneList(2).after(time.Second))
		groups := []gke.GroupName{group("g"), group("g"), group("g")}
		groups[1].Zone, groups[2].Zone = "us-central1-b", "us-central1-c"
		start := time.Now()
		sizes, err := c.GroupSizes(t.Context(), groups, poll)
		wantKind(t, noError, err)
		if len(sizes) != 3 || time.Since(start) != time.Second {
			t.Errorf("got %v after %v, want three sizes after one call's time", sizes, time.Since(start))
		}
	})
}

func TestGroupListsArePaged(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.handle(listZone, func(r *http.Request) answer {
			if r.URL.Query().Get("pageToken") == "a&b=c" {
				return zoneList(3)
			}
			return ok(`{"items":[{"name":"first","targetSize":1}],"nextPageToken":"a&b=c"}`)
		})
		wantSize(t, c, "g", poll, 3)
		wantSize(t, c, "first", poll, 1)
		wantSize(t, c, "other", poll, 0)
		g.saw(listZone, listZone)

		time.Sleep(poll)
		g.on(listZone, ok(`{"nextPageToken":"again"}`))
		wantKind(t, gke.Unavailable, ignore(c.GroupSizes(t.Context(), []gke.GroupName{group("g")}, poll)))
	})
}

func TestAFreshSizeOverridesOlderLists(t *testing.T) {
	for name, delay := range map[string]time.Duration{"Cached": 0, "InFlight": soon} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				g.on(listZone, zoneList(1).after(delay), zoneList(7))
				g.on(getG, groupOf(5))
				wait := background(func() { wantSize(t, c, "other", poll, 0) })
				wantSize(t, c, "g", gke.Fresh, 5)
				wait()
				wantSize(t, c, "g", poll, 5)
				g.saw(listZone, getG)
				time.Sleep(poll)
				wantSize(t, c, "g", poll, 7)
				g.saw(listZone)
			})
		})
	}
}

func TestAnUnlistedGroupIsAskedForOnce(t *testing.T) {
	for want, reply := range map[int64]answer{2: groupOf(2), -1: noGroup} {
		scripted(t, func(t *testing.T, g *google, c *Client) {
			g.on(listZone, ok("{}"))
			g.on(getG, reply)
			wantSize(t, c, "g", poll, want)
			wantSize(t, c, "g", poll, want)
			g.saw(listZone, getG)
		})
	}
}

func TestAWriteOutdatesOnlyItsPoolsGroups(t *testing.T) {
	for name, knownBefore := range map[string]bool{"Known": true, "FirstSeenAfterwards": false} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				g.on(listA, ok(`{"nodePools":[{"name":"pool-0","etag":"1","instanceGroupUrls":[%q]}]}`, linkG))
				g.on(listZone, zoneList(1))
				g.on(getG, groupOf(4))
				g.on(resizeA, started)
				if knownBefore {
					wantEtags(t, c, poll, "1")
				}
				wantSize(t, c, "g", poll, 1)
				wantKind(t, noError, resize(t, c, poolA0))
				if !knownBefore {
					wantEtags(t, c, poll, "1")
				}
				g.take()
				wantSize(t, c, "g", poll, 4)
				wantSize(t, c, "g", poll, 4)
				wantSize(t, c, "other", poll, 0)
				g.saw(getG)
			})
		})
	}
}

func TestSizesNeedOnlyOneOfListAndGetPermission(t *testing.T) {
	for name, tc := range map[string]struct{ list, get answer }{
		"OnlyGet":  {lacking("compute.instanceGroupManagers.list", "projects/p"), groupOf(3)},
		"OnlyList": {zoneList(3), lacking("compute.instanceGroupManagers.get", "g")},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				g.on(listZone, tc.list)
				g.on(getG, tc.get)
				wantSize(t, c, "g", poll, 3)
				wantSize(t, c, "g", gke.Fresh, 3)
				g.take()
				wantSize(t, c, "g", poll, 3)
				g.saw()
			})
		})
	}
}

func TestOneDenialStandsForAZone(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on(listZone, lacking("compute.instanceGroupManagers.list", "projects/p"))
		g.handle("*", func(r *http.Request) answer { return lacking("compute.instanceGroupManagers.get", r.URL.Path) })
		want := &gke.Error{Kind: gke.Denied, Cause: gke.Other, Message: "the credentials need the permission compute.instanceGroupManagers.get in project p, which roles/compute.viewer grants"}
		for i := range 50 {
			_, err := c.GroupSizes(t.Context(), []gke.GroupName{group(fmt.Sprint("g-", i))}, poll)
			if diff := cmp.Diff(want, gke.AsError(err)); diff != "" {
				t.Fatalf("-want, +got:\n%s", diff)
			}
		}
		g.saw(listZone, getG+"-0")
		time.Sleep(poll)
		g.on(listZone, zoneList(2))
		wantSize(t, c, "g", poll, 2)
	})
}

func TestAPoolsGroupsAreKnownWhileItIsPolled(t *testing.T) {
	for polls := range 20 {
		scripted(t, func(t *testing.T, g *google, c *Client) {
			g.on(listA, ok(`{"nodePools":[{"name":"pool-0","etag":"1","instanceGroupUrls":[%q]}]}`, linkG))
			g.on(listZone, zoneList(1))
			g.on(getG, groupOf(4))
			g.on(resizeA, started)
			for range polls + 1 {
				wantEtags(t, c, poll, "1")
				time.Sleep(poll)
			}
			wantSize(t, c, "g", poll, 1)
			wantKind(t, noError, resize(t, c, poolA0))
			wantSize(t, c, "g", poll, 4)
		})
	}
}
