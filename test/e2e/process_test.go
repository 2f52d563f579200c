package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	changelogs "github.com/crossplane/crossplane-runtime/v2/apis/changelogs/proto/v1alpha1"
	"google.golang.org/grpc"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/internal/provider"
	"github.com/providergke/provider-gke/test/harness"
)

// namespacedPoolLabel selects series that a test running alone has to itself:
// the harness's own pool is cluster-scoped.
const namespacedPoolLabel = "gvk=container.gcp.m.upbound.io/v1beta1, Kind=NodePool"

func TestTheCommandLine(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		arg, says string
		exit      int
	}{
		"Version":      {"--version", "provider-gke v", 0},
		"Help":         {"--help", "--max-reconcile-rate", 0},
		"BadValue":     {"--poll=soon", `--poll: "soon" is not valid`, 2},
		"NoKubeconfig": {"--debug", "KUBECONFIG", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), harness.Binary(t), tc.arg)
			cmd.Env = []string{"HOME=" + t.TempDir()}
			out, err := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != tc.exit || !strings.Contains(string(out), tc.says) {
				t.Errorf("got %v and %q, want exit status %d and %q", err, out, tc.exit, tc.says)
			}
		})
	}
}

func TestProbesMetricsAndShutdown(t *testing.T) {
	e := harness.New(t, harness.Namespaced)
	p := e.Provider()
	p.Restart()
	for _, path := range []string{"/healthz", "/readyz", "/readyz/webhook"} {
		if status, body := e.HTTPGet(p.Launch().ProbeURL + path); status != http.StatusOK {
			t.Errorf("%s gave %d: %s", path, status, body)
		}
	}

	pool := e.NodePool("web", `{forProvider: {nodeCount: 1}}`)
	pool.WaitSettled()
	e.NodePool("lost", `{forProvider: {cluster: unknown, nodeCount: 1}}`).WaitFor(harness.NotSynced)
	for name, want := range map[string]float64{"exists": 2, "ready": 1, "synced": 1, "first_time_to_readiness_seconds": 1} {
		e.WaitMetric(want, "crossplane_managed_resource_"+name, namespacedPoolLabel)
	}
	for _, name := range []string{"controller_runtime_reconcile_total", "process_cpu_seconds_total", "go_goroutines"} {
		if sum, _ := e.Metrics().Sum(name); sum <= 0 {
			t.Errorf("%s is %v, want more than 0", name, sum)
		}
	}

	for _, r := range e.KubeRequests() {
		wholesale := (r.Verb == "list" || r.Verb == "watch") && r.Namespace == "" && (r.Resource == "configmaps" || r.Resource == "customresourcedefinitions")
		if r.Status == http.StatusForbidden || wholesale {
			t.Errorf("the provider made the request %s", r)
		}
	}

	// SIGTERM in the middle of an operation ends with status 0, and loses nothing.
	e.Sim.Hold(pool.Ref())
	pool.PatchSpec(`{forProvider: {nodeCount: 2}}`)
	pool.WaitValue("status.operation.type", "SET_NODE_POOL_SIZE")
	p.Stop()
	e.Sim.Release(pool.Ref())
	p.Start()
	pool.WaitSettled()
	if got := e.Sim.Facts(pool.Ref()); got != (gkesim.Facts{Created: 1, Resized: 1}) {
		t.Errorf("GKE did %+v, want one create and one resize", got)
	}
}

func TestLeaderElection(t *testing.T) {
	e := harness.New(t)
	lease := e.Object("coordination.k8s.io/v1", "Lease", localstack.Namespace, provider.LeaseName)
	holder := func() string { return lease.Get().String("spec.holderIdentity") }
	reconciles := func(p *harness.Provider) float64 {
		n, _ := p.Metrics().Sum("controller_runtime_reconcile_total")
		return n
	}
	leader := e.Provider()
	leader.Restart(harness.Flags("--leader-election"))
	pool := e.NodePool("web", `{forProvider: {nodeCount: 1}}`)
	pool.WaitSettled()
	first := holder()

	follower := leader.Replica(harness.Environ("LEADER_ELECTION=true"))
	e.Check(convertThrough(e, follower.Launch().WebhookAddress, pool.Get()))
	pool.QuietFor(3)
	if n := reconciles(follower); n > 0 || holder() != first {
		t.Fatalf("the follower reconciled %v times, and the lease went from %s to %s", n, first, holder())
	}

	leader.Stop()
	if holder() == first {
		t.Error("the leader did not release its lease")
	}
	pool.PatchSpec(`{forProvider: {nodeCount: 2}}`)
	pool.WaitSettled()
	follower.Stop()
	e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsSetSize)
}

// convertThrough asks one webhook server for an object in v1beta1.
func convertThrough(e *harness.Env, address string, object harness.Snapshot) error {
	c, err := rest.HTTPClientFor(rest.AnonymousClientConfig(e.Stack.Config))
	if err != nil {
		return err
	}
	review := harness.Doc{"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": harness.Doc{
		"uid": "1", "desiredAPIVersion": "container.gcp.upbound.io/v1beta1", "objects": []harness.Doc{object.Doc},
	}}
	resp, err := c.Post("https://"+address+"/convert", "application/json", bytes.NewReader(review.JSON()))
	if err != nil {
		return err
	}
	defer resp.Body.Close() //nolint:errcheck // It was only read.
	var answer harness.Doc
	err = json.NewDecoder(resp.Body).Decode(&answer)
	return errors.Join(err, answer.Is("response.convertedObjects[0].apiVersion", "container.gcp.upbound.io/v1beta1"))
}

func TestControllersStartAsTheirCRDsArrive(t *testing.T) {
	t.Parallel()
	inactive := []string{"nodepools.container.gcp.m.upbound.io", "clusters.container.gcp.m.upbound.io", "clusters.container.gcp.upbound.io"}
	e := harness.Private(t, localstack.Options{WithoutCRDs: inactive})
	e.Provider().Start()
	e.NodePool("first", `{forProvider: {nodeCount: 1}}`).WaitSettled()

	i := slices.IndexFunc(e.Stack.CRDs, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Name == inactive[0] })
	e.Must(e.Stack.InstallCRDs(t.Context(), e.Stack.CRDs[i]))
	e.Namespaced = true
	e.NodePool("second", `{forProvider: {nodeCount: 1}}`).WaitSettled()
	if strings.Contains(e.Log(), `"level":"ERROR"`) {
		t.Error("an inactive kind made the provider log an error")
	}
}

func TestTheProviderRunsWithoutSafeStartOrWebhook(t *testing.T) {
	e := harness.New(t)
	account, err := e.Stack.NewAccount(t.Context(), e.ID, localstack.ProviderRules(e.Stack.CRDs, false))
	e.Must(err)
	p := e.Provider()
	p.Restart(harness.Account(account), harness.Flags("--certs-dir="))
	e.NodePool("web", `{forProvider: {nodeCount: 1}}`).WaitSettled()

	if status, _ := e.HTTPGet(p.Launch().ProbeURL + "/readyz/webhook"); status != http.StatusNotFound {
		t.Errorf("the webhook's probe gave %d, want it absent", status)
	}
	if denied := e.KubeRequests().Where(func(r localstack.KubeRequest) bool { return r.Status == http.StatusForbidden }); len(denied) > 0 {
		t.Errorf("the provider was denied %v", denied)
	}
}

func TestTheProviderRunsTwiceInOneProcess(t *testing.T) {
	e := harness.New(t, harness.Namespaced)
	for size := range int64(2) {
		e.Provider().Restart(harness.InProcess(clock.RealClock{}))
		pool := e.NodePool("web", fmt.Sprintf(`{forProvider: {nodeCount: %d}}`, size))
		pool.WaitSettled()
		wantNodes(t, e, pool, size)
		e.WaitMetric(1, "crossplane_managed_resource_ready", namespacedPoolLabel)
	}
}

// A changeLogSidecar stands in for Crossplane's.
type changeLogSidecar struct {
	changelogs.UnimplementedChangeLogServiceServer

	mu      sync.Mutex
	entries []string
}

func (s *changeLogSidecar) SendChangeLog(_ context.Context, r *changelogs.SendChangeLogRequest) (*changelogs.SendChangeLogResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name, _, _ := strings.Cut(r.GetEntry().GetProvider(), ":")
	s.entries = append(s.entries, fmt.Sprint(name, " ", r.GetEntry().GetOperation(), " ", r.GetEntry().GetName()))
	return &changelogs.SendChangeLogResponse{}, nil
}

func TestChangeLogsAndDisabledPolicies(t *testing.T) {
	e := harness.New(t)
	dir, err := os.MkdirTemp("", "") // t.TempDir can be too long for a socket's path.
	e.Must(err)
	t.Cleanup(func() { e.Check(os.RemoveAll(dir)) })
	listener, err := net.Listen("unix", filepath.Join(dir, "changelogs.sock"))
	e.Must(err)
	server, sidecar := grpc.NewServer(), &changeLogSidecar{}
	changelogs.RegisterChangeLogServiceServer(server, sidecar)
	go server.Serve(listener) //nolint:errcheck // A sidecar that fails shows as missing entries.
	defer server.Stop()
	e.Provider().Restart(harness.Flags("--enable-changelogs", "--changelogs-socket-path="+listener.Addr().String(), "--enable-management-policies=false",
		"--gc=delete", "--gc-interval=300ms", "--gc-grace=1ms"))

	e.NodePool("observer", `{managementPolicies: [Observe]}`).WaitFor(harness.NotSynced.Saying("managementPolicies", "not enabled"))

	pool := e.NodePool("web", `{forProvider: {nodeCount: 1}}`)
	pool.WaitSettled()
	pool.PatchSpec(`{forProvider: {nodeCount: 2}}`)
	pool.WaitSettled()
	pool.QuietFor(2)
	pool.DeleteAndWait()

	cluster := e.Cluster("c", `{forProvider: {initialNodeCount: 1, removeDefaultNodePool: true}}`)
	cluster.WaitSettled()
	lost, entry := gcPool(t, e, "lost", gcOptedIn)
	gcLose(t, e, lost)
	entry.WaitGone()

	sidecar.mu.Lock()
	defer sidecar.mu.Unlock()
	var want []string
	// The pool's second update has its deletion respect PodDisruptionBudgets. The cluster's
	// update is the removal of its bootstrap pool, and the last update and deletion are the sweep's.
	for _, entry := range []string{
		"CREATE " + pool.Name, "UPDATE " + pool.Name, "UPDATE " + pool.Name, "DELETE " + pool.Name,
		"CREATE " + cluster.Name, "UPDATE " + cluster.Name, "CREATE " + lost.Name, "UPDATE " + lost.Name, "DELETE " + lost.Name,
	} {
		want = append(want, "provider-gke OPERATION_TYPE_"+entry)
	}
	if got := sidecar.entries; !slices.Equal(got, want) {
		t.Errorf("the change log is %q, want %q", got, want)
	}
}
