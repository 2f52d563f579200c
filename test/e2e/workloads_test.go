package e2e

import (
	"os"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

// shippedWorkloadRules returns the rules that users are told to give the provider in their clusters.
func shippedWorkloadRules(e *harness.Env) []rbacv1.PolicyRule {
	text, err := os.ReadFile("../../cluster/workloads/rbac.yaml")
	e.Must(err)
	first, _, _ := strings.Cut(string(text), "\n---\n")
	var role rbacv1.ClusterRole
	e.Must(yaml.UnmarshalStrict([]byte(first), &role))
	return role.Rules
}

// The steps share one test, since a lab takes seconds to start.
func TestWorkloadsHoldChangesAndNodesTellTheTruth(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	cluster, ctx := e.Lab(), t.Context()
	e.Must(cluster.Restrict(ctx, localstack.Identity, shippedWorkloadRules(e)...))

	// An object that is applied anew knows nothing of a roll that stopped after two of six nodes.
	const small = `{forProvider: {nodeCount: 6, nodeConfig: {machineType: e2-standard-2}}}`
	idle := e.NodePool("idle", small)
	idle.WaitSettled()
	e.Sim.Hold(idle.Ref())
	idle.PatchSpec(`{forProvider: {nodeConfig: {machineType: e2-standard-8}}}`)
	idle.WaitValue("status.roll.state", "Running")
	e.Sim.Advance(idle.Ref(), 2)
	idle.WaitValue("status.drift.nodes", "4")
	e.Sim.Cancel(idle.Ref())
	e.Sim.Release(idle.Ref())
	idle.WaitFor(harness.Drifted.Because("RollHalted"))
	idle.ForceDelete()
	idle = e.NodePool("idle", small)
	idle.WaitFor(harness.Drifted.Because("NodesNeedRebuilding"))
	idle.Want("status.drift.nodes", "2")
	idle.Want("status.capacity.cpu", `"24"`)
	idle.Want("status.capacity.readyNodes", "6")
	idle.DeleteAndWait()

	web := e.NodePool("web", `{forProvider: {nodeCount: 2, nodeConfig: {machineType: e2-standard-8}}}`)
	web.WaitSettled()
	e.Must(cluster.Apply(ctx, `
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout}
spec:
  replicas: 2
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec: {containers: [{name: checkout, image: shop.example/checkout, resources: {requests: {cpu: "3"}}}]}`))
	e.Must(cluster.WaitReady(ctx, "default"))

	web.PatchSpec(`{forProvider: {nodeConfig: {machineType: e2-standard-2}}}`)
	waitHold(e, web, "WorkloadsAtRisk")
	web.Want("status.impact[0].workload", "default/Deployment/checkout")
	web.Want("status.impact[0].effect", "Stranded")
	e.WaitMetric(1, "provider_gke_workloads_hold", "object_name="+web.Name)
	web.PatchSpec(`{forProvider: {nodeConfig: {machineType: e2-standard-4}}}`)
	web.WaitSettled()
	e.Must(cluster.WaitReady(ctx, "default"))

	web.PatchSpec(`{forProvider: {nodeConfig: {taint: [{key: k, value: v, effect: NO_EXECUTE}]}}}`)
	waitHold(e, web, "WorkloadsAtRisk")
	e.Must(cluster.Restrict(ctx, localstack.Identity))
	waitHold(e, web, "WorkloadsUnseen")
	web.Want("status.workloads.access", "Forbidden")
	cluster.Unrestrict(localstack.Identity)

	web.Delete()
	held := web.WaitFor(harness.Cond{Type: "Stalled", Status: "True", Reason: "WorkloadsAtRisk"}.Saying("Deleting the pool", "checkout"))
	if deletions := e.Writes().Of(gkesim.PoolsDelete); len(deletions) != 1 {
		t.Fatalf("want only the idle pool deleted, got:\n%s", deletions)
	}
	web.Annotate(shared.AnnotationAccept, held.String("status.findings[0].accept"))
	web.WaitGone()
}
