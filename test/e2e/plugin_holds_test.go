package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/cli"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

// tryPlan plans manifests against the control plane, and returns all output and the exit status.
func tryPlan(t *testing.T, e *harness.Env, flags string, manifests ...string) (output string, status int) {
	t.Helper()
	env := map[string]string{"KUBECONFIG": e.Stack.Kubeconfig}
	for _, pair := range e.Stack.GoogleEnv() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	var out, errs strings.Builder
	streams := cli.Streams{In: strings.NewReader(strings.Join(manifests, "\n---\n")), Out: &out, Err: &errs}
	status = cli.Run(t.Context(), strings.Fields(e.Expand("plan -f - --control-plane "+flags)), streams, func(name string) string { return env[name] })
	if status != 0 {
		return out.String() + errs.String(), status
	}
	return out.String(), status
}

// A plannedObject is one object of a plan in JSON.
type plannedObject struct {
	Name, Action string
	Calls        []gkesim.Method
	NodesRolled  int64
	OutsideFiles bool
	MovedFrom    *struct{ Name string }
	Holds        []struct{ Reason, Accept string }
	OnceAccepted *plannedObject
}

func plannedObjects(t *testing.T, e *harness.Env, flags string, manifests ...string) []plannedObject {
	t.Helper()
	out, status := tryPlan(t, e, "-o json "+flags, manifests...)
	var report struct{ Objects []plannedObject }
	if status != 0 || json.Unmarshal([]byte(out), &report) != nil || len(report.Objects) == 0 {
		t.Fatalf("status %d: %s", status, out)
	}
	return report.Objects
}

// ofThisTest limits what counts as deleted to the objects that have testLabel.
const (
	ofThisTest = "-l test=${id}"
	testLabel  = `labels: {test: "${id}"}`
)

func TestThePlannedTokenIsTheOneToAccept(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		c, name := terminal{t, e}, " ${id}-cache"
		if e.Namespaced {
			name += " -n ${id}"
		}
		e.AddPool(e.ID+"-cache", `{initialNodeCount: 5}`)
		manifest := e.Manifest("NodePool", "cache", `{metadata: {`+testLabel+`}, forProvider: {nodeCount: 1}}`)
		planned := plannedObjects(t, e, ofThisTest, manifest)[0]
		if len(planned.Holds) != 1 || len(planned.Calls) > 0 {
			t.Fatalf("want one hold and no call, got %+v", planned)
		}
		token := planned.Holds[0].Accept

		pool := e.Apply(manifest)
		pool.Annotate("provider-gke/accept", "Earlier-1")
		pool.WaitFor(harness.Cond{Type: "Stalled", Reason: "AdoptionDiffers"}.Saying(token))
		c.want("status "+ofThisTest, 0, "Held: nodepool/${id}-cache", "exists already", "kubectl gke-pools accept nodepool/${id}-cache "+token)
		c.wantCompletion("accept"+name+" A", token)
		c.want("accept"+name+" WouldDowngrade", 1, "has no hold", token)
		e.WantWrites()

		c.want("accept"+name, 0, "nodeCount from 5 to 1", "Accepting "+token, "provider-gke/accept=Earlier-1,"+token)
		pool.WaitSettled()
		if diff := cmp.Diff(e.Writes().Methods(), planned.OnceAccepted.Calls); diff != "" {
			t.Errorf("-sent +planned:\n%s", diff)
		}
		c.want("accept"+name, 1, "nothing is held")
	})
}

func TestAPlanAgainstTheControlPlaneShowsARenameAsAMove(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Namespaced)
	old := e.NodePool("web", `{metadata: {`+testLabel+`}, forProvider: {nodeCount: 2, nodeConfig: {labels: {team: a}}}}`)
	old.WaitSettled()
	renamed := func(forProvider string) string {
		return e.Manifest("NodePool", "www", fmt.Sprintf(`{metadata: {%s, annotations: {crossplane.io/external-name: %s}}, forProvider: {%s}}`, testLabel, old.Name, forProvider))
	}
	planned := plannedObjects(t, e, ofThisTest+" --fail-on any", renamed(`nodeCount: 2, nodeConfig: {labels: {team: a}}`))
	if o := planned[0]; len(planned) != 1 || o.MovedFrom == nil || o.MovedFrom.Name != old.Name || len(o.Calls) > 0 {
		t.Errorf("want one move with no call, got %+v", planned)
	}

	// Only the old object's records show that the labels were managed.
	edited, earlier := renamed(`nodeCount: 1`), len(e.Writes())
	calls := plannedObjects(t, e, ofThisTest, edited)[0].Calls
	heir := e.Apply(edited)
	old.DeleteAndWait()
	heir.WaitSettled()
	if diff := cmp.Diff(e.Writes()[earlier:].Methods(), calls); diff != "" || len(calls) != 2 {
		t.Errorf("planned %v (-sent +planned):\n%s", calls, diff)
	}
}

func TestAPlanHasThePoolsThatFollowFromOutsideTheFiles(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	cluster := func(version string) string {
		return e.Manifest("Cluster", "prod", `{metadata: {`+testLabel+`}, forProvider: {initialNodeCount: 1, removeDefaultNodePool: true, deletionProtection: false, minMasterVersion: "`+version+`"}}`)
	}
	e.Apply(cluster("1.33")).WaitSettled()
	follower := e.NodePool("web", `{disruption: {followControlPlane: true}, forProvider: {cluster: "${id}-prod", nodeCount: 3}}`)
	follower.WaitSettled()
	// This pool's own held edit is not the change's doing.
	other := e.NodePool("api", `{disruption: {budgets: [{nodes: "0"}]}, forProvider: {cluster: "${id}-prod", nodeCount: 2}}`)
	other.WaitSettled()
	other.PatchSpec(`{forProvider: {nodeCount: 1}}`)
	other.WaitFor(harness.Drifted)

	got := plannedObjects(t, e, ofThisTest, cluster("1.34"))
	want := []plannedObject{
		{Name: e.ID + "-prod", Action: "Update", Calls: []gkesim.Method{gkesim.ClustersUpdate}},
		{Name: follower.Name, Action: "Update", Calls: []gkesim.Method{gkesim.PoolsUpdate}, NodesRolled: 3, OutsideFiles: true},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestANamespaceLimitsAPlanAndStatus(t *testing.T) {
	t.Parallel()
	e, neighbour := harness.New(t, harness.Namespaced), harness.New(t, harness.Namespaced)
	const spec = `{forProvider: {nodeCount: 1}}`
	for _, pool := range []*harness.Object{e.NodePool("web", spec), e.NodePool("old", spec), neighbour.NodePool("web", spec)} {
		pool.WaitSettled()
	}
	// The tenant may read NodePools in its namespace, and nothing else.
	e.ApplyAll(`
		apiVersion: rbac.authorization.k8s.io/v1
		kind: Role
		metadata: {name: tenant, namespace: "${id}"}
		rules: [{apiGroups: [container.gcp.m.upbound.io], resources: [nodepools], verbs: [get, list, watch]}]
		---
		apiVersion: rbac.authorization.k8s.io/v1
		kind: RoleBinding
		metadata: {name: tenant, namespace: "${id}"}
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}
		subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "${id}"}]`)
	c, web := terminal{t, e}, e.Manifest("NodePool", "web", spec)
	const tenant = "--as=${id} "
	e.WaitUntil("the tenant has its role", func() bool { return c.run(t.Context(), io.Discard, "status -n ${id} "+tenant) == 0 })

	for _, check := range []struct {
		flags, manifest string
		status          int
		want            string
	}{
		{"-n ${id}", web, 0, "Plan: 1 to delete, 1 unchanged."},
		{tenant + "-n ${id}", web, 0, "Plan: 1 to delete, 1 unchanged."},
		{tenant, web, 1, "to plan one namespace, give -n"},
		{tenant + "-n ${id}", neighbour.Manifest("NodePool", "web", spec), 1, "you may list only the namespace"},
		{tenant + "-n ${id}", e.Manifest("NodePool", "new", spec), 1, "you may not read the project"},
		{tenant + "-n ${id} --project ${project}", e.Manifest("NodePool", "new", spec), 0, "Plan: 1 to create, 2 to delete."},
	} {
		if out, status := tryPlan(t, e, check.flags, check.manifest); status != check.status || !strings.Contains(out, check.want) {
			t.Errorf("%s: got status %d, want %d and %q in:\n%s", check.flags, status, check.status, check.want, out)
		}
	}
	if out := c.want("status -n ${id} "+tenant, 0, "nodepool/${id}-web", "Clusters are left out"); strings.Contains(out, neighbour.ID) {
		t.Errorf("status shows another namespace:\n%s", out)
	}
}
