package explore

import (
	"regexp"
	"slices"
	"testing"

	"github.com/providergke/provider-gke/test/explore/judge"
	"github.com/providergke/provider-gke/test/mutant"
)

// mutants put back faults that a release has had, or take a guard out.
var mutants = map[string]struct {
	mutant.Patch
	// breaks is a rule, or a law if any of its rules will do.
	breaks judge.Rule
}{
	"ACopyKeepsItsOriginalsPin":   {mutant.Patch{File: "internal/engine/records.go", Rule: "if !own && !p.specNamesPin() {", Instead: "if false {"}, judge.OnlyOurOwn},
	"AReplaceLosesTheRecords":     {mutant.Patch{File: "internal/journal/records.go", Rule: "mirror.serial(uid) > from.serial(uid)", Instead: "false"}, ""},
	"RealNamesHaveNoClaim":        {mutant.Patch{File: "internal/claims/order.go", Rule: "if o.UID == asker.UID ||", Instead: `if o.UID == asker.UID || (g.target(o) != "" && g.target(o) != target.String()) ||`}, judge.OnlyOurOwn},
	"PoolsHaveNoProtection":       {mutant.Patch{File: "internal/plan/facts.go", Rule: "gate.Known(p.protection().on)", Instead: "gate.Known(!in.IsPool() && p.protection().on)"}, judge.OnlyOurOwn},
	"ASuccessorIsNotWeighed":      {mutant.Patch{File: "internal/plan/facts.go", Rule: "sizes[pool.Name] = in.RunningNodes(pool)", Instead: "sizes[pool.Name] = 0"}, judge.WithinBudget},
	"AClusterHasNoBudgets":        {mutant.Patch{File: "internal/plan/facts.go", Rule: "\tif p.Pool != nil {\n", Instead: "if !in.IsPool() { facts.Budgets = gate.Known[[]shared.Budget](nil) }\nif p.Pool != nil {\n"}, judge.WithinBudget},
	"TargetsCountAsNodes":         {mutant.Patch{File: "internal/observe/size.go", Rule: "s.Sizes[group].Running", Instead: "s.Sizes[group].Target"}, judge.WithinBudget},
	"ACancelledRollIsSentAgain":   {mutant.Patch{File: "internal/roll/table.go", Rule: "{from(Failed, Interrupted), on(NothingAsked)", Instead: "{from(Failed, Interrupted, Cancelled), on(NothingAsked)"}, judge.StoppedRollStays},
	"AHalfRolledPoolIsInSync":     {mutant.Patch{File: "internal/plan/roll.go", Rule: "\t\tr.addUndoneChanges(ofOldNodes)\n", Instead: ""}, judge.MixedIsNotInSync},
	"AStubIsBuilt":                {mutant.Patch{File: "internal/plan/pool.go", Rule: "\tif p.in.Adopted {\n\t\treturn", Instead: "if false {\nreturn"}, judge.WithinBudget},
	"AStopGoesWithTheSuccessor":   {mutant.Patch{File: "internal/plan/autoscaler.go", Rule: "if at < 0 || noLongerWanted {", Instead: "if len(pools) == 1 || at < 0 || noLongerWanted {"}, judge.AutoscalersSize},
	"ARollWithNoEffectIsRepeated": {mutant.Patch{File: "internal/plan/update.go", Rule: "hadNoEffect := !u.plan.waiting &&", Instead: "hadNoEffect := false &&"}, judge.NoSecondRoll},

	"AFingerprintLeavesSizesOut":    {mutant.Patch{File: "internal/observe/snapshot.go", Rule: "maphash.WriteComparable(&h, size)", Instead: "_ = size"}, judge.NodeCountIsTrue},
	"AClusterIgnoresPoolBudgets":    {mutant.Patch{File: "internal/gate/budgets.go", Rule: "range facts.Managers.value {", Instead: "range facts.Managers.value[:0] {"}, judge.PoolBudgetsHold},
	"AClusterIgnoresProtectedPools": {mutant.Patch{File: "internal/plan/protection.go", Rule: "{ return m.Protected }", Instead: "{ return false }"}, judge.PoolProtectsCluster},
	"PrunedPoolsAreNotSpared":       {mutant.Patch{File: "internal/plan/disposal.go", Rule: "p.Memory.Spared = true", Instead: "p.Memory.Spared = false"}, judge.PrunedPoolsStay},

	"ADeletionDoesNotWait":       {mutant.Patch{File: "internal/plan/disposal.go", Rule: "in.Now.Before(d.Seen.Add(SyncWait(in.Retry.Poll)))", Instead: "false"}, judge.RenameDeletesNothing},
	"AnHeirIsNotAwaited":         {mutant.Patch{File: "internal/plan/disposal.go", Rule: "case d.Heir.Name != \"\" && !begun:", Instead: "case false:"}, judge.RenameDeletesNothing},
	"AnHeirInheritsNothing":      {mutant.Patch{File: "internal/engine/departure.go", Rule: "err != nil || bequest == nil", Instead: "true"}, ""},
	"AnUninstallIsADeletion":     {mutant.Patch{File: "internal/plan/disposal.go", Rule: "in.Journal.DeletionBegun()\n", Instead: "in.Journal.DeletionBegun()\nif d.CRD == object.CRDGoes { d.CRD = object.CRDStays }\n"}, judge.UninstallKeepsAll},
	"AnUnreadCRDStays":           {mutant.Patch{File: "internal/plan/disposal.go", Rule: "case d.CRD != object.CRDStays:", Instead: "case false:"}, judge.DoubtDeletesNothing},
	"AStrangerDeletes":           {mutant.Patch{File: "internal/engine/departure.go", Rule: "p.in.Deletion.Heir = heir", Instead: "p.in.Deletion.Heir, p.in.Memory.Stranger = heir, false"}, judge.NamesakeIsNotDeleted},
	"NoDeletionDeletes":          {mutant.Patch{File: "internal/plan/disposal.go", Rule: "case in.Memory.Spared &&", Instead: "case true &&"}, judge.DeletionDeletes},
	"NobodyIsAStranger":          {mutant.Patch{File: "internal/plan/adoption.go", Rule: "in.FirstSight || in.Memory.Stranger", Instead: "false"}, judge.NamesakeIsNotChanged},
	"AutoUpgradeHidesADowngrade": {mutant.Patch{File: "internal/plan/versionholds.go", Rule: "if !endsAutoUpgrade ||", Instead: "if true || !endsAutoUpgrade ||"}, judge.NamesakeIsNotChanged},
	"EveryDowngradeIsAsked":      {mutant.Patch{File: "internal/plan/versionholds.go", Rule: "if m.VersionLowered || (rolling", Instead: "if true || (rolling"}, judge.NoUnaskedDowngrade},
	"NoDowngradeIsAsked":         {mutant.Patch{File: "internal/plan/versionholds.go", Rule: "if m.VersionLowered || (rolling", Instead: "if (rolling"}, judge.AskedVersionIsMade},
	"OneEditDowngradesForEver":   {mutant.Patch{File: "internal/plan/versionholds.go", Rule: "if !p.waiting && !rolling &&", Instead: "if false &&"}, judge.NoUnaskedDowngrade},
	"ASuccessorCarriesAHold":     {mutant.Patch{File: "internal/gate/checks.go", Rule: "slices.Concat(step.Fields, step.Brings)", Instead: "step.Fields"}, judge.NoUnaskedDowngrade},
	"ATakeBackIsUndone":          {mutant.Patch{File: "internal/plan/versionholds.go", Rule: "if !older(live, reached) || !p.in", Instead: "if true || !p.in"}, judge.NoRepeatedUpgrade},
	"AStartingSizeIsEnforced":    {mutant.Patch{File: "internal/plan/sizeholds.go", Rule: "case shrinks && p.in.Policy.Update:", Instead: "case false:"}, judge.NoShrinkToStart},
	"AnEditedCountIsHeld":        {mutant.Patch{File: "internal/plan/sizeholds.go", Rule: "if !p.in.autoscalingRemoved() {", Instead: "if true {"}, judge.AskedShrinkIsMade},
	"ATokenWorksForEver":         {mutant.Patch{File: "internal/plan/holds.go", Rule: " && !p.isSpent(token) {", Instead: " {"}, judge.TokenWorksOnce},
	"ATokenNeverWorks":           {mutant.Patch{File: "internal/plan/holds.go", Rule: "strings.HasPrefix(token, base)", Instead: "false && strings.HasPrefix(token, base)"}, judge.AcceptedChangesAreMade},

	"ASilentCanaryIsDone":         {mutant.Patch{File: "internal/rollout/stages.go", Rule: "case proof.state == v1alpha1.StageUnproven:", Instead: "case false:"}, judge.StagesHold},
	"NothingSoaks":                {mutant.Patch{File: "internal/rollout/proofs.go", Rule: "return soak == 0 ||", Instead: "return true ||"}, judge.StagesHold},
	"OneCanaryIsEnough":           {mutant.Patch{File: "internal/rollout/targets.go", Rule: "\ts.participants = append(s.participants, p)\n", Instead: "if s.done > 0 { return }\ns.participants = append(s.participants, p)\n"}, judge.StagesHold},
	"AFailureHaltsNothing":        {mutant.Patch{File: "internal/rollout/halts.go", Rule: "if !target.isHalted() ||", Instead: "if true ||"}, judge.FailuresHalt},
	"ASlotIsFreedOnACachedCopy":   {mutant.Patch{File: "internal/rollout/round.go", Rule: "suspects[slot.UID] = slot.Holder", Instead: "continue"}, judge.BudgetsHold},
	"AWriteGoesWithoutItsSlot":    {mutant.Patch{File: "internal/engine/send.go", Rule: "step.Slot == nil || p.TakeSlot(", Instead: "true || p.TakeSlot("}, judge.BudgetsHold},
	"AWaitingSuccessorKeepsASlot": {mutant.Patch{File: "internal/plan/slots.go", Rule: "needsPerson || p.slots.replacementYields", Instead: "needsPerson"}, judge.RolloutsFinish},

	"ARevertLiftsAHalt":           {mutant.Patch{File: "internal/rollout/halts.go", Rule: "HaltStands && len(halt.Failures) == 0:", Instead: "HaltStands && len(current) == 0:"}, judge.HaltsOutlastReports},
	"ARestoreLiftsAHalt":          {mutant.Patch{File: "internal/rollout/metadata.go", Rule: "halts = copied.Halts", Instead: "_ = copied"}, judge.HaltsOutlastReports},
	"ADeletedPolicyGoesAtOnce":    {mutant.Patch{File: "internal/rollout/metadata.go", Rule: "case isBusy && !p.hasFinalizer()", Instead: "case false && !p.hasFinalizer()"}, judge.DeletedPolicyGoverns},
	"UnwatchedTimeSoaks":          {mutant.Patch{File: "internal/rollout/sightings.go", Rule: "sighting.WellSince = read.At", Instead: "sighting.WellSince = time.Unix(0, 0)"}, judge.SoaksAreWatched},
	"ARestartForgetsABreak":       {mutant.Patch{File: "internal/rollout/proofs.go", Rule: "later(stored.since, parseTime(p.report.HealthySince))", Instead: "stored.since"}, judge.SoaksAreWatched},
	"AnApprovalWaivesTheSoak":     {mutant.Patch{File: "internal/rollout/stages.go", Rule: "if slices.Contains(approval.skipped, earlier.name) {", Instead: "if approval.given {"}, judge.ApprovalIsConsent},
	"FollowersAreNotAwaited":      {mutant.Patch{File: "internal/rollout/targets.go", Rule: "target.addFollowers(m)", Instead: "continue"}, judge.FollowersGoFirst},
	"ANewVersionIsARetry":         {mutant.Patch{File: "internal/plan/roll.go", Rule: "followsAnother := r.follows &&", Instead: "followsAnother := false &&"}, judge.StagesHold},
	"AnUnknownSizeIsDone":         {mutant.Patch{File: "internal/plan/rollout.go", Rule: "if runsIt && p.sizeIsUnknown {", Instead: "if false {"}, judge.StagesHold},
	"AClusterIgnoresPoolPolicies": {mutant.Patch{File: "internal/rollout/membership.go", Rule: "return request, request.Nodes > 0", Instead: "return request, false"}, judge.ClustersObeyPools},
	"AnEmulationIsDone":           {mutant.Patch{File: "internal/plan/rollout.go", Rule: "if runsIt && newestFor(controlPlane) != controlPlane.Version {", Instead: "if false {"}, judge.EmulationProvesNothing},
	"ARollbackTakesNoNodes":       {mutant.Patch{File: "internal/plan/rollsteer.go", Rule: "c.Nodes = r.nodesOutInRollback()", Instead: "c.Nodes = 0"}, judge.RollbacksCount},
	"AGrowthHasNoWayBack":         {mutant.Patch{File: "internal/status/rollout.go", Rule: "case slices.Contains(was.Previous, t.ID):", Instead: `case slices.Contains(was.Previous, t.ID) && t.Path != "nodeCount":`}, judge.ReturnsSkipStages},

	"ARegressionCancelsNothing": {mutant.Patch{File: "internal/plan/regression.go", Rule: "return r.hasRollRegressed() && !r.record.Phase.IsRollback()", Instead: "return false && !r.record.Phase.IsRollback()"}, judge.HarmIsStopped},
	"ARegressionIsNotUndone":    {mutant.Patch{File: "internal/roll/table.go", Rule: "{from(Regressed), on(UndoDue), RollingBack},", Instead: ""}, judge.HarmIsUndone},
	"HaltRollsBack":             {mutant.Patch{File: "internal/plan/regression.go", Rule: "r.Input.Disruption.RollsBackOnRegression() &&", Instead: "true &&"}, judge.RollbackHasACause},
	"OldNodesExcuseNothing":     {mutant.Patch{File: "internal/health/compare.go", Rule: "if ailingElsewhere == 0 && !ailedBefore {", Instead: "if !ailedBefore {"}, judge.HarmlessRollGoesOn},
	"TheLastNodeEndsTheWatch":   {mutant.Patch{File: "internal/plan/watch.go", Rule: "!vitals.At.Before(graceEnds) &&", Instead: "true &&"}, judge.LateHarmIsReported},
	"TheNextRollStartsAtOnce":   {mutant.Patch{File: "internal/plan/watch.go", Rule: "\tr.awaitGrace()\n", Instead: ""}, judge.NextRollWaits},
	"AGraceIsProof":             {mutant.Patch{File: "internal/plan/watch.go", Rule: "case watch.Phase != journal.WatchSoaking:", Instead: "case false:"}, judge.HarmStaysInItsStage},
	"ASoakIsNotWatched":         {mutant.Patch{File: "internal/plan/watch.go", Rule: "return decision == nil || !slices", Instead: "return true || !slices"}, judge.SoaksWatchWorkloads},
}

// searchFor returns the name of the test whose scripts lead to a rule.
func searchFor(rule judge.Rule) string {
	switch {
	case slices.Contains(judge.WorkloadRules, rule):
		return "TestExploreWorkloads"
	case slices.Contains(judge.FleetWorkloadRules, rule):
		return "TestExploreFleetWorkloads"
	case slices.Contains(judge.FleetRules, rule):
		return "TestExploreFleet"
	}
	return "TestExplore"
}

func TestMutantsAreCaught(t *testing.T) {
	for name, m := range mutants {
		t.Run(name, func(t *testing.T) {
			// This much always runs, so that a rule cannot move unnoticed.
			breaks := string(m.breaks)
			explore := m.Command(t, "test", "-vet=off", "-count=1", "-timeout=30m", "./test/explore", "-run=^"+searchFor(m.breaks)+"$", "-law="+breaks,
				"-runs=100000", "-fleets=3000", "-runs-with-pods=1000", "-fleets-with-pods=300")
			if !*withMutants {
				t.Skip("the patch applies; `make explore-mutants` explores it")
			}
			out, _ := explore.CombinedOutput() // It is meant to fail.
			caught := regexp.MustCompile(`broke law ` + regexp.QuoteMeta(breaks) + `.*, in \d+ steps\n.*\n.*`).Find(out)
			if caught == nil {
				t.Fatalf("no run broke law %q:\n%s", breaks, out)
			}
			t.Logf("%s", caught)
		})
	}
}
