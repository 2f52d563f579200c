package cli_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/cli/report"
)

// shippedRisks returns the values of --fail-on in the example workflow.
func shippedRisks(t *testing.T) string {
	t.Helper()
	workflow, err := os.ReadFile("../../examples/github/plan.yaml")
	if err != nil {
		t.Fatal(err)
	}
	found := regexp.MustCompile(`-o markdown --fail-on (\S+)`).FindSubmatch(workflow)
	if found == nil {
		t.Fatal("the workflow has no --fail-on")
	}
	return string(found[1])
}

func TestEveryAlertCanFailTheBuild(t *testing.T) {
	web, canary := planPool("web", "", ""), planPool(planCanary, "", "")
	budget := func(nodes string) string { return planPool("web", "", `disruption: {budgets: [{nodes: "`+nodes+`"}]}`) }
	for name, c := range map[string]struct {
		prepare     func(*planWorld)
		base, files string
		// line starts the alert. risks are all the values that the plan must match, but for any.
		line, risks string
	}{
		"Roll":         {base: web, files: planPool("web", planBigger, ""), line: "Rolls 6 nodes", risks: "roll"},
		"ShrinkToZero": {base: web, files: planPool("web", "nodeCount: 0", ""), line: "Removes 6 nodes", risks: "remove"},
		"Eviction": {
			base: web, files: planPool("web", "nodeConfig: {taint: [{key: k, value: v, effect: NO_EXECUTE}]}", ""),
			line: "Evicts the pods of 6 nodes", risks: "roll remove",
		},
		"Replacement": {base: web, files: planPool("web", planSpot, planReplace), line: "Replaces", risks: "roll replace"},
		"Deletion":    {base: web + planPool("api", "", ""), files: web, line: "Deletes", risks: "remove delete"},
		"Blocked":     {base: web, files: planPool("web", planSpot, ""), line: "Blocked", risks: "blocked"},
		"Approval": {
			base: canary + planPool("api", "", "") + planPolicy(planStages), files: canary + planPool("api", planBigger, "") + planPolicy(planStages),
			line: "Needs approval", risks: "roll blocked",
		},
		"ControlPlane": {prepare: atVersion("1.33.1-gke.1"), base: planProd(""), files: planProd(`minMasterVersion: "1.34"`), line: "Upgrades the control plane", risks: "control-plane"},
		"ControlPlaneLogs": {
			base: planProd(""), files: planProd("loggingConfig: {enableComponents: [SYSTEM_COMPONENTS, WORKLOADS, APISERVER]}"),
			line: "Rebuilds the control plane", risks: "control-plane",
		},
		"OpenedNetworks": {
			base: planProd(""), files: planProd("masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: 0.0.0.0/0}]}"),
			line: "Turns off authorized networks", risks: "protection",
		},
		"DeletedPolicy":  {base: web + planPolicy(""), files: web, line: "Deletes a policy", risks: "delete protection"},
		"DoubtfulPolicy": {base: web, files: web + planPolicy("stages: [{name: canary}, {name: prod}]"), line: "Has a policy with warnings", risks: "protection"},
		"Budget":         {base: budget("1"), files: budget("2"), line: "Loosens a budget", risks: "protection"},
		"Stages":         {base: canary + planPolicy(planStages), files: canary + planPolicy(""), line: "Loosens the stages", risks: "protection"},
		"Members":        {base: planPolicy("namespaces: [a, b]"), files: planPolicy("namespaces: [a]"), line: "Takes members out", risks: "protection"},
		"Pause":          {base: web + planPolicy("paused: true"), files: web + planPolicy(""), line: "Lifts the pause", risks: "protection"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newPlanWorld(t)
			if c.prepare != nil {
				c.prepare(w)
			}
			base := w.file(c.base)
			fails := func(risks ...string) bool {
				out, errs, status := w.plan(c.files, "--base", base, "--fail-on", strings.Join(risks, ","))
				w.wantIn(out+errs, "  ! "+c.line, "NOT No changes")
				return status == 3
			}
			matching := append(strings.Fields(c.risks), string(report.Any))
			var others []string
			for _, risk := range report.Risks {
				if !slices.Contains(matching, string(risk)) {
					others = append(others, string(risk))
				} else if !fails(string(risk)) {
					t.Errorf("--fail-on %s lets it pass", risk)
				}
			}
			if fails(others...) {
				t.Errorf("one of %s matches too", others)
			}
			if got, want := fails(shippedRisks(t)), c.risks != "roll"; got != want {
				t.Errorf("the example workflow fails: %t, want %t", got, want)
			}
		})
	}
}

func TestAPatchThatLosesAFreezeAndACanaryHasALineForEach(t *testing.T) {
	const freeze = `{rolls: "0", schedule: "0 0 20 12 *", duration: 336h}`
	pools := planPool(planCanary, "", "") + planPool("api", "", "")
	stale := planPolicy(planStages + ", approved: [{stage: prod, change: 0000000a}]")
	runPlanCases(t, map[string]planCase{
		"Text": {
			base:  pools + planPolicy(`budgets: [{rolls: "2"}, `+freeze+`], `+planStages),
			files: pools + planPolicy(`budgets: [{rolls: "1"}], stages: [{name: prod}]`),
			args:  []string{"--detailed-exitcode"}, status: 2,
			want: []string{
				"! Loosens a budget: RolloutPolicy all", "! Loosens the stages of a policy: RolloutPolicy all",
				`did: rolls "0", schedule "0 0 20 12 *"`, "stage canary is gone", `NOT rolls "2"`, "NOT No changes",
			},
		},
		"JSON":         {base: planPolicy(planStages), files: planPolicy(""), args: []string{"-o=json"}, want: []string{`"limit": "Stages"`}},
		"AnOldWarning": {base: pools + stale, files: pools + stale, args: []string{"--fail-on=any"}, want: []string{"Warning: spec.approved[0]"}},
		"APoolMovesUp": {base: planPool("web", "", "") + planPolicy(planStages), files: planPool(planCanary, "", "") + planPolicy(planStages), want: []string{"moves up from stage prod to stage canary"}},
		"APoolOptsOut": {
			base:  planPool(planCanary, "", "") + strings.Replace(planPolicy(""), "selector: {}", "selector: {matchLabels: {env: canary}}", 1),
			files: planPool("web", "", "") + strings.Replace(planPolicy(""), "selector: {}", "selector: {matchLabels: {env: canary}}", 1),
			want:  []string{"! Takes members out of a policy: NodePool web", "it leaves RolloutPolicy all"},
		},
	})
}
