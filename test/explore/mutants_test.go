package explore

import (
	"regexp"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/test/mutant"
)

// mutants put back faults that a release has had, or take a guard out.
var mutants = map[string]struct {
	mutant.Patch
	breaks string
}{
	"ACopyKeepsItsOriginalsPin": {mutant.Patch{File: "internal/engine/records.go", Rule: "if !own && !p.specNamesPin() {", Instead: "if false {"}, onlyOurOwn},
	"AReplaceLosesTheRecords":   {mutant.Patch{File: "internal/journal/records.go", Rule: "mirror.serial(uid) > from.serial(uid)", Instead: "false"}, ""},
	"RealNamesHaveNoClaim":      {mutant.Patch{File: "internal/claims/order.go", Rule: "if o.UID == asker.UID ||", Instead: `if o.UID == asker.UID || (g.target(o) != "" && g.target(o) != target.String()) ||`}, onlyOurOwn},
	"PoolsHaveNoProtection":     {mutant.Patch{File: "internal/plan/facts.go", Rule: "gate.Known(p.protection().on)", Instead: "gate.Known(!in.IsPool() && p.protection().on)"}, onlyOurOwn},
	"ASuccessorIsNotWeighed":    {mutant.Patch{File: "internal/plan/facts.go", Rule: "sizes[pool.Name] = in.RunningNodes(pool)", Instead: "sizes[pool.Name] = 0"}, withinBudget},
	"AClusterHasNoBudgets":      {mutant.Patch{File: "internal/plan/facts.go", Rule: "\tif p.Pool != nil {\n", Instead: "if !in.IsPool() { facts.Budgets = gate.Known[[]shared.Budget](nil) }\nif p.Pool != nil {\n"}, withinBudget},
	"TargetsCountAsNodes":       {mutant.Patch{File: "internal/observe/size.go", Rule: "s.Sizes[group].Running", Instead: "s.Sizes[group].Target"}, withinBudget},
	"ACancelledRollIsSentAgain": {mutant.Patch{File: "internal/roll/table.go", Rule: "{from(Failed, Interrupted), on(NothingAsked)", Instead: "{from(Failed, Interrupted, Cancelled), on(NothingAsked)"}, stopsAreFinal},
	"AHalfRolledPoolIsInSync":   {mutant.Patch{File: "internal/plan/roll.go", Rule: "\t\tr.addUndoneChanges(ofOldNodes)\n", Instead: ""}, statusIsTrue},
	"AStubIsBuilt":              {mutant.Patch{File: "internal/plan/pool.go", Rule: "\tif p.in.Adopted {\n\t\treturn", Instead: "if false {\nreturn"}, withinBudget},
	"AStopGoesWithTheSuccessor": {mutant.Patch{File: "internal/plan/autoscaler.go", Rule: "case !poolExists,", Instead: "case len(p.in.BackingPools) == 1, !poolExists,"}, autoscalersSize},

	"ADeletionDoesNotWait":       {mutant.Patch{File: "internal/plan/disposal.go", Rule: "in.Now.Before(d.Seen.Add(SyncWait(in.Retry.Poll)))", Instead: "false"}, renameDeletesNothing.law()},
	"AnHeirIsNotAwaited":         {mutant.Patch{File: "internal/plan/disposal.go", Rule: "case d.Heir.Name != \"\" && !begun:", Instead: "case false:"}, renameDeletesNothing.law()},
	"AnHeirInheritsNothing":      {mutant.Patch{File: "internal/engine/departure.go", Rule: "err != nil || bequest == nil", Instead: "true"}, ""},
	"AnUninstallIsADeletion":     {mutant.Patch{File: "internal/plan/disposal.go", Rule: "in.Journal.DeletionBegun()\n", Instead: "in.Journal.DeletionBegun()\nif d.CRD == object.CRDGoes { d.CRD = object.CRDStays }\n"}, uninstallKeepsAll.law()},
	"AnUnreadCRDStays":           {mutant.Patch{File: "internal/plan/disposal.go", Rule: "case d.CRD != object.CRDStays:", Instead: "case false:"}, doubtDeletesNothing.law()},
	"AStrangerDeletes":           {mutant.Patch{File: "internal/plan/disposal.go", Rule: "case in.Memory.Stranger:", Instead: "case false:"}, namesakeIsNotDeleted.law()},
	"NoDeletionDeletes":          {mutant.Patch{File: "internal/plan/disposal.go", Rule: "case in.Memory.Spared &&", Instead: "case true &&"}, deletionDeletes.law()},
	"NobodyIsAStranger":          {mutant.Patch{File: "internal/plan/adoption.go", Rule: "in.FirstSight || in.Memory.Stranger", Instead: "false"}, namesakeIsNotChanged.law()},
	"AutoUpgradeHidesADowngrade": {mutant.Patch{File: "internal/plan/versionholds.go", Rule: "if !endsAutoUpgrade ||", Instead: "if true || !endsAutoUpgrade ||"}, namesakeIsNotChanged.law()},
	"EveryDowngradeIsAsked":      {mutant.Patch{File: "internal/plan/versionholds.go", Rule: "if m.VersionLowered || (rolling", Instead: "if true || (rolling"}, noUnaskedDowngrade.law()},
	"NoDowngradeIsAsked":         {mutant.Patch{File: "internal/plan/versionholds.go", Rule: "if m.VersionLowered || (rolling", Instead: "if (rolling"}, askedVersionIsMade.law()},
	"OneEditDowngradesForEver":   {mutant.Patch{File: "internal/plan/versionholds.go", Rule: "if !p.waiting && !rolling &&", Instead: "if false &&"}, noUnaskedDowngrade.law()},
	"ASuccessorCarriesAHold":     {mutant.Patch{File: "internal/gate/checks.go", Rule: "slices.Concat(step.Fields, step.Brings)", Instead: "step.Fields"}, noUnaskedDowngrade.law()},
	"ATakeBackIsUndone":          {mutant.Patch{File: "internal/plan/versionholds.go", Rule: "if !older(live, reached) || !p.in", Instead: "if true || !p.in"}, noRepeatedUpgrade.law()},
	"AStartingSizeIsEnforced":    {mutant.Patch{File: "internal/plan/sizeholds.go", Rule: "case shrinks && p.in.Policy.Update:", Instead: "case false:"}, noShrinkToStart.law()},
	"AnEditedCountIsHeld":        {mutant.Patch{File: "internal/plan/sizeholds.go", Rule: "if !p.in.autoscalingRemoved() {", Instead: "if true {"}, askedShrinkIsMade.law()},
	"ATokenWorksForEver":         {mutant.Patch{File: "internal/plan/holds.go", Rule: " && !p.isSpent(t) {", Instead: " {"}, tokenWorksOnce.law()},
	"ATokenNeverWorks":           {mutant.Patch{File: "internal/plan/holds.go", Rule: "strings.HasPrefix(t, strings.ToLower(base))", Instead: "false"}, acceptedChangesAreMade.law()},

	"ASilentCanaryIsDone":         {mutant.Patch{File: "internal/rollout/stages.go", Rule: "case t.members() == 0:\n", Instead: "case t.members() == 0:\ncontinue\n"}, stagesHold},
	"NothingSoaks":                {mutant.Patch{File: "internal/rollout/stages.go", Rule: "case t.soakEndsAt.After(f.now):", Instead: "case false:"}, stagesHold},
	"OneCanaryIsEnough":           {mutant.Patch{File: "internal/rollout/stages.go", Rule: "case t.unfinished() > 0, f.unreported", Instead: "case t.done == 0, f.unreported"}, stagesHold},
	"AFailureHaltsNothing":        {mutant.Patch{File: "internal/rollout/stages.go", Rule: "case target.haltedBy != nil:", Instead: "case false:"}, failuresHalt},
	"ASlotIsFreedOnACachedCopy":   {mutant.Patch{File: "internal/rollout/round.go", Rule: "suspects[slot.UID] = slot.Holder", Instead: "continue"}, budgetsHold},
	"AWriteGoesWithoutItsSlot":    {mutant.Patch{File: "internal/engine/send.go", Rule: "step.Slot == nil || p.TakeSlot(", Instead: "true || p.TakeSlot("}, budgetsHold},
	"AWaitingSuccessorKeepsASlot": {mutant.Patch{File: "internal/plan/slots.go", Rule: "needsPerson || p.slots.replacementYields", Instead: "needsPerson"}, rolloutsFinish},
}

func TestMutantsAreCaught(t *testing.T) {
	for name, m := range mutants {
		t.Run(name, func(t *testing.T) {
			// This much always runs, so that a rule cannot move unnoticed.
			test := "-run=^TestExplore$"
			if strings.HasPrefix(m.breaks, fleetLaw) {
				test = "-run=^TestExploreFleet$"
			}
			explore := m.Command(t, "test", "-vet=off", "-count=1", "-timeout=30m", "./test/explore", test, "-runs=100000", "-fleets=3000", "-law="+m.breaks)
			if !*withMutants {
				t.Skip("the patch applies; `make explore-mutants` explores it")
			}
			out, _ := explore.CombinedOutput() // It is meant to fail.
			caught := regexp.MustCompile(`broke law ` + regexp.QuoteMeta(m.breaks) + `.*, in \d+ steps\n.*\n.*`).Find(out)
			if caught == nil {
				t.Fatalf("no run broke law %q:\n%s", m.breaks, out)
			}
			t.Logf("%s", caught)
		})
	}
}
