package harness

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
)

const (
	// dumpedObjects and dumpedLines bound a failed test's output.
	dumpedObjects = 4
	dumpedLines   = 25
)

// An Env is one test's share of the stack.
type Env struct {
	// ID is unique to the test. It is also the name of its namespace and of its
	// two ProviderConfigs (a cluster-scoped one, and one in the namespace) and
	// of their Secret, whose key is credentials.json.
	ID string
	// Project is the test's own GKE project. It has a running cluster without
	// pools, ClusterName, in Location.
	Project, Location, ClusterName string
	// Namespaced makes NodePool and Cluster use container.gcp.m.upbound.io.
	Namespaced bool

	// Stack, Sim and Client, an administrator's, are shared with other tests.
	Stack  *localstack.Stack
	Sim    *gkesim.Sim
	Client client.WithWatch

	t                           *testing.T
	suite                       *suite
	private, exclusive          bool
	noCluster, serverSide       bool
	firstLine, firstKubeRequest int

	// lastApplied holds the last manifest of each Object, as JSON.
	lastApplied sync.Map

	mu      sync.Mutex
	objects []*Object
}

// An Option changes what New sets up.
type Option func(*Env)

// Namespaced makes Env.NodePool and Env.Cluster create namespaced objects.
func Namespaced(e *Env) { e.Namespaced = true }

// ServerSide makes Env.Apply and its kin apply server-side, as Flux does.
func ServerSide(e *Env) { e.serverSide = true }

// NoCluster leaves the project empty.
func NoCluster(e *Env) { e.noCluster = true }

// Location puts the cluster in a zone or region other than us-central1-a.
func Location(location string) Option { return func(e *Env) { e.Location = location } }

var envCount atomic.Int64

// New gives a test its share of the stack, starting that if need be.
func New(t *testing.T, options ...Option) *Env {
	t.Helper()
	RequireControlPlane(t)
	s, err := run.suite()
	if err != nil {
		t.Fatal(err)
	}
	if err := s.provider.crashed(); err != nil {
		t.Fatal(err)
	}
	e := newEnv(t, s, options)
	t.Cleanup(e.cleanUp)
	return e
}

// Private is New on a stack of the test's own, for a test that removes CRDs,
// stops the API server or counts across all objects. It costs several seconds
// of CPU, even though it always has QuickCRDs. Its provider is not started: call e.Provider().Start.
func Private(t *testing.T, stack localstack.Options, options ...Option) *Env {
	t.Helper()
	RequireControlPlane(t)
	stack.QuickCRDs = true
	s, err := startSuite(stack)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.stop(); err != nil {
			t.Error(err)
		}
	})
	e := newEnv(t, s, options)
	e.private = true
	t.Cleanup(e.reportFailure)
	return e
}

// EachScope runs a test twice, in parallel: cluster-scoped, and namespaced.
func EachScope(t *testing.T, test func(t *testing.T, e *Env), options ...Option) {
	t.Helper()
	for name, namespaced := range map[string]bool{"ClusterScoped": false, "Namespaced": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := New(t, options...)
			e.Namespaced = namespaced
			test(t, e)
		})
	}
}

func newEnv(t *testing.T, s *suite, options []Option) *Env {
	t.Helper()
	id := fmt.Sprintf("t%04d", envCount.Add(1))
	e := &Env{
		ID: id, Project: "project-" + id, Location: "us-central1-a", ClusterName: "c",
		Stack: s.stack, Sim: s.stack.Sim, Client: s.stack.Client,
		t: t, suite: s, firstLine: len(s.log.all()), firstKubeRequest: len(s.proxy.Requests()),
	}
	for _, apply := range options {
		apply(e)
	}
	if !e.noCluster {
		e.AddCluster(e.ClusterName, e.Location)
	}
	e.Must(e.Client.Create(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: id}}))
	e.Must(e.Stack.AddProviderConfigs(context.Background(), localstack.Configs{Name: id, Namespace: id, Project: e.Project, Tenant: true}))
	return e
}

// Must ends the test if there is an error.
func (e *Env) Must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

// Check fails the test if there is an error, and lets it go on.
func (e *Env) Check(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Error(err)
	}
}

// Kubectl runs the real kubectl as an administrator, and returns what it printed.
func (e *Env) Kubectl(args ...string) string {
	e.t.Helper()
	out, err := e.TryKubectl("", args...)
	e.Must(err)
	return out
}

// TryKubectl is Kubectl with an input, for a command that may fail.
func (e *Env) TryKubectl(stdin string, args ...string) (string, error) {
	e.t.Helper()
	expanded := make([]string, len(args))
	for i, arg := range args {
		expanded[i] = e.Expand(arg)
	}
	return e.Stack.Kubectl(context.Background(), e.Expand(stdin), expanded...)
}

// Track has an object shown if the test fails, and removed when it ends. Apply
// and its kin do this themselves.
func (e *Env) Track(o *Object) *Object {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, known := range e.objects {
		if *known.stored() == *o.stored() {
			return o
		}
	}
	e.objects = append(e.objects, o)
	return o
}

func (e *Env) cleanUp() {
	e.reportFailure()
	if e.exclusive {
		defer func() { e.Must(e.suite.provider.restore()) }()
	}
	// Waiting for the provider to delete pools would be slow, and for a test of faults endless.
	// The ledger must then forget them, or they would count as orphans in other tests. It does so
	// first, since an object that leaves an entry behind has the provider list every object.
	e.deleteLedgerEntries()
	for _, o := range e.objects {
		o.ForceDelete()
	}
	// A pass that was under way may have written another entry.
	e.deleteLedgerEntries()
}

func (e *Env) deleteLedgerEntries() {
	var entries corev1.ConfigMapList
	e.Must(e.Client.List(context.Background(), &entries, client.InNamespace(localstack.Namespace)))
	for _, entry := range entries.Items {
		if strings.Contains(fmt.Sprint(entry.Data, entry.Annotations), "projects/"+e.Project+"/") {
			e.Must(client.IgnoreNotFound(e.Client.Delete(context.Background(), &entry)))
		}
	}
}

func (e *Env) reportFailure() {
	if !e.t.Failed() {
		return
	}
	var out strings.Builder
	for _, o := range e.objects[:min(len(e.objects), dumpedObjects)] {
		fmt.Fprintf(&out, "--- object\n%s", o.describe())
	}
	fmt.Fprintf(&out, "--- GKE writes\n%s", e.Writes())
	fmt.Fprintf(&out, "--- the provider's errors, and its last lines about %s\n", e.ID)
	var lines []string
	for _, line := range e.suite.log.all()[e.firstLine:] {
		if strings.Contains(line, e.ID) || !strings.Contains(line, `"level":"DEBUG"`) && !strings.Contains(line, `"level":"INFO"`) {
			lines = append(lines, line)
		}
	}
	out.WriteString(strings.Join(lines[max(0, len(lines)-dumpedLines):], "\n"))
	e.t.Log("\n" + out.String())
}

// metronome returns a healthy pool that is polled for as long as the suite lives.
func (e *Env) metronome() *Object {
	e.t.Helper()
	e.suite.metronomeOnce.Do(func() {
		pool := newEnv(e.t, e.suite, nil).NodePool("metronome", `{forProvider: {nodeCount: 1}}`)
		pool.WaitSettled()
		e.suite.metronome = pool.Name
	})
	if e.suite.metronome == "" {
		e.t.Fatal("polls cannot be counted: the pool that measures them never settled")
	}
	return e.Object(clusterGroup+"/"+storedVersion, "NodePool", "", e.suite.metronome)
}
