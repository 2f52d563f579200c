package e2e

import (
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

// The plugin is tested here too, since a stack without the policy kind is slow to start.
func TestPoliciesWorkOnceActivatedAndHoldWhileUnreadable(t *testing.T) {
	t.Parallel()
	const name = "rolloutpolicies.fleet.provider-gke.dev"
	isPolicy := func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Name == name }
	e := harness.Private(t, localstack.Options{WithoutCRDs: []string{name}})
	e.Provider().Start()
	c, pools := terminal{t, e}, members(e, "", "a", "b")
	c.want("status", 0, `^CLUSTER .*\n.*nodepool/${id}-a.*\n.*nodepool/${id}-b.*\n$`)
	c.want("approve web prod", 1, "does not serve the kind")
	c.want("resume ${id}-a", 1, "roll resume nodepool/${id}-a")
	if out := planEdit(t, e, pools[0], "machineType: "+newMachine); strings.Contains(out, "RolloutPolic") {
		t.Errorf("the plan speaks of policies:\n%s", out)
	}
	e.Sim.Hold(pools[0].Ref())
	setMachine(pools[0], newMachine)
	waitRolling(pools[0])
	c.want("stop --all --timeout 2m", 1, "RolloutPolicy is not active", `Stopped \(1\)`, "new rolls may still start")
	e.Sim.Release(pools[0].Ref())
	pools[0].WaitValue("status.roll.state", "Cancelled")
	c.want("roll resume --all", 0, "${id}-a annotated")
	waitMachine(e, newMachine, pools[0])

	e.Must(e.Stack.InstallCRDs(t.Context(), e.Stack.CRDs[slices.IndexFunc(e.Stack.CRDs, isPolicy)]))
	policy := rolloutPolicy(e, "one", `budgets: [{rolls: "1"}]`)
	e.Sim.Hold(pools[0].Ref())
	setMachine(pools[0], oldMachine)
	waitRolling(pools[0])

	account, err := e.Stack.NewAccount(t.Context(), e.ID, localstack.ProviderRules(slices.DeleteFunc(slices.Clone(e.Stack.CRDs), isPolicy), true))
	e.Must(err)
	withoutRights := "--as=system:serviceaccount:" + localstack.Namespace + ":" + e.ID
	pools[1].WaitValue("status.rollout.policies[0]", policy.Name)
	c.want("status "+withoutRights, 0, "nodepool/${id}-b", "you may not list them")
	c.want("approve ${id}-one prod "+withoutRights, 1, "forbidden")
	if out := planEdit(t, e, pools[1], "machineType: "+newMachine, withoutRights); !strings.Contains(out, "RolloutPolicies are unknown") {
		t.Errorf("the plan does not say what it lacks:\n%s", out)
	}
	wait := c.watch(withoutRights)
	wait("you may not list them")
	setMachine(pools[1], newMachine)
	wait("RolloutBlocked")
	pools[1].WaitFor(rolloutBlocked.Saying("spec.budgets[0]"))

	e.Provider().Kill()
	e.Provider().Start(harness.Account(account))
	pools[1].WaitFor(rolloutBlocked.Saying("cannot read RolloutPolicies", "forbidden"))

	// The slot has outlived the process, and the status that held it.
	policy.PatchStatus(`{observedGeneration: null, slots: null}`)
	e.Must(e.Client.Update(t.Context(), &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: e.ID}, Rules: localstack.ProviderRules(e.Stack.CRDs, true)}))
	pools[1].WaitFor(rolloutBlocked.Saying("spec.budgets[0]"))
	e.Sim.Release(pools[0].Ref())
	waitMachine(e, newMachine, pools[1])
}
