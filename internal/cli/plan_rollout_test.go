package cli_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
)

const (
	planCanary = "web, labels: {env: canary}"
	planStages = "stages: [{name: canary, selector: {matchLabels: {env: canary}}, soak: 2h}, {name: prod}]"
)

var planBiggerID = manifest.ChangeID("nodeConfig.machineType", "e2-standard-8")

func planPolicy(spec string) string {
	return "---\napiVersion: fleet.provider-gke.dev/v1alpha1\nkind: RolloutPolicy\nmetadata: {name: all}\nspec: {selector: {}, " + spec + "}\n"
}

func TestPlanOfARollout(t *testing.T) {
	both := planPool(planCanary, planBigger, "") + planPool("api", planBigger, "")
	prodOnly := planPool(planCanary, "", "") + planPool("api", planBigger, "")
	approve := "Approve: kubectl gke-pools approve all prod " + planBiggerID
	opened := time.Now().UTC().Truncate(time.Hour).Add(-time.Hour)
	freeze := fmt.Sprintf(`schedule: "0 %d * * *", duration: 5h`, opened.Hour())
	const always = "stages: [{name: canary, selector: {matchLabels: {env: canary}}, soak: 2h}, {name: prod, approval: Always}]"
	runPlanCases(t, map[string]planCase{
		"Stages": {files: both + planPolicy(planStages), want: []string{
			"2 to update", "Rolls 12 nodes", "Order: canary (1 of 1) -> soak 2h -> prod (1 of 1)",
			"Change " + planBiggerID + ": nodeConfig.machineType: e2-standard-8 (1 in canary, 1 in prod)",
			"waits for stage canary to finish", "soaks in stage canary until", "NOT Approve", "NOT Blocked",
		}},
		"Quiet":    {files: planPool(planCanary, "", "") + planPool("api", "nodeCount: 3", "") + planPolicy(planStages), want: []string{"1 to update", "NOT RolloutPolic"}},
		"Unproven": {files: prodOnly + planPolicy(planStages), want: []string{"1 blocked", "Rolls 6 nodes", "Needs approval", approve, `- {stage: "prod", change: "` + planBiggerID + `"}`}},
		"Approved": {files: prodOnly + planPolicy(planStages+", approved: [{stage: prod, change: "+planBiggerID+"}]"), want: []string{"1 to update", "NOT Approve", "NOT Held", "NOT Warning"}},
		"Stale":    {files: prodOnly + planPolicy(planStages+", approved: [{stage: prod, change: 0000000a}]"), want: []string{approve, "spec.approved[0] has no effect"}},
		"Always":   {files: both + planPolicy(always), want: []string{"1 to update, 1 blocked", "soaks in stage canary", approve}},
		"AlwaysApproved": {
			files: both + planPolicy(always+", approved: [{stage: prod, change: "+planBiggerID+"}]"),
			want:  []string{"2 to update", "soaks in stage canary", "NOT Approve", "NOT Skips"},
		},
		"AlwaysUnproven": {files: prodOnly + planPolicy(always), want: []string{"1 blocked", approve + " --skip canary"}},
		"Skip": {
			files: both + planPolicy(always+", approved: [{stage: prod, change: "+planBiggerID+", skip: [canary]}]"),
			want:  []string{"! Skips a stage: RolloutPolicy all", "Skips canary: prod (1 of 1) starts at once", "NOT soaks"},
		},
		"Freeze": {
			files: both + planPolicy(`budgets: [{rolls: "0", until: "`+opened.Add(48*time.Hour).Format(time.RFC3339)+`"}]`),
			want:  []string{"allows nothing until " + opened.Add(48*time.Hour).Format(time.RFC3339), "No maintenance exclusion"},
		},
		"ClusterUnderAPoolsPolicy": {
			files: planPool(planCanary, "", "") + planProd("enableIntranodeVisibility: true") + strings.Replace(planPolicy("paused: true"), "{}", "{matchLabels: {env: canary}}", 1),
			want:  []string{"1 blocked", "held by RolloutPolicy all: it is paused"},
		},
		"Paused": {files: both + planPolicy("paused: true, "+always), want: []string{"2 blocked", "Paused: ", "it is paused", approve}},
		"NewCanary": {
			files: planPool("new, labels: {env: canary}", "nodeCount: 1, "+planBigger, "") + planPool("api", planBigger, "") + planPolicy(planStages),
			want:  []string{"1 to create, 1 to update", "soaks in stage canary", "NOT Approve"},
		},
		"EmptyCanary": {
			files: planPool("new, labels: {env: canary}", "nodeCount: 0, "+planBigger, "") + planPool("api", planBigger, "") + planPolicy(planStages),
			want:  []string{"has nodes to prove it", approve + " --skip canary"},
		},
		"Slots":     {files: both + planPolicy(`budgets: [{rolls: "1", per: Cluster}]`), want: []string{"2 to update", "(2 members)", "no slot is free in spec.budgets[0]"}},
		"Room":      {files: both + planPolicy(`budgets: [{nodes: "50%"}]`), want: []string{"2 to update", "NOT Held"}},
		"Window":    {files: both + planPolicy(`budgets: [{rolls: "0", `+freeze+`}]`), want: []string{"2 to update", "allows nothing until " + opened.Add(5*time.Hour).Format(time.RFC3339)}},
		"NeverOpen": {files: both + planPolicy(`budgets: [{rolls: "0", schedule: "0 0 * * *", duration: 13h}, {rolls: "0", schedule: "0 12 * * *", duration: 13h}]`), want: []string{"allows nothing until"}},
		"OwnWindow": {
			files: planPool(planCanary, planBigger, `disruption: {budgets: [{nodes: "0", `+freeze+`}]}`) + planPool("api", planBigger, "") + planPolicy(planStages),
			want:  []string{"soaks in stage canary until " + opened.Add(7*time.Hour).Format(time.RFC3339)},
		},
		"NeverFits": {
			files: planPool("web", planSpot, planReplace) + planPool("api", planBigger, "") + planPolicy(`budgets: [{nodes: "2"}]`),
			want:  []string{"1 to update, 1 blocked", "allows 2 nodes out at once until the budget changes, and the change takes out 6"},
		},
		"Replace": {
			files: planPool(planCanary, planSpot, planReplace) + planPool("api", planSpot, planReplace) + planPolicy(planStages),
			want:  []string{"2 to replace", "Calls: nodePools.create, nodePools.update, nodePools.delete", "nodeConfig.spot: true (1 in canary, 1 in prod)", "soaks in stage canary"},
		},
		"Shrink":   {files: planPool(planCanary, "", "") + planPool("api", "nodeCount: 1", "") + planPolicy(planStages), want: []string{"nodeCount: 1 (1 in prod)", "Approve"}},
		"Deletion": {base: planPool("api", "", ""), files: planPolicy("paused: true"), want: []string{"1 to delete", "NOT Blocked"}},
		"Deleted":  {base: both + planPolicy("paused: true"), files: both, want: []string{"Deletes a policy: RolloutPolicy all", "2 to update"}},
		"NoMember": {files: both + planPolicy(`stages: [{name: canary}, {name: prod}]`), want: []string{"! Has a policy with warnings: RolloutPolicy all", "stage canary has no selector, and takes all that are left"}},
		"UnreadCanary": {
			prepare: func(w *planWorld) {
				_, err := w.sim.Inject(gkesim.Fault{Match: gkesim.Match{Ref: gkesim.Ref{Cluster: "secret"}}, Kind: gkesim.FaultDenied})
				w.must(err)
			},
			files:  both + planManifest("NodePool", "far, labels: {env: canary}", "cluster: secret, location: us-east1", "") + planPolicy(planStages),
			status: 1,
			want:   []string{"1 not planned", "waits for stage canary to finish"},
		},
		"Follows": {
			prepare: func(w *planWorld) {
				w.must(w.sim.Patch(planCluster, gkesim.Doc{"currentMasterVersion": "1.33.1-gke.1"}))
				for _, pool := range w.sim.Pools(planCluster) {
					w.must(w.sim.Patch(pool, gkesim.Doc{"version": "1.33.1-gke.1"}))
				}
			},
			files: planPool("web", "", "disruption: {followControlPlane: true}") + planProd(`minMasterVersion: "1.34"`) + planPolicy(""),
			want:  []string{"minMasterVersion: 1.34 (1 member)", "has no ID", "NOT " + manifest.ChangeID("version", "1.34")},
		},
		"Markdown": {files: prodOnly + planPolicy(planStages), args: []string{"-o=markdown"}, want: []string{"**Needs approval:** `" + planBiggerID, "```diff\n> RolloutPolicy all\n", "!   " + approve}},
		"Invalid":  {files: both + planPolicy(`budgets: [{rolls: "0", `+freeze+`, timeZone: Mars/Olympus}]`), status: 1, want: []string{"spec.budgets[0].timeZone", "cannot plan"}},
	})
}

func TestDeletingAPolicyFailsTheGates(t *testing.T) {
	w := newPlanWorld(t)
	pool := planPool("api", "", "")
	for flag, want := range map[string]int{"--detailed-exitcode": 2, "--fail-on=delete": 3, "--fail-on=roll": 0} {
		if _, _, status := w.plan(pool, "--base", w.file(pool+planPolicy("")), flag); status != want {
			t.Errorf("%s: got exit status %d, want %d", flag, status, want)
		}
	}
}

func TestPlanOfARolloutInJSON(t *testing.T) {
	w := newPlanWorld(t)
	out, _, status := w.plan(planPool(planCanary, "", "")+planPool("api", planBigger, "")+planPolicy(planStages), "-o=json", "--fail-on=blocked")
	var got, want fields.Doc
	w.must(json.Unmarshal([]byte(out), &got))
	w.must(json.Unmarshal(fmt.Appendf(nil, `{"rollouts": [{"policy": "all",
		"stages": [{"name": "canary", "soak": "2h", "members": 1, "changing": 0}, {"name": "prod", "members": 1, "changing": 1}],
		"changes": [{"id": %[1]q, "path": "nodeConfig.machineType", "value": "e2-standard-8", "members": [0, 1]}],
		"approvals": [{"stage": "prod", "change": %[1]q, "command": "kubectl gke-pools approve all prod %[1]s"}]}]}`, planBiggerID), &want))
	if diff := cmp.Diff(want["rollouts"], got["rollouts"]); diff != "" || status != 3 {
		t.Errorf("status %d\n%s", status, diff)
	}
}
