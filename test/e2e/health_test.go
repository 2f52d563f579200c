package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	lua "github.com/yuin/gopher-lua"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/test/harness"
)

func toLua(vm *lua.LState, value any) lua.LValue {
	table := vm.NewTable()
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			table.RawSetString(key, toLua(vm, item))
		}
	case []any:
		for _, item := range v {
			table.Append(toLua(vm, item))
		}
	case int64:
		return lua.LNumber(v)
	case float64:
		return lua.LNumber(v)
	default:
		return lua.LString(fmt.Sprint(v))
	}
	return table
}

// argoHealth runs the shipped check as Argo CD does: in gopher-lua, without the string library.
func argoHealth(s harness.Snapshot) (string, error) {
	var settings struct{ Data map[string]string }
	text, err := os.ReadFile("../../cluster/argocd/health.yaml")
	if err = errors.Join(err, yaml.Unmarshal(text, &settings)); err != nil {
		return "", err
	}
	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	lua.OpenBase(vm)
	vm.SetGlobal("obj", toLua(vm, map[string]any(s.Doc)))
	kind := s.Unstructured().GroupVersionKind()
	if err := vm.DoString(settings.Data["resource.customizations.health."+kind.Group+"_"+kind.Kind]); err != nil {
		return "", err
	}
	return vm.GetField(vm.Get(-1), "status").String(), nil
}

func hasHealth(s harness.Snapshot, flux kstatus.Status, argo string) error {
	result, err := kstatus.Compute(s.Unstructured())
	if err != nil {
		return err
	}
	health, err := argoHealth(s)
	if err == nil && (result.Status != flux || health != argo) {
		err = fmt.Errorf("kstatus says %s and Argo CD %s, want %s and %s: %s", result.Status, health, flux, argo, s.String("status.conditions"))
	}
	return err
}

func TestHealthAsFluxAndArgoCDSeeIt(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(_ *testing.T, e *harness.Env) {
		current := func(s harness.Snapshot) { e.Check(hasHealth(s, kstatus.CurrentStatus, "Healthy")) }
		progressing := func(s harness.Snapshot) { e.Check(hasHealth(s, kstatus.InProgressStatus, "Progressing")) }
		failed := func(s harness.Snapshot) { e.Check(hasHealth(s, kstatus.FailedStatus, "Degraded")) }

		// From the moment of an apply until GKE is done, no reading may be Current.
		rollOut := func(apply func() *harness.Object) *harness.Object {
			e.Sim.Hold(e.Scope())
			o := apply()
			o.Eventually(func(s harness.Snapshot) error {
				if progressing(s); !s.Has("status.operation") {
					return errors.New("no operation yet")
				}
				return nil
			})
			e.Sim.Release(e.Scope())
			current(o.WaitSettled())
			return o
		}
		const policies = `managementPolicies: [Observe, Create, Update, Delete]`
		rollOut(func() *harness.Object { return e.Cluster("c", `{`+policies+`, forProvider: {enableAutopilot: true}}`) })
		pool := rollOut(func() *harness.Object { return e.NodePool("web", `{`+policies+`, forProvider: {nodeCount: 2}}`) })
		rollOut(func() *harness.Object {
			pool.PatchSpec(`{forProvider: {nodeConfig: {machineType: e2-standard-4}}}`)
			return pool
		})

		held := harness.Drifted.Because("BudgetBlocked")
		pool.PatchSpec(`{forProvider: {nodeConfig: {machineType: e2-standard-8}}, disruption: {budgets: [{nodes: "0"}]}}`)
		failed(pool.WaitFor(held))
		// This hold began at midnight and has an end, at least a day from now.
		today := time.Now().UTC().Weekday()
		pool.PatchSpec(fmt.Sprintf(`{disruption: {budgets: [{nodes: "0", schedule: "0 0 * * %d", duration: 48h}]}}`, today))
		progressing(pool.WaitFor(held))
		pool.PatchSpec(`{managementPolicies: [Observe]}`)
		current(pool.WaitFor(harness.Drifted.Because("UpdatesNotAllowed")))
		pool.PatchSpec(`{` + policies + `, forProvider: {maxPodsPerNode: 8, nodeConfig: {machineType: e2-standard-4}}}`)
		failed(pool.WaitFor(harness.Drifted.Because("ReplacementRequired")))
		pool.PatchSpec(`{forProvider: {maxPodsPerNode: null}}`)
		current(pool.WaitSettled())

		e.Must(e.Sim.SetStatus(pool.Ref(), "ERROR", "it broke"))
		failed(pool.WaitFor(harness.NotReady))
		e.Must(e.Sim.SetStatus(pool.Ref(), "RUNNING", ""))
		pool.WaitSettled()
		pool.Annotate("crossplane.io/paused", "true")
		e.Check(hasHealth(pool.WaitFor(harness.NotSynced.Because("ReconcilePaused")), kstatus.CurrentStatus, "Suspended"))
		pool.PatchSpec(`{forProvider: {nodeCount: 3}}`)
		e.Check(hasHealth(pool.WaitFor(harness.Cond{Type: "Stalled", Status: "True"}), kstatus.FailedStatus, "Suspended"))
	})
}

func TestTheWaitScriptEndsOnArrivalAndFailsWhenStalled(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	a, b := e.NodePool("a", gcPlain), e.NodePool("b", gcPlain)
	wait := func() (string, error) { return handBackShell(t, e, "cluster/wait.sh "+a.String()+" "+b.String()) }
	if out, err := wait(); err != nil || b.Get().Meets(harness.Ready) != nil {
		t.Fatalf("got %v before the pools were ready:\n%s", err, out)
	}
	b.PatchSpec(`{forProvider: {maxPodsPerNode: 32}}`)
	if out, err := wait(); err == nil || !strings.Contains(out, "Stalled: NodePool "+b.Name+": GKE cannot change maxPodsPerNode") {
		t.Errorf("got %v:\n%s", err, out)
	}
}
