package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

// An example is one object of a manifest under examples.
type example struct {
	*harness.Object
	file string
}

func (x example) annotation(key string) string {
	return x.Get().String("metadata.annotations[" + key + "]")
}

// TestExamples takes the examples, unchanged, through the steps of uptest: apply,
// hooks, update, import and delete. Like uptest it runs them all at once.
func TestExamples(t *testing.T) {
	e := harness.New(t, harness.NoCluster)
	provider := e.Provider()
	// Polling this many objects at the suite's pace would crowd out the work.
	provider.Restart(harness.Flags("--poll=2s"))
	project := gkesim.Ref{Project: localstack.Project}
	earlier := len(e.Sim.Writes(project))
	writes := func() harness.Calls { return e.Sim.Writes(project)[earlier:] }
	examples := applyExamples(t, e)
	waitTested := func() {
		t.Helper()
		for _, x := range examples {
			x.WaitFor(harness.Cond{Type: "Test", Status: "True", Reason: "UpToDate"}, harness.Ready, harness.Synced)
		}
	}
	waitTested()
	runExampleHooks(t, e, examples)
	updateExamples(examples)
	waitTested()

	ids, settled := map[example]string{}, len(writes())
	for _, x := range examples {
		x.Annotate("crossplane.io/paused", "true")
	}
	for _, x := range examples {
		ids[x] = x.WaitFor(harness.NotSynced.Because("ReconcilePaused")).String("status.atProvider.id")
	}
	provider.Restart()
	for _, x := range examples {
		x.PatchStatus(`{conditions: []}`)
		x.Annotate("crossplane.io/paused", "false")
	}
	waitTested()
	for x, id := range ids {
		if x.Want("status.atProvider.id", id); !strings.HasPrefix(id, "projects/"+localstack.Project+"/") {
			t.Errorf("%s has the ID %q", x, id)
		}
	}
	if again := writes()[settled:]; len(again) > 0 {
		t.Errorf("importing wrote to GKE:\n%s", again)
	}

	for _, x := range examples {
		x.Delete()
	}
	for _, x := range examples {
		x.WaitGone()
	}
	for _, call := range writes().Of(gkesim.ClustersCreate) {
		if _, exists := e.Sim.Get(call.Ref); exists {
			t.Errorf("%s is left in GKE", call.Ref.Path())
		}
	}
	if resizes := writes().Of(gkesim.PoolsSetSize); len(resizes) > 0 {
		t.Errorf("a pool was resized:\n%s", resizes)
	}
}

func applyExamples(t *testing.T, e *harness.Env) []example {
	t.Helper()
	var examples []example
	for _, scope := range []string{"cluster-scoped", "namespaced"} {
		files, _ := filepath.Glob(filepath.Join("..", "..", "examples", scope, "*.yaml"))
		if len(files) == 0 {
			t.Fatalf("examples/%s is empty", scope)
		}
		for _, file := range files {
			text, err := os.ReadFile(file)
			e.Must(err)
			roots := 0
			for _, o := range e.ApplyAll(string(text)) {
				x := example{o, file}
				if slices.ContainsFunc(examples, func(other example) bool { return other.Name == x.Name }) {
					t.Errorf("%s reuses the name %s", file, x.Name)
				}
				if x.annotation("meta.upbound.io/example-id") == strings.ToLower("container/"+x.Kind.Version+"/"+x.Kind.Kind) {
					roots++
				}
				x.Annotate("upjet.upbound.io/test", "true")
				examples = append(examples, x)
			}
			if roots != 1 {
				t.Errorf("%s has %d objects that match their example-id, want 1", file, roots)
			}
		}
	}
	return examples
}

// runExampleHooks lets the autoscaler move each hooked pool first, so that a
// provider that restored the starting size would fail the hook.
func runExampleHooks(t *testing.T, e *harness.Env, examples []example) {
	t.Helper()
	ran := 0
	for _, x := range examples {
		hook := x.annotation("uptest.upbound.io/post-assert-hook")
		if hook == "" {
			continue
		}
		pool := gkesim.Ref{Project: localstack.Project, Location: "us-central1-a", Cluster: x.Get().String("spec.forProvider.clusterRef.name"), Pool: x.Name}
		e.Must(e.Sim.Autoscale(pool, 3))
		x.WaitValue("status.capacity.nodes", "3")

		cmd := exec.CommandContext(t.Context(), filepath.Join(filepath.Dir(x.file), hook))
		cmd.Env = append(os.Environ(), "KUBECTL="+filepath.Join(e.Stack.Assets, "kubectl"), "KUBECONFIG="+e.Stack.Kubeconfig, "HOME="+t.TempDir())
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "still has 3 nodes") {
			t.Errorf("the hook of %s: %v\n%s", x.file, err, out)
		}
		e.WantLive(pool, "autoscaling.maxNodeCount", "5")
		ran++
	}
	if ran == 0 {
		t.Error("no example has a hook")
	}
}

// updateExamples edits a label of every object that may be changed, and expects it
// at the same path in status.
func updateExamples(examples []example) {
	paths := map[example]string{}
	for _, x := range examples {
		patch, path := `{nodeConfig: {labels: {step: update}}}`, "nodeConfig.labels.step"
		switch spec := x.Get(); {
		case spec.Is("spec.managementPolicies", "[Observe]") == nil:
			continue
		case x.Kind.Kind == "Cluster":
			patch, path = `{resourceLabels: {step: update}}`, "resourceLabels.step"
		case !strings.Contains(x.Kind.Group, ".m."):
			// Patching the list-shaped version would replace the whole nodeConfig.
			x.Object = x.As("v1beta2")
		}
		x.PatchStatus(`{conditions: []}`)
		x.PatchSpec(`{forProvider: ` + patch + `}`)
		paths[x] = path
	}
	for x, path := range paths {
		x.WaitValue("status.atProvider."+path, "update")
	}
}
