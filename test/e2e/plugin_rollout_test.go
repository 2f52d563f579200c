package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/cli"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/test/harness"
)

// planEdit plans a pool of members with another nodeConfig. The rest of the fleet is outside the change.
func planEdit(t *testing.T, e *harness.Env, pool *harness.Object, nodeConfig string, flags ...string) string {
	t.Helper()
	stored := pool.Get()
	u := stored.Unstructured()
	spec := e.Doc(fmt.Sprintf(`{disruption: {replacePolicy: CreateBeforeDelete}, forProvider: {cluster: %s, location: %s, nodeCount: 2, nodeConfig: {%s}}}`, e.ClusterName, e.Location, nodeConfig))
	spec["providerConfigRef"] = stored.Value("spec.providerConfigRef")
	manifest := harness.Doc{"apiVersion": u.GetAPIVersion(), "kind": u.GetKind(), "spec": spec, "metadata": map[string]any{"name": u.GetName(), "namespace": u.GetNamespace(), "labels": u.GetLabels()}}
	env := map[string]string{"KUBECONFIG": e.Stack.Kubeconfig}
	for _, pair := range e.Stack.GoogleEnv() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	var out, errs strings.Builder
	args := append([]string{"plan", "-f", "-", "--control-plane", "-l", "nobody=" + e.ID}, flags...)
	if status := cli.Run(t.Context(), args, cli.Streams{In: strings.NewReader(string(manifest.JSON())), Out: &out, Err: &errs}, func(name string) string { return env[name] }); status != 0 {
		t.Fatalf("status %d: %s%s", status, &out, &errs)
	}
	return out.String()
}

func storedPolicy(t *testing.T, e *harness.Env, policy *harness.Object) *v1alpha1.RolloutPolicy {
	t.Helper()
	stored := &v1alpha1.RolloutPolicy{}
	e.Must(json.Unmarshal(policy.Get().JSON(), stored))
	return stored
}

func TestThePlannedChangesAreThoseToApprove(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Namespaced)
	c, policy := terminal{t, e}, rolloutPolicy(e, "web", `namespaces: ["${namespace}"], `+canaryThenProd)
	prod := members(e, "disruption: {replacePolicy: CreateBeforeDelete}", "canary", "prod")[1]
	c.want("approve ${id}-web prod", 1, "no change awaits approval in stage prod")
	c.want("approve ${id}-web prd", 1, "the stages are canary, prod")
	c.want("approve ${id}-nope prod", 1, "there is none of that name")

	// A text, a number, a list, a new block, and a field that needs a new pool.
	const edit = `machineType: e2-standard-8, diskSizeGb: 200, oauthScopes: [storage-ro, logging-write], kubeletConfig: {cpuManagerPolicy: static}, spot: true`
	var report struct{ Rollouts []forecast.Rollout }
	e.Must(json.Unmarshal([]byte(planEdit(t, e, prod, edit, "-o", "json")), &report))
	if len(report.Rollouts) != 1 || len(report.Rollouts[0].Approvals) != 5 {
		t.Fatalf("want five approvals in one policy, got %+v", report.Rollouts)
	}
	planned := report.Rollouts[0]
	var want []string
	for _, change := range planned.Changes {
		want = append(want, change.ID+" "+change.Path+" "+change.Value)
	}

	// All but one are approved ahead of the edit. None of the approvals that are given at once may be lost.
	var group sync.WaitGroup
	for _, a := range planned.Approvals[1:] {
		group.Go(func() {
			var out strings.Builder
			if code := c.run(t.Context(), &out, strings.TrimPrefix(a.Command, "kubectl gke-pools ")); code != 0 {
				t.Errorf("%s: %s", a.Command, &out)
			}
		})
	}
	group.Wait()

	prod.PatchSpec(`{forProvider: {nodeConfig: {` + edit + `}}}`)
	prod.WaitFor(awaitingApproval)
	e.Eventually(func() error {
		var got []string
		for _, change := range storedPolicy(t, e, policy).Status.Changes {
			got = append(got, change.ID+" "+change.Path+" "+change.Value)
		}
		if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); diff != "" {
			return fmt.Errorf("-planned +shown:\n%s", diff)
		}
		return nil
	})
	last := planned.Approvals[0].Change
	c.want("status -l fleet=${id}", 0, "RolloutPolicy ${id}-web: AwaitingApproval", `prod +1 +0 +1 +\S*nodepool/${id}-prod`, last+` .* AwaitingApproval +prod +0/1`)

	c.want("approve ${id}-web Prod", 0, "approves change "+last, "may undo this", `- \{stage: "prod", change: "`+last+`"\}`)
	c.want("approve ${id}-web prod "+strings.ToUpper(last), 0, "already approves")
	if approved := storedPolicy(t, e, policy).Spec.Approved; len(approved) != 5 {
		t.Errorf("the policy approves %v", approved)
	}
	prod.WaitValue("status.atProvider.nodeConfig.spot", "true")
	prod.WaitSettled()
}

func TestAPlanKnowsTheControlPlanesProofAndHalts(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	c, policy := terminal{t, e}, rolloutPolicy(e, "web", canaryThenProd)
	pools := members(e, "disruption: {maxRollAttempts: 1}", "canary", "prod")
	canary, prod := pools[0], pools[1]
	wantPlan := func(pool *harness.Object, machine, want string) {
		t.Helper()
		if out := planEdit(t, e, pool, "machineType: "+machine); !strings.Contains(out, want) {
			t.Errorf("the plan lacks %q:\n%s", want, out)
		}
	}
	wait := c.watch("-l fleet=${id}")
	wait("RolloutPolicy ${id}-web: Idle")
	// Only the policy changes.
	policy.Patch(`{spec: {paused: true}}`)
	wait("RolloutPolicy ${id}-web: Paused")
	policy.Patch(`{spec: {paused: false}}`)

	wantPlan(prod, newMachine, "Needs approval: "+newMachineID)
	setMachine(canary, newMachine)
	waitMachine(e, newMachine, canary)
	wantPlan(prod, newMachine, "Plan: 1 to update.")
	setMachine(prod, newMachine)
	waitMachine(e, newMachine, prod)
	// Going back skips the stages.
	wantPlan(prod, oldMachine, "Plan: 1 to update.")

	e.Sim.Hold(canary.Ref())
	setMachine(canary, "e2-standard-16")
	waitRolling(canary)
	e.Sim.Fail(canary.Ref(), stockOut)
	e.Sim.Release(canary.Ref())
	policy.WaitValue("status.state", "Halted")
	wantPlan(prod, "e2-standard-16", "Halted: NodePool "+canary.Name+" failed at it")
}
