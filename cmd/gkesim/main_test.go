package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/oauth2/google"
	container "google.golang.org/api/container/v1"
	"google.golang.org/api/option"
)

// start runs the command until the test ends, and returns its URL.
func start(t *testing.T, args ...string) string {
	t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := run(ctx, append(args, "--listen=127.0.0.1:0"), out)
		ended <- errors.Join(err, out.CloseWithError(err))
	}()
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	line, err := bufio.NewReader(printed).ReadString('\n')
	address, ready := strings.CutPrefix(strings.TrimSpace(line), "gkesim listening on ")
	if err != nil || !ready {
		t.Fatalf("the first line is %q: %v", line, err)
	}
	return address
}

func post(t *testing.T, url, body string, header http.Header) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	reply, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(reply)
}

func TestKeyFileReachesSeededCluster(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "key.json")
	address := start(t, "--cluster=p/us-central1-a/c", "--key-file="+file, "--account=me@example.com", "--proxy-cert-dir="+dir)
	key, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	config, err := google.JWTConfigFromJSON(key, container.CloudPlatformScope)
	if err != nil || config.TokenURL != address+"/token" {
		t.Fatalf("the key does not point at the simulator: %v", err)
	}
	service, err := container.NewService(t.Context(), option.WithHTTPClient(config.Client(t.Context())), option.WithEndpoint(address+"/"))
	if err != nil {
		t.Fatal(err)
	}
	cluster, err := service.Projects.Locations.Clusters.Get("projects/p/locations/us-central1-a/clusters/c").Do()
	if err != nil || cluster.Status != "RUNNING" {
		t.Fatalf("got %+v, %v", cluster, err)
	}
	if _, got := post(t, address+"/sim/counts", `{"identity": "me@example.com"}`, http.Header{}); got != `{"counts":{"auth.token":1,"clusters.get":1}}` {
		t.Errorf("the counts are %s", got)
	}
	if _, err := os.Stat(filepath.Join(dir, "gkesim.crt")); err != nil {
		t.Error(err)
	}
}

func TestControlAPI(t *testing.T) {
	address := start(t, "--operation-duration=0s")
	var signedIn struct{ Token string }
	_, reply := post(t, address+"/sim/token", `{"identity": "me"}`, http.Header{})
	if err := json.Unmarshal([]byte(reply), &signedIn); err != nil {
		t.Fatal(err)
	}
	const resize = "/v1/projects/p/locations/us-central1-a/clusters/c/nodePools/a:setSize"
	names := strings.NewReplacer(
		"CLUSTER", `"project": "p", "location": "us-central1-a", "cluster": "c"`,
		"POOL", `"project": "p", "location": "us-central1-a", "cluster": "c", "pool": "a"`,
	)
	for i, step := range []struct {
		path, body string
		status     int
		want       string
	}{
		{"/sim/healthz", ``, 200, `{"ok":true}`},
		{"/sim/addCluster", "\ufeff{CLUSTER}\r\n", 200, `{}`},
		{"/sim/addPool", `{POOL, "spec": {"version": "1.32"}}`, 200, `{}`},
		{"/sim/pools", `{}`, 200, `"pool":"a"`},
		{"/sim/autoscale", `{POOL, "sizes": [5]}`, 200, `{}`},
		{"/sim/sizes", `{POOL}`, 200, `{"sizes":{"us-central1-a":5}}`},
		{"/sim/autoUpgrade", `{POOL, "version": "1.33"}`, 200, `{}`},
		{"/sim/patch", `{POOL, "patch": {"config": {"tags": ["x"]}}}`, 200, `{}`},
		{"/sim/get", `{POOL}`, 200, `"tags":["x"]`},
		{"/sim/setStatus", `{POOL, "status": "ERROR", "message": "m"}`, 200, `{}`},
		{"/sim/get", `{CLUSTER}`, 200, `"status":"ERROR","statusMessage":"m"`},

		{"/sim/configure", `{CLUSTER, "operationDuration": "1h", "bareConflicts": true}`, 200, `{}`},
		{resize, `{"nodeCount": 2}`, 200, `PENDING`},
		{resize, `{"nodeCount": 2}`, 400, `currently upgrading`},
		{"/sim/finish", `{CLUSTER}`, 200, `{"moved":1}`},
		{"/sim/nodes", `{}`, 200, `{"nodes":2}`},
		{"/sim/configure", `{CLUSTER}`, 200, `{}`},
		{"/sim/hold", `{CLUSTER}`, 200, `{}`},
		{resize, `{"nodeCount": 3}`, 200, `PENDING`},
		{"/sim/fail", `{POOL, "message": "first"}`, 200, `{"moved":1}`},
		{"/sim/failNext", `{POOL, "message": "second"}`, 200, `{}`},
		{resize, `{"nodeCount": 3}`, 200, `PENDING`},
		{"/sim/advance", `{POOL}`, 200, `{"moved":1}`},
		{"/sim/operations", `{POOL}`, 200, `"error":"second"`},
		{"/sim/busy", `{CLUSTER}`, 200, `{}`},
		{resize, `{}`, 400, `incompatible operation`},
		{"/sim/release", `{CLUSTER}`, 200, `{}`},
		{"/sim/stockOut", `{POOL, "zone": "us-central1-a"}`, 200, `{}`},
		{resize, `{"nodeCount": 9}`, 200, `PENDING`},
		{"/sim/get", `{POOL}`, 200, `GCE_STOCKOUT`},
		{"/sim/restock", `{}`, 200, `{}`},
		{"/sim/get", `{POOL}`, 200, `"status":"RUNNING"`},
		{"/sim/facts", `{POOL}`, 200, `"resized":4`},

		{"/sim/inject", `{POOL, "method": "nodePools.setSize", "status": 429, "retryAfter": "2s"}`, 200, `{"id":`},
		{resize, `{}`, 429, `RESOURCE_EXHAUSTED`},
		{"/sim/requests", `{"writes": true}`, 200, `"fault":"error"`},
		{"/sim/clearFaults", `{}`, 200, `{}`},
		{"/sim/delete", `{POOL}`, 200, `{}`},
		{resize, `{}`, 404, `not found`},
		{"/sim/key", `{"identity": "me"}`, 200, `"service_account"`},
		{"/sim/revoke", `{"identity": "me"}`, 200, `{}`},
		{resize, `{}`, 401, `UNAUTHENTICATED`},

		{"/sim/get", `{POOL}`, 404, `nodePools/a`},
		{"/sim/explode", `{}`, 404, `addCluster`},
		{"/sim/hold", `{"clutser": "c"}`, 400, `clutser`},
		{"/sim/hold", `{} {}`, 400, `text follows`},
		{"/sim/inject", `{"delay": "soon"}`, 400, `like 1.5s`},
		{"/sim/stockOut", `{"status": "FINE"}`, 400, `RUNNING_WITH_ERROR`},
		{"/sim/token", `{}`, 400, `identity is required`},
	} {
		status, got := post(t, address+step.path, names.Replace(step.body), http.Header{"Authorization": {"Bearer " + signedIn.Token}})
		if status != step.status || !strings.Contains(got, step.want) {
			t.Fatalf("step %d, %s: want %d with %s, got %d %s", i, step.path, step.status, step.want, status, got)
		}
	}
	if status, _ := post(t, address+"/sim/hold", `{}`, http.Header{"Origin": {"https://example.com"}}); status != http.StatusForbidden {
		t.Errorf("a web page got %d", status)
	}
}

func TestBadFlags(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	stop() // A command that wrongly starts ends at once.
	for args, want := range map[string]string{
		"--listen=0.0.0.0:0":                         "loopback only",
		"--listen=:0":                                "loopback only",
		"--listen=8990":                              "listen address",
		"--operation-duration=-1s":                   "not negative",
		"--listen=127.0.0.1:0 --cluster=c":           "PROJECT/LOCATION/NAME",
		"--listen=127.0.0.1:0 --cluster=p/nowhere/c": `"nowhere" does not exist`,
	} {
		if err := run(ctx, strings.Fields(args), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want an error with %q, got %v", args, want, err)
		}
	}
}
