package e2e

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli"
	"github.com/providergke/provider-gke/internal/cli/input"
	"github.com/providergke/provider-gke/internal/cli/validate"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

func TestValidateAgreesWithTheAPIServer(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	objects, err := input.Load([]string{filepath.Join("..", "..", "internal", "cli", "validate", "testdata", "cases.yaml")}, nil)
	e.Must(err)
	for _, o := range objects {
		refusals := slices.DeleteFunc(validate.Check([]input.Object{o}), func(p validate.Problem) bool { return p.Admitted })
		u := o.Raw.DeepCopy()
		u.SetNamespace(e.ID)
		err := e.Client.Create(t.Context(), u, client.DryRunAll, client.FieldValidation("Strict"))
		if (err != nil) != (len(refusals) > 0) {
			t.Errorf("%s: the API server says %v, and validate %v", o, err, refusals)
			continue
		}
		if err == nil || strings.Contains(err.Error(), "cannot unmarshal") {
			continue
		}
		// It stops at unknown fields when strict, and lists the rest when not.
		said := fmt.Sprint(err, e.Client.Create(t.Context(), u, client.DryRunAll, client.FieldValidation("Ignore")))
		for _, p := range refusals {
			if !strings.Contains(said, p.Field) {
				t.Errorf("%s: the API server does not name the field: %s", p, said)
			}
		}
	}
}

// A terminal runs the plugin against a test's control plane.
type terminal struct {
	t *testing.T
	e *harness.Env
}

func (c terminal) run(ctx context.Context, out io.Writer, line string) int {
	env := map[string]string{"KUBECONFIG": c.e.Stack.Kubeconfig}
	return cli.Run(ctx, strings.Fields(c.e.Expand(line)), cli.Streams{Out: out, Err: out}, func(name string) string { return env[name] })
}

// want checks a command's exit status, and that its output matches each pattern.
func (c terminal) want(line string, code int, patterns ...string) string {
	c.t.Helper()
	var out strings.Builder
	if got := c.run(c.t.Context(), &out, line); got != code {
		c.t.Fatalf("%s: got status %d, want %d:\n%s", line, got, code, &out)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(c.e.Expand(pattern)).MatchString(out.String()) {
			c.t.Errorf("%s: the output lacks %q:\n%s", line, pattern, &out)
		}
	}
	return out.String()
}

// wantCompletion checks what the Tab key offers for a line. It raises the limit on
// each request, which a busy machine would otherwise exceed.
func (c terminal) wantCompletion(line, pattern string) {
	c.t.Helper()
	c.want("__complete --request-timeout=10m "+line, 0, pattern)
}

// A screen is output that a test reads while it is being written.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

// watch starts status --watch, and returns a function that waits for new output.
func (c terminal) watch(flags string) (wait func(pattern string)) {
	s, done := &screen{}, make(chan int)
	go func() { done <- c.run(c.t.Context(), s, "status --watch "+flags) }()
	c.t.Cleanup(func() {
		if code := <-done; code != 0 {
			c.t.Errorf("the watch ended with status %d", code)
		}
	})
	var seen int
	return func(pattern string) {
		c.t.Helper()
		c.e.Eventually(func() error {
			s.mu.Lock()
			defer s.mu.Unlock()
			fresh := s.text.String()[seen:]
			at := regexp.MustCompile(c.e.Expand(pattern)).FindStringIndex(fresh)
			if at == nil {
				return fmt.Errorf("the watch lacks %q:\n%s", pattern, fresh)
			}
			seen += at[1]
			return nil
		})
	}
}

func TestPluginShowsCancelsAndResumesARoll(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		c, name := terminal{t, e}, " ${id}-web"
		if e.Namespaced {
			name += " -n ${id}"
		}
		c.want("status -l test=${id}", 0, "^No NodePools or Clusters found")
		wait := c.watch("-l test=${id}")
		wait("No NodePools")

		r := startRoll(e, surgePool, 2)
		r.Patch(`{metadata: {labels: {test: "${id}"}}}`)
		wait(`${project}/${location}/${cluster} .*nodepool/${id}-web +True +True +\d+ +\w+ \(1 field, 4 nodes\) +Running +2/6 nodes`)
		if out := c.want("status -l test=${id}", 0, "^CLUSTER "); strings.Count(out, "\n") != 2 || strings.Contains(out, "NAMESPACE") != e.Namespaced {
			t.Errorf("want one row, with a namespace only if it has one:\n%s", out)
		}

		c.want("roll resume"+name, 1, "its roll is Running, and must be Cancelled or Failed")
		c.want("roll complete"+name, 1, "must be Soaking")
		r.Annotate(shared.AnnotationRollback, "operation-of-old")
		// The provider ignores a resume that was set before the stop, until it is set anew.
		r.Annotate(shared.AnnotationResume, r.operation)
		c.want("roll cancel"+name, 0, "nodepool/${id}-web annotated with provider-gke/cancel="+r.operation)
		r.releaseAfterCancel()
		r.WaitFor(halted)
		wait("RollHalted .* Cancelled +2/6 nodes")
		if strings.Contains(r.Get().String("metadata.annotations"), "operation-of-old") {
			t.Error("an order for an earlier operation was kept")
		}

		c.want("roll resume"+name, 0)
		r.wantOver(t, newMachine, update, cancel, update)
		wait("InSync +- +-")
		c.want("roll cancel"+name, 1, "cannot cancel nodepool/${id}-web: it has no roll")
		r.DeleteAndWait()
		wait("No NodePools")
	})
}

func TestPluginRollsBack(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	c, r := terminal{t, e}, startRoll(e, surgePool, 2)
	c.wantCompletion("roll rollback ${id}", "${id}-web\n")
	r.Annotate("crossplane.io/paused", "true")
	c.want("roll rollback ${id}-web", 1, "it is paused")
	r.Annotate("crossplane.io/paused", "")
	r.PatchSpec(`{managementPolicies: [Observe]}`)
	c.want("roll rollback ${id}-web", 1, "lack Update")
	r.PatchSpec(`{managementPolicies: ["*"]}`)
	// The plugin tries its patch only a few times, so it must not race the provider's answers to these edits.
	r.WaitFor(harness.Synced)
	c.want("roll rollback "+r.String(), 0)
	r.releaseAfterCancel()
	r.WaitFor(halted.Saying("rolled back"))
	e.WantWrites(create, update, cancel, rollback)
}

func TestPluginCompletesASoak(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Namespaced)
	e.Sim.Configure(e.ClusterRef(), gkesim.Settings{RealSoak: true})
	c, r := terminal{t, e}, startRoll(e, blueGreenPool, 3)
	// The operation gives the phase, and the pool its end, which may come a poll later.
	e.WaitUntil("the soak has an end", func() bool { return r.Get().String("status.roll.soakEndsAt") != "" })
	c.want("status -n ${id}", 0, `Soaking +soak ends \d`)
	c.want("roll complete NodePools/${id}-web -n ${id}", 0)
	r.waitWrite(gkesim.PoolsCompleteUpgrade)
	e.Sim.Release(r.Ref())
	r.wantOver(t, newMachine, update, gkesim.PoolsCompleteUpgrade)
}

func TestPluginTellsObjectsOfOneNameApart(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Namespaced)
	c := terminal{t, e}
	const observed = `{managementPolicies: [Observe]}`
	e.NodePool("web", observed)
	e.Cluster("web", observed)
	c.want("roll cancel ${id}-web -n ${id}", 1, "is ambiguous",
		"nodepool.container.gcp.m.upbound.io/${id}-web -n ${id}", "cluster.container.gcp.m.upbound.io/${id}-web -n ${id}")
	c.want("roll cancel cluster/${id}-web -n ${id}", 1, "cannot cancel cluster/${id}-web: it has no roll")
	c.want("roll cancel ${id}-wep", 1, "cluster-scoped or in the namespace default; did you mean", "-web -n ${id}")

	// A tenant has rights in one namespace, which may be its context's.
	e.Kubectl("create", "role", "reader", "-n", e.ID, "--verb=get,list", "--resource=nodepools.container.gcp.m.upbound.io,clusters.container.gcp.m.upbound.io")
	e.Kubectl("create", "rolebinding", "reader", "-n", e.ID, "--role=reader", "--user="+e.ID)
	e.WaitUntil("the role is in force", func() bool { return c.run(t.Context(), io.Discard, "status -n ${id} --as ${id}") == 0 })
	c.want("status --as ${id}", 1, "forbidden", "give -n")
	c.want("status -n ${id} --as ${id} --watch", 1, "cluster/${id}-web", "cannot watch")
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	e.Must(localstack.WriteKubeconfig(kubeconfig, e.Stack.Config))
	e.Kubectl("config", "set-context", "--current", "--namespace="+e.ID, "--kubeconfig="+kubeconfig)
	c.want("roll cancel nodepool/${id}-web --as ${id} --kubeconfig "+kubeconfig, 1, "it has no roll")

	e.Namespaced = false
	e.NodePool("web", observed)
	c.want("roll cancel nodepool/${id}-web --kubeconfig "+kubeconfig, 1, "is ambiguous", "nodepool.container.gcp.upbound.io/${id}-web\n")
	c.want("roll cancel nodepool.container.gcp.upbound.io/${id}-web --kubeconfig "+kubeconfig, 1, "it has no roll")
}

func TestPluginWatchOutlastsTheAPIServerAndMissingKinds(t *testing.T) {
	t.Parallel()
	e := harness.Private(t, localstack.Options{WithoutCRDs: []string{
		"nodepools.container.gcp.upbound.io", "clusters.container.gcp.upbound.io", "clusters.container.gcp.m.upbound.io",
	}}, harness.Namespaced, harness.NoCluster)
	wait := terminal{t, e}.watch("")
	wait("No NodePools")
	e.Stack.KillAPIServer()
	wait("out of date")
	e.Must(e.Stack.StartAPIServer(t.Context()))
	e.Eventually(func() error {
		_, err := e.TryNodePool("web", `{}`)
		return err
	})
	wait("nodepool/${id}-web")

	// A kind that is activated during the watch joins the table.
	i := slices.IndexFunc(e.Stack.CRDs, func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		return crd.Name == "clusters.container.gcp.m.upbound.io"
	})
	e.Must(e.Stack.InstallCRDs(t.Context(), e.Stack.CRDs[i]))
	e.Cluster("late", `{managementPolicies: [Observe]}`)
	wait("cluster/${id}-late")
}
