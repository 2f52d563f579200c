package gke

import (
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/config/fields"
)

var clusterPaths = map[string]ClusterName{
	"projects/p/locations/us-central1-a/clusters/a":                                      clusterA,
	"/projects/p/zones/us-central1-a/clusters/a/\r\n":                                    clusterA,
	"https://container.googleapis.com/v1beta1/projects/p/zones/us-central1-a/clusters/a": clusterA,
	"//container.googleapis.com/projects/p/locations/us-central1-a/clusters/a":           clusterA,
	"projects/example.com:p-1/locations/us-central1/clusters/projects":                   {"example.com:p-1", "us-central1", "projects"},
	"projects/1234/locations/us-central1/clusters/c":                                     {"1234", "us-central1", "c"},

	"": {}, "a": {}, "projects/p/locations/-/clusters/a": {}, "projects//locations/us-central1/clusters/a": {},
	"x/projects/p/locations/us-central1/clusters/a": {}, "projects/p/regions/us-central1/clusters/a": {},
	"projects/p/locations/us-central1/clusters/a/b": {}, "projects/p/locations/us-central1/clusters/a?x=1": {},
}

func TestParseNames(t *testing.T) {
	for s, want := range clusterPaths {
		valid := want != ClusterName{}
		if got, err := ParseClusterName(s); got != want || (err == nil) != valid {
			t.Errorf("cluster %q: got %v, %v", s, got, err)
		}
		if got, err := ParsePoolName(strings.TrimRight(s, "/\r\n") + "/nodePools/x"); (err == nil) != valid || (valid && got != want.Pool("x")) {
			t.Errorf("pool of %q: got %v, %v", s, got, err)
		}
		if got, err := ParsePoolName(s); err == nil {
			t.Errorf("%q passes for the pool %v", s, got)
		}
	}
}

func TestNameErrorsStateTheRule(t *testing.T) {
	wantKind(t, 0, clusterA.Pool(strings.Repeat("a", 40)).Validate())
	err := clusterA.Pool("My_Pool").Validate()
	want := `"My_Pool" is not a valid node pool name: use at most 40 lower-case letters, digits and hyphens, starting with a letter and not ending in a hyphen`
	if KindOf(err) != Invalid || err.Error() != want {
		t.Errorf("got %v", err)
	}
	for _, name := range []string{strings.Repeat("a", 41), "1a", "a-"} {
		wantKind(t, Invalid, clusterA.Pool(name).Validate())
	}
}

func TestANameCannotAlterARequest(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		ctx := t.Context()
		for _, bad := range []string{"", ".", "..", "-", "a/b", "a/../b", "a%2Fb", "a?b=c", "a#b", "a b", "a\n", "a\r\nX: y", "{+name}", "é", strings.Repeat("a", 200)} {
			for _, n := range []ClusterName{{bad, "us-central1", "a"}, {"p", bad, "a"}, {"p", "us-central1", bad}} {
				wantKind(t, Invalid, ignore(c.Pools(ctx, n, poll)))
				wantKind(t, Invalid, ignore(c.Pool(ctx, n.Pool("x"))))
				wantKind(t, Invalid, ignore(c.Cluster(ctx, n, poll)))
				wantKind(t, Invalid, ignore(c.Operation(ctx, n, "operation-1")))
				wantKind(t, Invalid, ignore(c.Operations(ctx, n, poll)))
				wantKind(t, Invalid, ignore(c.Write(ctx, Request{Method: fields.DeleteCluster, Target: n.Pool("")})))
				wantKind(t, Invalid, ignore(c.GroupSizes(ctx, []GroupName{{n.Project, n.Location, n.Cluster}}, poll)))
				wantKind(t, Invalid, ignore(c.Machine(ctx, n.Project, n.Location, n.Cluster)))
			}
			wantKind(t, Invalid, ignore(c.Pool(ctx, clusterA.Pool(bad))))
			wantKind(t, Invalid, ignore(c.Operation(ctx, clusterA, bad)))
			wantKind(t, Invalid, ignore(c.Write(ctx, Request{Method: fields.DeleteNodePool, Target: clusterA.Pool(bad)})))
		}
		wantKind(t, Invalid, ignore(c.Pool(ctx, clusterA.Pool("x:rollback"))))
		g.saw()
	})
}

// wantPlainPath checks that p, put in a URL, is that many segments and nothing more.
func wantPlainPath(t *testing.T, p string, segments int) {
	t.Helper()
	u, err := url.Parse("/" + p)
	if err != nil || u.EscapedPath() != "/"+p || u.Path != path.Clean(u.Path) || u.Path != "/"+p || strings.Count(u.Path, "/") != segments {
		t.Errorf("%q is not a plain path of %d segments", p, segments)
	}
}

func FuzzParseNames(f *testing.F) {
	for s := range clusterPaths {
		f.Add(s)
		f.Add(s + "/nodePools/x")
	}
	f.Add(linkG)
	f.Fuzz(func(t *testing.T, s string) {
		target := parseTarget(s)
		if n, err := ParseClusterName(s); err == nil {
			wantPlainPath(t, n.String(), 6)
			if again, _ := ParseClusterName(n.String()); again != n || target != n.Pool("") {
				t.Errorf("%q is %v, then %v, and targets %v", s, n, again, target)
			}
		}
		if n, err := ParsePoolName(s); err == nil {
			wantPlainPath(t, n.String(), 8)
			if again, _ := ParsePoolName(n.String()); again != n || target != n || parseTarget(n.String()+"/node/x") != n {
				t.Errorf("%q is %v, then %v, and targets %v", s, n, again, target)
			}
		}
		if n := parseGroup(s); n.validate() == nil {
			wantPlainPath(t, n.String(), 6)
			if again := parseGroup(n.String()); again != n {
				t.Errorf("%q is %v, then %v", s, n, again)
			}
		}
	})
}
