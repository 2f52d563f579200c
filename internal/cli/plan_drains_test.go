package cli_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/internal/fields"
)

const (
	planRollBy = "disruption: {rollBy: Replacement}"
	mayDrain   = "--provider-drains"
)

func TestPlanShowsTheProvidersDrain(t *testing.T) {
	w := newShopWorld(t, nil)
	w.api.Forbid("checkout", 3)
	edit := planPool("web", planBigger, `disruption: {rollBy: Replacement, budgets: [{nodes: "2"}]}`)
	out, errs, status := w.plan(edit, mayDrain, "--fail-on", "impact")
	const want = `Plan: 1 to replace.
  ! Cannot finish draining, because of: shop/Deployment/checkout
  ! Replaces: NodePool web
  ! Rolls 6 nodes: NodePool web

-/+ Replace NodePool web (acme-prod/us-central1/prod/web)
    nodeConfig.machineType: e2-standard-4 -> e2-standard-8 (replaces the pool: spec.disruption.rollBy is Replacement)
    Awaited shop/Deployment/checkout (3 pods): its PodDisruptionBudget shop/checkout never allows an eviction
      Cure: set maxUnavailable: 1
    Calls: nodePools.create, nodePools.update, nodePools.delete
    Nodes: 6 rolled, 2 out at once, 6 extra at the peak
    Capacity: 24 -> 48 CPUs (+24), 96 -> 192 GiB (+96)
    Drain: the provider moves 3 pods off 3 nodes of the old pool, in about 3 steps. It overrides no PodDisruptionBudget, and has no time limit
      Waits for: PodDisruptionBudget shop/checkout, which never allows an eviction of shop/Deployment/checkout
`
	shown, _, _ := strings.Cut(out, "\nRemovals are unknown")
	if diff := cmp.Diff(want, shown); diff != "" || status != 3 {
		t.Errorf("status %d, %s\n%s", status, errs, diff)
	}

	out, _, _ = w.plan(edit, mayDrain, "-o", "markdown")
	w.wantIn(out, "**Cannot finish draining, because of:** `shop/Deployment/checkout`", "\n    Drain: the provider moves 3 pods", "\n!     Waits for: Pod")

	out, _, _ = w.plan(edit, mayDrain, "-o", "json")
	var report struct {
		Objects []struct{ Drains []fields.Doc }
	}
	w.must(json.Unmarshal([]byte(out), &report))
	wantDrains := []fields.Doc{{"pool": "web", "for": "Replacement", "by": "Provider", "estimate": map[string]any{
		"pods": 3.0, "nodes": 3.0, "steps": 3.0, "waits": []any{map[string]any{
			"workload": "shop/Deployment/checkout", "endless": true,
			"for": "PodDisruptionBudget shop/checkout, which never allows an eviction of shop/Deployment/checkout",
		}},
	}}}
	if diff := cmp.Diff(wantDrains, report.Objects[0].Drains); diff != "" {
		t.Error(diff)
	}
}

func TestPlanSaysWhoDrains(t *testing.T) {
	web, api := planPool("web", "", ""), planPool("api", "", "")
	replaced := planPool("web", planBigger, planRollBy) + api
	forbid := func(w *shopWorld) { w.api.Forbid("checkout", 3) }
	addJob := func(w *shopWorld) {
		w.api.Run("sum", 0, nil, w.nodes["web"][0])
		w.api.EditPods(func(p *corev1.Pod) {
			if p.Labels["app"] == "sum" {
				p.OwnerReferences[0].Kind, p.OwnerReferences[0].Name = "Job", "sum"
				p.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
			}
		})
	}
	addPair := func(w *shopWorld) { w.api.Run("pair", 0, nil, w.nodes["web"][0], w.nodes["web"][0]) }
	const waives = "nodeDrainConfig: [{respectPdbDuringNodePoolDeletion: false}]"

	for name, tc := range map[string]struct {
		setUp          func(*shopWorld)
		base, edit     string
		providerDrains bool
		want           []string
	}{
		"RightsUnknown": {edit: replaced, want: []string{
			"the other lines take it that GKE drains", "6 out at once", "NOT Note:",
			"Without the rights: GKE cordons every node of the old pool at once, and waits for PodDisruptionBudgets for one hour at most",
			"With them: the provider moves 3 pods off 3 nodes",
		}},
		"RightsUnknownAndABudget": {setUp: forbid, edit: replaced, want: []string{
			"! Overrides the PodDisruptionBudget of", "NOT Cannot finish", "Once accepted: Replace", "    Waits for: PodDisruptionBudget shop/checkout", "NOT Note:",
		}},
		"ChecksAreOff": {edit: planPool("web", planBigger, "disruption: {rollBy: Replacement, workloads: {checks: Never}}") + api, providerDrains: true, want: []string{
			"Drain: by GKE, as spec.disruption.workloads.checks is Never", "one hour at most", "6 out at once",
		}},
		"ARollHasNoDrain": {setUp: forbid, edit: planPool("web", planBigger, "") + api, providerDrains: true, want: []string{"! Overrides", "NOT Drain"}},
		"Deletion": {setUp: forbid, edit: api, providerDrains: true, want: []string{
			"1 to delete", "Drain: the provider moves 3 pods off 3 nodes of the pool", "! Cannot finish", "NOT hour",
		}},
		"DeletionWaivesBudgets": {base: planPool("web", waives, "") + api, edit: api, providerDrains: true, want: []string{
			"Drain: by GKE, as nodeDrainConfig", "does not wait for PodDisruptionBudgets", "NOT hour",
		}},
		"AJobFinishes":         {setUp: addJob, edit: replaced, providerDrains: true, want: []string{"Waits for: shop/Job/sum to finish", "NOT starts over", "NOT Cannot finish"}},
		"AJobMayStartOver":     {setUp: addJob, edit: replaced, want: []string{"starts over", "Waits for: shop/Job/sum to finish"}},
		"ReplicasGoInTurn":     {setUp: addPair, edit: replaced, providerDrains: true, want: []string{"moves 5 pods", "NOT Interrupted"}},
		"ReplicasMayGoAtOnce":  {setUp: addPair, edit: replaced, want: []string{"Interrupted shop/Deployment/pair"}},
		"LikePoolsShareABlock": {edit: planPool("web", planBigger, planRollBy) + planPool("api", planBigger, planRollBy), providerDrains: true, want: []string{"Replace 2 NodePools", "moves 3 pods"}},
		"NoRightToDelete": {edit: planPool("web", planBigger, planRollBy+", managementPolicies: [Observe, Create, Update]") + api, providerDrains: true, want: []string{
			"1 blocked", "it needs the Create, Update and Delete management policies", "NOT Drain",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newShopWorld(t, nil)
			if tc.setUp != nil {
				tc.setUp(w)
			}
			if tc.base == "" {
				tc.base = web + api
			}
			args := []string{"--base", w.file(tc.base)}
			if tc.providerDrains {
				args = append(args, mayDrain)
			}
			out, errs, _ := w.plan(tc.edit, args...)
			w.wantIn(out+errs, tc.want...)
		})
	}
}
