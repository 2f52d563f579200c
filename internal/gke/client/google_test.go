package client

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/oauth2"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

const poll = time.Minute

// noError is what gke.KindOf returns for nil.
const noError gke.Kind = 0

var (
	clusterA = gke.ClusterName{Project: "p", Location: "us-central1-a", Cluster: "a"}
	clusterB = gke.ClusterName{Project: "p", Location: "us-central1-a", Cluster: "b"}
	// Nothing is dialled: the scripted transport answers in memory.
	loopback = Endpoints{Container: "http://127.0.0.1:1/v1/", Compute: "http://127.0.0.1:1/compute/v1/"}
)

// An answer is a scripted reply, which arrives after delay.
type answer struct {
	status     int
	body       string
	retryAfter string
	delay      time.Duration
	err        error
}

func (a answer) after(d time.Duration) answer {
	a.delay = d
	return a
}

func ok(format string, args ...any) answer {
	return answer{status: http.StatusOK, body: fmt.Sprintf(format, args...)}
}

func refuse(code int, status, reason, message string) answer {
	text, _ := json.Marshal(message)
	return answer{status: code, body: fmt.Sprintf(
		`{"error":{"code":%d,"message":%s,"errors":[{"message":%[2]s,"reason":%q}],"status":%q,"details":[{"requestId":"0x9f3"}]}}`,
		code, text, reason, status)}
}

var (
	hang      = ok("{}").after(time.Hour)
	started   = ok(`{"name":"operation-1","status":"RUNNING"}`)
	outage    = refuse(503, "UNAVAILABLE", "backendError", "The service is currently unavailable.")
	forbidden = refuse(403, "PERMISSION_DENIED", "forbidden", `Required "container.clusters.get" permission(s) for "projects/p".`)
	noPool    = refuse(404, "NOT_FOUND", "notFound", `Not found: node pool "x" not found.`)
	noCluster = refuse(404, "NOT_FOUND", "notFound", "Not found: projects/p/zones/us-central1-a/clusters/a.")
)

func poolList(etags ...string) answer {
	var pools []string
	for i, etag := range etags {
		pools = append(pools, fmt.Sprintf(`{"name":"pool-%d","etag":%q}`, i, etag))
	}
	return ok(`{"nodePools":[%s]}`, strings.Join(pools, ","))
}

type routes map[string]func(*http.Request) answer

// google is a scripted transport. On the fake clock of testing/synctest, its
// delays force an interleaving exactly.
type google struct {
	t *testing.T

	mu       sync.Mutex
	routes   routes
	requests []string
}

// on answers a route, such as "GET clusters/a/nodePools", in turn. The last answer repeats.
func (g *google) on(route string, answers ...answer) {
	g.handle(route, func(*http.Request) answer {
		a := answers[0]
		if len(answers) > 1 {
			answers = answers[1:]
		}
		return a
	})
}

// handle answers a route with a function. The route "*" takes all others.
func (g *google) handle(route string, h func(*http.Request) answer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.routes[route] = h
}

func (g *google) answer(req *http.Request) answer {
	g.mu.Lock()
	defer g.mu.Unlock()
	path := strings.TrimPrefix(req.URL.Path, "/v1/projects/p/locations/us-central1-a/")
	route := req.Method + " " + strings.TrimPrefix(path, "/compute/v1/projects/p/zones/us-central1-a/")
	g.requests = append(g.requests, route)
	for _, key := range []string{route, "*"} {
		if h := g.routes[key]; h != nil {
			return h(req)
		}
	}
	g.t.Errorf("unexpected request %s", route)
	return outage
}

func (g *google) RoundTrip(req *http.Request) (*http.Response, error) {
	a := g.answer(req)
	select {
	case <-time.After(a.delay):
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
	if a.err != nil {
		return nil, a.err
	}
	w := httptest.NewRecorder()
	w.Header().Set("Retry-After", a.retryAfter)
	w.Header().Set("Location", "http://127.0.0.1:1/elsewhere")
	w.WriteHeader(a.status)
	_, _ = w.WriteString(a.body)
	return w.Result(), nil
}

// take returns the requests since the last call.
func (g *google) take() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	requests := g.requests
	g.requests = nil
	return requests
}

func (g *google) saw(want ...string) {
	g.t.Helper()
	if diff := cmp.Diff(want, g.take()); diff != "" {
		g.t.Errorf("requests: -want, +got:\n%s", diff)
	}
}

func (g *google) shared(o Options) *Shared {
	o.Endpoints, o.Transport = loopback, g
	if o.Poll == 0 {
		o.Poll = poll
	}
	return NewShared(o)
}

func (g *google) client(cfg Config) *Client {
	g.t.Helper()
	if cfg.Shared == nil {
		cfg.Shared = g.shared(Options{})
	}
	if cfg.TokenSource == nil {
		cfg.TokenSource = oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "static-secret"})
	}
	c, err := NewClient(g.t.Context(), cfg)
	if err != nil {
		g.t.Fatal(err)
	}
	return c
}

// scripted runs a test on a fake clock, with a client of a scripted Google.
func scripted(t *testing.T, test func(t *testing.T, g *google, c *Client)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		g := &google{t: t, routes: routes{}}
		test(t, g, g.client(Config{}))
		time.Sleep(2 * time.Hour) // Detached requests end.
	})
}

// background starts f, lets it run until it blocks, and returns a wait for its end.
func background(f func()) (wait func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	synctest.Wait()
	return wg.Wait
}

func together(n int, f func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { f(i) })
	}
	wg.Wait()
}

func wantKind(t *testing.T, want gke.Kind, err error) {
	t.Helper()
	if got := gke.KindOf(err); got != want {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
}

func wantEtags(t *testing.T, c *Client, maxAge time.Duration, want ...string) {
	t.Helper()
	pools, err := c.Pools(t.Context(), clusterA, maxAge)
	wantKind(t, noError, err)
	var got []string
	for _, p := range pools {
		got = append(got, p.Etag)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("etags: -want, +got:\n%s", diff)
	}
}

func resize(t *testing.T, c *Client, pool gke.PoolName) error {
	t.Helper()
	return ignore(write(t, c, gke.Request{Method: fields.SetNodePoolSize, Target: pool, Body: fields.Doc{"nodeCount": 1}}))
}

// write leaves out the gate, which would stop the bad requests that these tests send.
func write(t *testing.T, c *Client, r gke.Request) (*gke.Operation, error) {
	t.Helper()
	return c.write(t.Context(), r)
}

func clusterIn(project, location, name string) gke.ClusterName {
	return gke.ClusterName{Project: project, Location: location, Cluster: name}
}

func ignore[T any](_ T, err error) error { return err }
