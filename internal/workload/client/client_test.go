package client_test

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/oauth2"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/gke"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/workload"
	"github.com/providergke/provider-gke/internal/workload/client"
	"github.com/providergke/provider-gke/test/kubeapi"
)

var (
	cluster = gke.ClusterName{Project: "example-project", Location: "us-central1-a", Cluster: "c"}
	routine = workload.CensusRequest{MaxAge: 10 * time.Minute, Patience: time.Hour}
)

// A world is one simulated cluster with three Nodes. intercept, if set, may answer in the place of its API.
type world struct {
	t       *testing.T
	sim     *gkesim.Sim
	api     *kubeapi.API
	clock   *testingclock.FakeClock
	options client.Options

	mu        sync.Mutex
	callers   []gkesim.Caller
	intercept func(http.ResponseWriter, *http.Request) (answered bool)
}

func newWorld(t *testing.T, endpoints gkesim.Doc) *world {
	t.Helper()
	sim, err := gkesim.Start("", gkesim.Options{})
	must(t, err)
	t.Cleanup(sim.Close)
	w := &world{t: t, sim: sim, api: &kubeapi.API{}, clock: testingclock.NewFakeClock(time.Now())}
	w.api.AddNodes(3, kubeapi.Machine{Pool: "web", CPUs: 2})

	ref := gkesim.Ref{Project: cluster.Project, Location: cluster.Location, Cluster: cluster.Cluster}
	spec := gkesim.Doc{}
	if endpoints != nil {
		spec["controlPlaneEndpointsConfig"] = endpoints
	}
	must(t, sim.AddCluster(ref, spec))
	_, err = sim.ServeAPI(ref, w)
	must(t, err)

	root, err := gkesim.PublicRoot()
	must(t, err)
	w.options = client.Options{Clock: w.clock, PublicRoots: x509.NewCertPool()}
	w.options.PublicRoots.AppendCertsFromPEM(root)
	return w
}

func (w *world) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	// Each list of Nodes is followed by a review of the caller's rights, on the same connection.
	if !strings.HasSuffix(r.URL.Path, "/selfsubjectaccessreviews") {
		w.callers = append(w.callers, gkesim.CallerOf(r))
	}
	intercept := w.intercept
	w.mu.Unlock()
	if intercept == nil || !intercept(reply, r) {
		w.api.ServeHTTP(reply, r)
	}
}

func (w *world) answerWith(intercept func(http.ResponseWriter, *http.Request) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.intercept = intercept
}

func (w *world) routes() (routes []gkesim.Route) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, caller := range w.callers {
		routes = append(routes, caller.Route)
	}
	return routes
}

func (w *world) client() *client.Client {
	return w.clientOf(client.NewShared(w.options), "a@example.com")
}

func (w *world) clientOf(shared *client.Shared, identity string) *client.Client {
	google, err := gkeclient.NewClient(w.t.Context(), gkeclient.Config{
		TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: w.sim.Token(identity)}),
		Shared:      gkeclient.NewShared(gkeclient.Options{Endpoints: gkeclient.Endpoints{Container: w.sim.ContainerEndpoint(), Compute: w.sim.ComputeEndpoint()}}),
	})
	must(w.t, err)
	return client.New(shared, google)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func hang(_ http.ResponseWriter, r *http.Request) bool {
	<-r.Context().Done()
	return true
}

func refuse(code int) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		http.Error(w, "you sent "+r.Header.Get("Authorization"), code)
		return true
	}
}

func on(routes []gkesim.Route, answer func(http.ResponseWriter, *http.Request) bool) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		return slices.Contains(routes, gkesim.CallerOf(r).Route) && answer(w, r)
	}
}

func openDNS() gkesim.Doc {
	return gkesim.Doc{"dnsEndpointConfig": gkesim.Doc{"allowExternalTraffic": true}}
}

func TestRoutesAreTriedInOrder(t *testing.T) {
	const dns, public, private = gkesim.RouteDNS, gkesim.RoutePublic, gkesim.RoutePrivate
	type routes = []gkesim.Route
	cases := map[string]struct {
		endpoints     gkesim.Doc
		intercept     func(http.ResponseWriter, *http.Request) bool
		noPublicRoots bool
		want          routes
	}{
		"DNSIsOpen":        {endpoints: openDNS(), want: routes{dns}},
		"DNSIsClosed":      {want: routes{public}},
		"NoPublicEndpoint": {endpoints: gkesim.Doc{"ipEndpointsConfig": gkesim.Doc{"enabled": true, "enablePublicEndpoint": false}}, want: routes{private}},
		"DNSForbids":       {endpoints: openDNS(), intercept: on(routes{dns}, refuse(http.StatusForbidden)), want: routes{dns, public}},
		"TwoRoutesHang":    {endpoints: openDNS(), intercept: on(routes{dns, public}, hang), want: routes{dns, public, private}},
		// No request, and so no token, reaches an endpoint whose certificate is not trusted.
		"DNSIsNotTrusted": {endpoints: openDNS(), noPublicRoots: true, want: routes{public}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, tc.endpoints)
			w.answerWith(tc.intercept)
			w.options.Timeout = 3 * time.Second
			if tc.noPublicRoots {
				w.options.PublicRoots = x509.NewCertPool()
			}
			census, err := w.client().Census(t.Context(), cluster, routine)
			must(t, err)
			if diff := cmp.Diff(tc.want, w.routes()); diff != "" || census["web"][0].Ready != 3 {
				t.Errorf("got %v; routes: -want +got:\n%s", census, diff)
			}
		})
	}
}

func TestAFailureIsExplainedWithoutTheReply(t *testing.T) {
	var redirected atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { redirected.Store(true) }))
	defer elsewhere.Close()
	cases := map[string]struct {
		intercept func(http.ResponseWriter, *http.Request) bool
		kind      gke.Kind
		says      string
	}{
		"Forbidden":    {refuse(http.StatusForbidden), gke.Denied, "container.nodes.list"},
		"Unauthorized": {refuse(http.StatusUnauthorized), gke.Denied, "does not accept the credentials"},
		"Broken":       {refuse(http.StatusBadGateway), gke.Unavailable, "HTTP status 502"},
		"PodsAreForbidden": {func(w http.ResponseWriter, r *http.Request) bool {
			return r.URL.Path == "/api/v1/pods" && refuse(http.StatusForbidden)(w, r)
		}, gke.Denied, "container.pods.list"},
		"Redirect": {func(w http.ResponseWriter, r *http.Request) bool {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
			return true
		}, gke.Unavailable, "HTTP status 307"},
		"NoList": {func(w http.ResponseWriter, _ *http.Request) bool {
			fmt.Fprint(w, "{}")
			return true
		}, gke.Unavailable, "something other than a list of Nodes"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			w.answerWith(tc.intercept)
			summary, err := w.client().Summary(t.Context(), cluster, "", time.Minute)
			if summary != nil || gke.KindOf(err) != tc.kind || !strings.Contains(err.Error(), tc.says) || strings.Contains(err.Error(), "Bearer") {
				t.Errorf("got %v of kind %v, want %q of kind %v", err, gke.KindOf(err), tc.says, tc.kind)
			}
		})
	}
	if redirected.Load() {
		t.Error("a redirect was followed")
	}
}

func TestOnePagedReadServesAllCallersOfACredential(t *testing.T) {
	w := newWorld(t, nil)
	w.api.Run("web", 0, nil, slices.Repeat([]string{"web-0"}, 1200)...)
	shared := client.NewShared(w.options)
	c := w.clientOf(shared, "a@example.com")

	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			summary, err := c.Summary(t.Context(), cluster, "before", time.Minute)
			if err != nil || len(summary.Groups[0].Pods) != 1200 {
				t.Errorf("want 1200 pods; the error is %v", err)
			}
		})
	}
	callers.Wait()
	_, err := c.Census(t.Context(), cluster, routine)
	must(t, err)
	if pods, nodes := w.api.Requests("pods"), w.api.Requests("nodes"); pods != 3 || nodes != 1 {
		t.Errorf("got %d pages of pods and %d of Nodes, want 3 and 1", pods, nodes)
	}

	_, err = c.Summary(t.Context(), cluster, "after", time.Minute)
	must(t, err)
	if pods := w.api.Requests("pods"); pods != 6 {
		t.Errorf("got %d pages of pods after an operation has ended, want 6", pods)
	}

	w.answerWith(func(reply http.ResponseWriter, r *http.Request) bool {
		return gkesim.CallerOf(r).Identity == "b@example.com" && refuse(http.StatusForbidden)(reply, r)
	})
	if _, err := w.clientOf(shared, "b@example.com").Summary(t.Context(), cluster, "after", time.Minute); gke.KindOf(err) != gke.Denied {
		t.Errorf("another credential got %v, want its own refusal", err)
	}
}

func TestNodesAreCountedAgainOnlyWhenOldOrOutdated(t *testing.T) {
	w := newWorld(t, nil)
	c := w.client()
	for _, step := range []struct {
		what  string
		after time.Duration
		pools map[string]string
		reads int
	}{
		{"the first caller", 0, map[string]string{"web": "RUNNING"}, 1},
		{"an empty pool", 0, map[string]string{"empty": ""}, 1},
		{"nine polls", 9 * time.Minute, map[string]string{"web": "RUNNING"}, 1},
		{"ten polls", time.Minute, map[string]string{"web": "RUNNING"}, 2},
		{"a change of the pool", 0, map[string]string{"web": "RECONCILING"}, 3},
		{"a new pool", 0, map[string]string{"new": "RUNNING"}, 4},
		{"the new pool again", 0, map[string]string{"new": "RUNNING"}, 4},
		{"a clock that is set back", -time.Hour, nil, 5},
	} {
		w.clock.Step(step.after)
		request := routine
		request.Pools = step.pools
		_, err := c.Census(t.Context(), cluster, request)
		must(t, err)
		if got := w.api.Requests("nodes"); got != step.reads {
			t.Fatalf("after %s there were %d reads, want %d", step.what, got, step.reads)
		}
	}
	if gets := w.sim.Count(gkesim.Match{Method: gkesim.ClustersGet}); gets != 1 {
		t.Errorf("GKE was asked for the address %d times, want once", gets)
	}
}

func TestAClusterThatHangsIsWaitedForOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, openDNS())
	w.answerWith(hang)
	w.options.Timeout = 1500 * time.Millisecond
	c := w.client()

	if _, err := c.Census(t.Context(), cluster, workload.CensusRequest{MaxAge: time.Hour}); gke.KindOf(err) != gke.Pending {
		t.Fatalf("a caller without patience got %v", err)
	}
	var detached atomic.Bool
	ctx := gkeclient.WhenSlow(t.Context(), func() { detached.Store(true) })
	for range 3 {
		if _, err := c.Summary(ctx, cluster, "", gke.Fresh); err == nil || !strings.Contains(err.Error(), "does not answer in time") {
			t.Fatalf("got %v", err)
		}
	}
	if tried := w.routes(); len(tried) > 3 || !detached.Load() {
		t.Errorf("tried %v, want each route once; the caller was detached: %t", tried, detached.Load())
	}

	// The next probe runs behind the caller's back, or this would be Pending.
	w.clock.Step(time.Hour)
	if _, err := c.Census(ctx, cluster, workload.CensusRequest{MaxAge: time.Minute}); gke.KindOf(err) != gke.Unavailable {
		t.Errorf("got %v, want the last failure", err)
	}
}
