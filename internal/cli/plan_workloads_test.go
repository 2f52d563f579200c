package cli_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/cli"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/kubeapi"
)

const (
	planSmaller = "nodeConfig: {machineType: e2-standard-2}"
	strands     = "! Strands: shop/Deployment/checkout\n"
)

// A shopWorld is a planWorld whose cluster can be read. On the nodes of web run three pods of checkout, with 3 CPUs each.
type shopWorld struct {
	*planWorld
	api   *kubeapi.API
	nodes map[string][]string
}

func newShopWorld(t *testing.T, selector map[string]string) *shopWorld {
	t.Helper()
	w := &shopWorld{planWorld: newPlanWorld(t), api: &kubeapi.API{}, nodes: map[string][]string{}}
	_, err := w.sim.ServeAPI(planCluster, w.api)
	w.must(err)
	for _, pool := range []string{"web", "api"} {
		for _, zone := range []string{"us-central1-a", "us-central1-b", "us-central1-c"} {
			machine := kubeapi.Machine{Pool: pool, Zone: zone, CPUs: 4, Labels: map[string]string{"team": "a"}}
			w.nodes[pool] = append(w.nodes[pool], w.api.AddNodes(2, machine)...)
		}
	}
	w.api.Run("checkout", 3, selector, w.nodes["web"][:3]...)
	return w
}

var onWeb = map[string]string{"cloud.google.com/gke-nodepool": "web"}

var workloadToken = regexp.MustCompile(`WorkloadsAtRisk-[0-9a-f]+`)

func TestPlanNamesAStrandedWorkload(t *testing.T) {
	w := newShopWorld(t, onWeb)
	w.api.Run("admin", 0, nil, w.nodes["web"][0])
	edit, base := planPool("web", planSmaller, ""), w.file(planPool("web", "", ""))
	out, errs, status := w.plan(edit, "--base", base, "--fail-on", "impact")
	token := workloadToken.FindString(out)
	want := `Plan: 1 blocked.
  ! Strands: shop/Deployment/checkout
  ! Blocked: NodePool web

! Blocked NodePool web (acme-prod/us-central1/prod/web)
    nodeConfig.machineType: e2-standard-4 -> e2-standard-2 (rolls nodes)
    Stranded shop/Deployment/checkout (3 pods): needs 3 CPUs, and a node would have 1.93 free
      Cure: e2-standard-4 would fit
    Interrupted shop/Deployment/admin (1 pod): has one replica, and is down while that moves
      Cure: run two replicas
    Blocked: the provider holds this change while workloads are at risk
    To accept, add to the annotation provider-gke/accept: ` + token + `
    Once accepted: Update
      Calls: nodePools.update
      Nodes: 6 rolled, 1 out at once, 1 extra at the peak
      Capacity: 24 -> 12 CPUs (-12), 96 -> 48 GiB (-48)
`
	shown, _, _ := strings.Cut(out, "\nHalted rolls")
	if diff := cmp.Diff(want, shown); diff != "" || status != 3 {
		t.Errorf("status %d, %s\n%s", status, errs, diff)
	}
	if lists := w.api.Requests("pods"); lists != 1 {
		t.Errorf("the pods were listed %d times, want once", lists)
	}

	out, _, _ = w.plan(edit, "-o", "markdown")
	w.wantIn(out, "- :warning: **Strands:** `shop/Deployment/checkout`", "!   Stranded shop/Deployment/checkout (3 pods)", token)

	out, _, _ = w.plan(edit, "-o", "json")
	var report struct {
		Objects []struct{ Impact []fields.Doc }
	}
	w.must(json.Unmarshal([]byte(out), &report))
	wantImpact := fields.Doc{
		"workload": "shop/Deployment/checkout", "pods": 3.0, "effect": "Stranded", "pools": []any{"web"},
		"why": "needs 3 CPUs, and a node would have 1.93 free", "cure": "e2-standard-4 would fit",
	}
	if diff := cmp.Diff(wantImpact, report.Objects[0].Impact[0]); diff != "" {
		t.Error(diff)
	}

	accepted := strings.Replace(edit, "{name: web}", "{name: web, annotations: {provider-gke/accept: "+token+"}}", 1)
	out, _, status = w.plan(accepted, "--base", base, "--fail-on", "impact")
	w.wantIn(out, "Plan: 1 to update.", strands, "NOT To accept")
	if status != 3 {
		t.Errorf("an accepted impact has the status %d, want 3", status)
	}
}

func TestPlanJudgesTheWholeEdit(t *testing.T) {
	web, api := planPool("web", "", ""), planPool("api", "", "")
	next := planPool("next", "nodeCount: 1, nodeConfig: {machineType: n2-standard-4}", "")
	const noExecute = "nodeConfig: {taint: [{key: k, value: v, effect: NO_EXECUTE}]}"
	cases := map[string]struct {
		selector map[string]string
		edit     string
		want     []string
		tokens   int
	}{
		"AnotherPoolHasRoom":   {edit: planPool("web", planSmaller, "") + api, want: []string{"1 to update", "NOT Strands"}},
		"BothPoolsGetSmaller":  {edit: planPool("web", planSmaller, "") + planPool("api", planSmaller, ""), want: []string{"2 blocked", strands}, tokens: 2},
		"TheOtherPoolIsPruned": {edit: planPool("web", planSmaller, ""), want: []string{"2 blocked", strands}, tokens: 2},
		"PodsMoveToANewPool":   {edit: next, want: []string{"1 to create, 2 to delete", "NOT Strands"}},
		"IdlePoolIsPruned":     {selector: onWeb, edit: web, want: []string{"1 to delete", "NOT Strands"}},
		"OnlyPoolIsPruned":     {selector: onWeb, edit: api, want: []string{strands, "Once accepted: Delete"}, tokens: 1},
		"Taint":                {selector: onWeb, edit: planPool("web", noExecute, "") + api, want: []string{strands, "does not tolerate the taint k=v:NoExecute"}, tokens: 1},
		"Shrink":               {selector: onWeb, edit: planPool("web", "nodeCount: 0", "") + api, want: []string{strands, "a nodeCount of 1 would fit"}, tokens: 1},
		"Replacement":          {edit: planPool("web", planSpot, planReplace), want: []string{"1 to replace, 1 to delete", "NOT Strands"}},
		"ReplacementRenames":   {selector: onWeb, edit: planPool("web", planSpot, planReplace) + api, want: []string{strands, "Once accepted: Replace"}, tokens: 1},
		"LaterStepNeedsNoToken": {
			selector: onWeb, edit: planPool("web", "nodeConfig: {machineType: e2-standard-2, labels: {team: b}}", "") + api, want: []string{strands}, tokens: 1,
		},
		"Ignored": {
			selector: onWeb, edit: planPool("web", planSmaller, "disruption: {workloads: {ignore: [{namespace: shop}]}}") + api,
			want: []string{"1 to update", "NOT checkout"},
		},
		"ChecksAreOff": {
			selector: onWeb, edit: planPool("web", planSmaller, "disruption: {workloads: {checks: Never}}") + api,
			want: []string{"1 to update", "NOT checkout", "NOT blind"},
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			w := newShopWorld(t, tc.selector)
			out, errs, _ := w.plan(tc.edit, "--base", w.file(web+api))
			w.wantIn(out+errs, tc.want...)
			if tokens := workloadToken.FindAllString(out, -1); len(tokens) != tc.tokens {
				t.Errorf("got the tokens %v, want %d in:\n%s", tokens, tc.tokens, out)
			}
		})
	}
}

func TestPlanReadsNoPodsIfNoneMove(t *testing.T) {
	w := newShopWorld(t, nil)
	out, _, _ := w.plan(planPool("web", "nodeCount: 3", "") + planPool("api", "", ""))
	w.wantIn(out, "1 to update", "NOT blind")
	if requests := w.api.Requests("pods") + w.api.Requests("nodes"); requests != 0 {
		t.Errorf("the cluster got %d requests, want none", requests)
	}
}

func TestPlanSaysThatItIsBlind(t *testing.T) {
	w := newPlanWorld(t)
	const blind = "The plan is blind to the workloads of acme-prod/us-central1/prod: "
	for spec, want := range map[string]int{"": 0, "disruption: {workloads: {checks: Always}}": 3} {
		out, _, status := w.plan(planPool("web", planSmaller, spec), "--fail-on", "impact")
		w.wantIn(out, "1 to update", blind)
		if status != want {
			t.Errorf("with {%s} the status is %d, want %d", spec, status, want)
		}
	}
}

func (w *planWorld) check(manifests string, args ...string) (output string, status int) {
	var out strings.Builder
	streams := cli.Streams{In: strings.NewReader(manifests), Out: &out, Err: &out}
	status = cli.Run(w.Context(), append([]string{"check", "-f", "-"}, args...), streams, func(name string) string { return w.env[name] })
	return out.String(), status
}

func TestCheckSaysWhichPoolsCouldBeRolled(t *testing.T) {
	w := newShopWorld(t, nil)
	w.api.Forbid("checkout", 3)
	w.api.Run("admin", 1, nil, w.nodes["api"][0])
	manifests := planPool("api", "", "") + planPool("web", "", "") + planPool("new", "", "")
	const want = `Check of 3 pools: 1 would be held, 1 can be rolled at a cost, 1 skipped.

! Would be held: NodePool web (acme-prod/us-central1/prod/web)
    Blocked shop/Deployment/checkout (3 pods): its PodDisruptionBudget shop/checkout never allows an eviction, and GKE waits an hour at most
      Cure: set maxUnavailable: 1

~ Can be rolled, at a cost: NodePool api (acme-prod/us-central1/prod/api)
    Interrupted shop/Deployment/admin (1 pod): has one replica, and is down while that moves
      Cure: run two replicas

= Skipped NodePool new (acme-prod/us-central1/prod/new)
    it does not exist in GKE
`
	out, status := w.check(manifests)
	if diff := cmp.Diff(want, out); diff != "" || status != 3 {
		t.Errorf("status %d\n%s", status, diff)
	}

	out, status = w.check(manifests, "nodepool/api", "-o", "json")
	w.wantIn(out, `"result": "Disrupts"`, `"workload": "shop/Deployment/admin"`, "NOT checkout")
	if status != 0 {
		t.Errorf("a pool that can be rolled has the status %d", status)
	}

	out, _ = w.check(planPool("api", "", "") + planProd(""))
	w.wantIn(out, "Would be held: Cluster prod (acme-prod/us-central1/prod/web)", "NOT Cluster prod (acme-prod/us-central1/prod/api)")

	out, _ = w.check(manifests, "wbe")
	w.wantIn(out, "error: found no NodePool or Cluster wbe")
}

func TestCheckFailsOnAClusterThatCannotBeRead(t *testing.T) {
	w := newPlanWorld(t)
	out, status := w.check(planPool("web", "", ""))
	w.wantIn(out, "1 could not be checked", "cannot see the workloads")
	if status != 1 {
		t.Errorf("the status is %d, want 1", status)
	}
}
