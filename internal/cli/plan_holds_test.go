package cli_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// A plannedObject is the part of a JSON report that holds concern.
type plannedObject struct {
	Name, Action              string
	Calls                     []string
	NodesRolled, NodesRemoved int64
	Holds                     []struct{ Reason, Accept string }
	OnceAccepted              *plannedObject
}

func (w *planWorld) planObjects(base, files string) []plannedObject {
	w.Helper()
	out, errs, _ := w.plan(files, "--base", w.file(base), "-o=json")
	var report struct{ Objects []plannedObject }
	if err := json.Unmarshal([]byte(out), &report); err != nil {
		w.Fatalf("%v: %s", err, errs)
	}
	return report.Objects
}

// accepting gives the first manifest some tokens.
func accepting(manifests string, tokens ...string) string {
	return strings.Replace(manifests, "metadata: {", `metadata: {annotations: {provider-gke/accept: "`+strings.Join(tokens, ",")+`"}, `, 1)
}

func autoscaleWeb(w *planWorld) {
	w.must(w.sim.Patch(planCluster.WithPool("web"), gkesim.Doc{"autoscaling": gkesim.Doc{"enabled": true, "minNodeCount": 1, "maxNodeCount": 9}}))
	w.must(w.sim.Autoscale(planCluster.WithPool("web"), 7, 7, 7))
}

const (
	planAutoscaled = "autoscaling: {minNodeCount: 1, maxNodeCount: 9}, "
	planPinned     = `version: "1.33.1-gke.1", `
	planNoUpgrades = "management: {autoUpgrade: false}, "
)

func TestAPlanShowsEachHoldAndWhatItsTokenLetsThrough(t *testing.T) {
	api := planPool("api", "", "")
	ownZone := planPool("web", "nodeLocations: [us-central1-f]", "")
	for name, c := range map[string]struct {
		prepare     func(*planWorld)
		base, files string
		// reasons are those of the first object's holds.
		reasons string
		// want is in the text before the tokens are given.
		want []string
	}{
		"ANamesake": {
			base: api, files: planPool("web", "nodeCount: 1, nodeConfig: {labels: {team: b}}", "") + api, reasons: "AdoptionDiffers",
			want: []string{"Adopts: ", "Once accepted: Update", "  Nodes: 3 removed", "NOT ! Removes", "NOT \n    Calls"},
		},
		"ANamesakeCluster": {base: api, files: planProd("enableShieldedNodes: false") + api, reasons: "AdoptionDiffers", want: []string{"  Turns off: Shielded Nodes"}},
		"ANamesakeToReplace": {
			base: api, files: planPool("web", planSpot, planReplace) + api, reasons: "AdoptionDiffers",
			want: []string{"(replaces the pool)", "Once accepted: Replace", "NOT cannot be changed", "NOT cannot change"},
		},
		"AVersionThatGKEHasPassed": {
			prepare: atVersion("1.34.1-gke.1"), base: planPool("web", planPinned, ""), files: planPool("web", planPinned+planNoUpgrades, ""), reasons: "WouldDowngrade",
			want: []string{"version: 1.34.1-gke.1 -> 1.33.1-gke.1 (rolls nodes)", "\n    Calls: nodePools.setManagement\n", "NOT changes nothing"},
		},
		"ANamesakeWithALaterHold": {
			prepare: atVersion("1.34.1-gke.1"), base: api, files: planPool("web", planPinned+planNoUpgrades+planBigger, "") + api, reasons: "AdoptionDiffers WouldDowngrade",
		},
		"AStartingSize": {
			prepare: autoscaleWeb, base: planPool("web", planAutoscaled+"nodeCount: 1", ""), files: planPool("web", "nodeCount: 1", ""), reasons: "StaleNodeCount",
			want: []string{"nodeCount: 7 -> 1", "  Nodes: 18 removed", "NOT only seeded"},
		},
		"ASettingThatIsForGood": {base: planProd(""), files: planProd("enableL4IlbSubsetting: true"), reasons: "CannotBeUndone", want: []string{"cannot be undone"}},
		"AClustersZones": {
			prepare: func(w *planWorld) {
				w.must(w.sim.Patch(planCluster.WithPool("web"), gkesim.Doc{"locations": []any{"us-central1-f"}}))
			},
			base: planProd("") + ownZone, files: planProd("nodeLocations: [us-central1-a]") + ownZone, reasons: "OverridesPools",
			want: []string{"= No call for NodePool web", "GKE moves this pool to the new zones"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newPlanWorld(t)
			if c.prepare != nil {
				c.prepare(w)
			}
			held := w.planObjects(c.base, c.files)
			var reasons, tokens []string
			for _, h := range held[0].Holds {
				reasons, tokens = append(reasons, h.Reason), append(tokens, h.Accept)
			}
			if got := strings.Join(reasons, " "); got != c.reasons || held[0].Action != "Blocked" {
				t.Fatalf("the action is %s with the holds %q, want Blocked by %q", held[0].Action, got, c.reasons)
			}
			for _, format := range []string{"text", "markdown"} {
				out, _, status := w.plan(c.files, "--base", w.file(c.base), "-o", format, "--fail-on=blocked")
				w.wantIn(out, append(c.want, "add to the annotation provider-gke/accept: "+strings.Join(tokens, ",")+"\n")...)
				if status != 3 {
					t.Errorf("%s: got status %d, want 3", format, status)
				}
			}

			for i, accepted := range w.planObjects(c.base, accepting(c.files, tokens...)) {
				foreseen := held[i]
				if foreseen.OnceAccepted != nil {
					foreseen = *foreseen.OnceAccepted
				}
				if diff := cmp.Diff(foreseen, accepted); diff != "" || accepted.Action == "Blocked" {
					t.Errorf("with the tokens, %s is %s (-foreseen +planned):\n%s", accepted.Name, accepted.Action, diff)
				}
			}
		})
	}
}

func TestAPlanHoldsNothingThatTheEditAsksFor(t *testing.T) {
	unblocked := []string{"--fail-on=blocked"}
	runPlanCases(t, map[string]planCase{
		"ALoweredVersion": {
			prepare: atVersion("1.34.1-gke.1"), args: unblocked, want: []string{"Rolls 6 nodes"},
			base: planPool("web", `version: "1.34.1-gke.1", `+planNoUpgrades, ""), files: planPool("web", planPinned+planNoUpgrades, ""),
		},
		"ANewCount": {
			prepare: autoscaleWeb, args: unblocked, want: []string{"Removes 12 nodes", "nodeCount: 7 -> 3"},
			base: planPool("web", planAutoscaled+"nodeCount: 1", ""), files: planPool("web", "nodeCount: 3", ""),
		},
		"DriftOfAnObjectInTheBase":       {base: planPool("web", planBigger, ""), files: planPool("web", planBigger, ""), args: unblocked, want: []string{"Rolls 6 nodes"}},
		"AnObjectInTheBaseWithNoPoolYet": {base: planPool("new", "nodeCount: 1", ""), files: planPool("new", "nodeCount: 1", ""), args: unblocked, want: []string{"1 to create"}},
	})
}

func TestATokenLeftInTheBaseCoversNoNewEdit(t *testing.T) {
	w := newPlanWorld(t)
	autoscaleWeb(w)
	base, files := planPool("web", planAutoscaled+"nodeCount: 1", ""), planPool("web", "nodeCount: 1", "")
	old := w.planObjects(base, files)[0].Holds[0].Accept
	again := w.planObjects(accepting(base, old), accepting(files, old))[0]
	if len(again.Holds) != 1 || again.Holds[0].Accept == old {
		t.Errorf("with %s in both, the plan is %+v", old, again)
	}
}
