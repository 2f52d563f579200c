package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/cli"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

// planOutput plans one manifest against the control plane, or its deletion if spec is empty.
func planOutput(t *testing.T, e *harness.Env, pool *harness.Object, spec, format string) string {
	t.Helper()
	stored := pool.Get().Unstructured()
	manifest := "# No pools are left."
	if spec != "" {
		doc := e.Doc(spec)
		doc["providerConfigRef"] = pool.Get().Doc["spec"].(map[string]any)["providerConfigRef"]
		manifest = fmt.Sprintf(`{"apiVersion": %q, "kind": "NodePool", "metadata": {"name": %q, "namespace": %q}, "spec": %s}`,
			stored.GetAPIVersion(), stored.GetName(), stored.GetNamespace(), doc.JSON())
	}
	env := map[string]string{"KUBECONFIG": e.Stack.Kubeconfig}
	for _, pair := range e.Stack.GoogleEnv() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	var out, errs strings.Builder
	args := []string{"plan", "-f", "-", "--control-plane", "-l", "test=" + e.ID, "-o", format}
	if status := cli.Run(t.Context(), args, cli.Streams{In: strings.NewReader(manifest), Out: &out, Err: &errs}, func(name string) string { return env[name] }); status != 0 {
		t.Fatalf("status %d: %s%s", status, &out, &errs)
	}
	return out.String()
}

// planAgainstControlPlane returns the action and calls for one manifest, or for its deletion if spec is empty.
func planAgainstControlPlane(t *testing.T, e *harness.Env, pool *harness.Object, spec string) (action string, calls []gkesim.Method) {
	t.Helper()
	out := planOutput(t, e, pool, spec, "json")
	var report struct {
		Objects []struct {
			Action string
			Calls  []gkesim.Method
		}
	}
	e.Must(json.Unmarshal([]byte(out), &report))
	if len(report.Objects) != 1 {
		t.Fatalf("want one object, got %s", out)
	}
	return report.Objects[0].Action, report.Objects[0].Calls
}

func TestPlanAgainstTheControlPlaneForeseesTheProvider(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		pool := e.NodePool("web", `{forProvider: {nodeCount: 3, nodeConfig: {machineType: e2-medium, labels: {team: a}}}}`)
		pool.Patch(fmt.Sprintf(`{metadata: {labels: {test: %s}}}`, e.ID))
		pool.WaitSettled()
		// Only the ProviderConfig gives the project.
		spec := func(nodeConfig string) string {
			return fmt.Sprintf(`{disruption: {replacePolicy: CreateBeforeDelete}, forProvider: {cluster: %s, location: %s, nodeCount: 3, nodeConfig: {%s}}}`, e.ClusterName, e.Location, nodeConfig)
		}
		foresees := func(want, spec string, change func()) {
			t.Helper()
			earlier, version := len(e.Writes()), pool.Get().Unstructured().GetGeneration()
			action, calls := planAgainstControlPlane(t, e, pool, spec)
			if len(e.Writes()) != earlier || pool.Get().Unstructured().GetGeneration() != version {
				t.Fatal("plan wrote")
			}
			change()
			if diff := cmp.Diff(e.Writes()[earlier:].Methods(), calls); diff != "" || action != want {
				t.Errorf("got %s, want %s (-sent +planned):\n%s", action, want, diff)
			}
		}
		patch := func(patch string) func() {
			return func() {
				pool.PatchSpec(patch)
				pool.WaitSettled()
			}
		}

		foresees("Update", spec("machineType: e2-medium"), patch(`{forProvider: {nodeConfig: {labels: null}}}`))

		// Only the journal knows of the roll that a revert cancels.
		ref := e.Scope()
		e.Sim.Hold(ref)
		pool.PatchSpec(`{forProvider: {nodeConfig: {machineType: e2-small}}}`)
		pool.WaitValue("status.roll.state", "Running")
		e.Sim.Advance(ref, 1)
		pool.WaitValue("status.roll.nodesDone", "1")
		defer e.Sim.Hook(gkesim.Match{Ref: ref, Method: gkesim.OperationsCancel}, func(phase gkesim.Phase, _ gkesim.Request) {
			if phase == gkesim.After {
				e.Sim.Release(ref)
			}
		})()
		foresees("Update", spec("machineType: e2-medium"), patch(`{forProvider: {nodeConfig: {machineType: e2-medium}}}`))

		foresees("Replace", spec("machineType: e2-medium, spot: true"), patch(`{disruption: {replacePolicy: CreateBeforeDelete}, forProvider: {nodeConfig: {spot: true}}}`))
		foresees("Delete", "", pool.DeleteAndWait)
	})
}
