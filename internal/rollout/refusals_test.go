package rollout_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
)

// A refusalCase says what the member named "prod" is told when it requests a slot for the change ID "x".
type refusalCase struct {
	spec    spec
	members members
	// want is nil for a grant. Its message need only be a part of the real message.
	want *gate.Refusal
}

func runRefusalCases(t *testing.T, cases map[string]refusalCase) {
	t.Helper()
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			d := decide(tc.spec, status{}, tc.members)
			got := d.RolloutDecisions["prod"]
			if tc.want == nil {
				if got.Grant == nil || len(got.Refusals) > 0 {
					t.Errorf("got %+v, want a grant and no refusal", got)
				}
				return
			}
			if got.Grant != nil || len(got.Refusals) != 1 {
				t.Fatalf("got %+v, want no grant and the refusal %+v", got, tc.want)
			}

			want := *tc.want
			want.Changes = []string{"x"}
			if strings.Contains(got.Refusals[0].Message, want.Message) {
				want.Message = got.Refusals[0].Message
			}
			if diff := cmp.Diff(want, got.Refusals[0]); diff != "" {
				t.Errorf("the refusal differs (-want +got):\n%s", diff)
			}
			if !want.Until.IsZero() && (d.Next.IsZero() || d.Next.After(want.Until)) {
				t.Errorf("got the next round at %s, want one by %s", d.Next, want.Until)
			}
		})
	}
}

var (
	prod = pool("prod", requestsX)
	// soakedX has run the change ID "x" for longer than the canary's stage soak.
	soakedX      = hasRun("x", 2*time.Hour)
	soakedCanary = pool("canary", soakedX)
	// soakingCanary has 20 minutes of its stage soak left.
	soakingCanary = pool("canary", hasRun("x", 40*time.Minute))

	stillSoaking = &gate.Refusal{Message: "soaks in stage canary", Until: now.Add(20 * time.Minute), Yields: true}
	notWatched   = &gate.Refusal{Message: "soak counts only while"}
	halted       = &gate.Refusal{Message: "change x is halted", Stalled: true}
)

func needsApproval(message string) *gate.Refusal {
	return &gate.Refusal{Message: message, Stalled: true, Approval: true}
}

func stalled(message string) *gate.Refusal { return &gate.Refusal{Message: message, Stalled: true} }

func TestAStageNeedsProofFromEarlierStages(t *testing.T) {
	noCanaryHasX := needsApproval("no member of stage canary has the value")
	canaryUnfinished := &gate.Refusal{Message: "waits for stage canary to finish", Yields: true}
	runRefusalCases(t, map[string]refusalCase{
		"ASoakedCanaryIsProof": {
			spec:    canaryThenProd(),
			members: members{soakedCanary, prod},
		},
		"AnEmptyStageIsNoProof": {
			spec:    canaryThenProd(),
			members: members{prod},
			want:    noCanaryHasX,
		},
		"ACanaryWithAnotherValueIsNoProof": {
			spec:    canaryThenProd(),
			members: members{pool("canary", hasRun("old", 2*time.Hour)), prod},
			want:    noCanaryHasX,
		},
		"ACanaryThatIsBeingDeletedIsNoProof": {
			spec:    canaryThenProd(),
			members: members{pool("canary", soakedX, deleting), prod},
			want:    noCanaryHasX,
		},
		"ACanaryInAnUnlistedNamespaceIsNoProof": {
			spec:    canaryThenProd(),
			members: members{pool("canary", soakedX, inNamespace("other")), prod},
			want:    noCanaryHasX,
		},
		"ACanaryInAListedNamespaceIsProof": {
			spec:    canaryThenProd(func(s *spec) { s.Namespaces = []string{"ours"} }),
			members: members{pool("canary", soakedX, inNamespace("ours")), prod},
		},
		"ACanaryWithoutNodesIsNoProof": {
			spec:    canaryThenProd(),
			members: members{pool("canary", soakedX, withoutNodes), prod},
			want:    needsApproval("approve p prod x --skip canary"),
		},
		"APausedCanaryIsNoProof": {
			spec:    canaryThenProd(),
			members: members{pool("canary", soakedX, paused), prod},
			want:    notWatched,
		},
		"ProdWaitsForAPendingCanary": {
			spec:    canaryThenProd(),
			members: members{soakedCanary, pool("canary2", requestsX), prod},
			want:    canaryUnfinished,
		},
		"ProdWaitsForARollingCanary": {
			spec:    canaryThenProd(),
			members: members{soakedCanary, pool("canary2", rolling("x", 1)), prod},
			want:    canaryUnfinished,
		},
		"ProdWaitsForACanaryWithAnOutdatedReport": {
			spec:    canaryThenProd(),
			members: members{soakedCanary, pool("canary2", soakedX, outdatedReport), prod},
			want:    &gate.Refusal{Message: "waits for stage canary"},
		},
		"ProdDoesNotWaitForACanaryThatRollsAnotherValue": {
			spec:    canaryThenProd(),
			members: members{soakedCanary, pool("canary2", rolling("y", 1)), prod},
		},
		"ProdWaitsForACanaryThatMayHaveTheEditUnread": {
			spec:    canaryThenProd(),
			members: members{soakedCanary, pool("canary2", outdatedReport), prod},
			want:    &gate.Refusal{Message: "waits for stage canary to finish"},
		},
		"TheSoakBeginsWithTheLastCanary": {
			spec:    canaryThenProd(),
			members: members{soakingCanary, pool("canary2", soakedX), prod},
			want:    stillSoaking,
		},
		"ACanaryWithoutNodesBreaksNoSoak": {
			spec:    canaryThenProd(),
			members: members{soakedCanary, pool("canary2", soakedX, withoutNodes), prod},
		},
		"ACanaryOfUnknownSizeBreaksTheSoak": {
			spec:    canaryThenProd(),
			members: members{soakedCanary, pool("canary2", hasValue("x", shared.ValueUnknown)), prod},
			want:    notWatched,
		},
		"ACanaryThatMayNotUpdateKeepsNobodyWaiting": {
			spec:    canaryThenProd(),
			members: members{soakedCanary, pool("canary2", hasValue("x", shared.ValueNotApplied)), prod},
		},
		"ProdWaitsForTheStageSoak": {
			spec:    canaryThenProd(),
			members: members{soakingCanary, prod},
			want:    stillSoaking,
		},
		"ProdStartsTheMomentTheStageSoakEnds": {
			spec:    canaryThenProd(),
			members: members{pool("canary", hasRun("x", time.Hour)), prod},
		},
		"TheStageSoakOnlyCountsHealthyTime": {
			spec:    canaryThenProd(),
			members: members{pool("canary", soakedX, healthyFor(40*time.Minute)), prod},
			want:    stillSoaking,
		},
		"EveryEarlierStageMustProveTheValue": {
			spec: spec{Stages: []v1alpha1.Stage{
				{Name: "dev", Selector: selectEnv("dev")},
				{Name: "canary", Selector: selectEnv("canary"), Soak: "1h"},
				{Name: "prod"},
			}},
			members: members{soakedCanary, prod},
			want:    needsApproval("stage dev"),
		},
		"ReturningToTheLastValueSkipsTheStages": {
			spec:    canaryThenProd(prodAlwaysNeedsApproval),
			members: members{pool("prod", requestsX, returning)},
		},
	})
}

func TestAnApprovalIsConsentAndNoShortCut(t *testing.T) {
	runRefusalCases(t, map[string]refusalCase{
		"LetterCaseAndWhiteSpaceAreIgnored": {
			spec:    canaryThenProd(approved("Prod", " X\r\n")),
			members: members{prod},
		},
		"AnApprovalIsForOneValue": {
			spec:    canaryThenProd(approved("prod", "y")),
			members: members{prod},
			want:    needsApproval("no member of stage canary"),
		},
		"AnApprovalIsForOneStage": {
			spec:    canaryThenProd(approved("canary", "x")),
			members: members{prod},
			want:    needsApproval("no member of stage canary"),
		},
		"AnApprovalWaivesNoBudget": {
			spec:    canaryThenProd(approved("prod", "x"), withBudget(budget{Rolls: "0"})),
			members: members{prod},
			want:    stalled("spec.budgets[0] allows nothing"),
		},
		"AnApprovalWaivesNoPause": {
			spec:    canaryThenProd(approved("prod", "x"), policyPaused),
			members: members{prod},
			want:    stalled("it is paused"),
		},
		"AnApprovalWaivesNoHalt": {
			spec:    canaryThenProd(approved("prod", "x")),
			members: members{pool("canary", requestsX, failedInJournal), prod},
			want:    halted,
		},
		"ApprovalAlwaysAsksDespiteProof": {
			spec:    canaryThenProd(prodAlwaysNeedsApproval),
			members: members{soakedCanary, prod},
			want:    needsApproval("stage prod needs an approval"),
		},
		"ApprovalAlwaysAsksOnlyAfterTheStageSoak": {
			spec:    canaryThenProd(prodAlwaysNeedsApproval),
			members: members{soakingCanary, prod},
			want:    stillSoaking,
		},
		"AnApprovalWaivesNoSoak": {
			spec:    canaryThenProd(approved("prod", "x")),
			members: members{soakingCanary, prod},
			want:    stillSoaking,
		},
		"AnApprovalAheadOfTimeWaivesNoSoakUnderAlways": {
			spec:    canaryThenProd(prodAlwaysNeedsApproval, approved("prod", "x")),
			members: members{soakingCanary, prod},
			want:    stillSoaking,
		},
		"AnApprovalWaivesNoStageUnderAlways": {
			spec:    canaryThenProd(prodAlwaysNeedsApproval, approved("prod", "x")),
			members: members{pool("canary"), prod},
			want:    needsApproval("no member of stage canary"),
		},
		"AnApprovalWaivesNoStageThatIsUnread": {
			spec:    canaryThenProd(approved("prod", "x")),
			members: members{pool("canary", unreadable), prod},
			want:    &gate.Refusal{Message: "waits for stage canary"},
		},
		"ASkipWaivesAStageThatLacksTheValue": {
			spec:    canaryThenProd(prodAlwaysNeedsApproval, approved("prod", "x", "Canary")),
			members: members{pool("canary"), prod},
		},
		"ASkipWaivesAStageThatIsAtWork": {
			spec:    canaryThenProd(approved("prod", "x", "canary")),
			members: members{pool("canary", rolling("x", 1)), prod},
		},
		"ASkipWaivesNoHalt": {
			spec:    canaryThenProd(approved("prod", "x", "canary")),
			members: members{pool("canary", requestsX, failedInJournal), prod},
			want:    halted,
		},
		"NoApprovalIsAskedForWhileAnyEarlierStageIsAtWork": {
			spec: spec{Stages: []v1alpha1.Stage{
				{Name: "dev", Selector: selectEnv("dev")},
				{Name: "canary", Selector: selectEnv("canary"), Soak: "1h"},
				{Name: "prod"},
			}},
			members: members{pool("dev"), soakingCanary, prod},
			want:    stillSoaking,
		},
		"ApprovalAlwaysIsMetByAnApproval": {
			spec:    canaryThenProd(prodAlwaysNeedsApproval, approved("prod", "x")),
			members: members{soakedCanary, prod},
		},
	})
}

func TestAFailureHaltsItsTargetValue(t *testing.T) {
	runRefusalCases(t, map[string]refusalCase{
		"AFailureInTheSameStageHalts": {
			spec:    canaryThenProd(),
			members: members{soakedCanary, pool("prod2", hasValue("x", shared.ValueFailed), failedInJournal), prod},
			want:    halted,
		},
		"AFailureThatOnlyTheJournalShowsHalts": {
			members: members{pool("other", hasValue("x", shared.ValueRolling), failedInJournal), prod},
			want:    halted,
		},
		"AFailureHaltsNoOtherValue": {
			spec:    canaryThenProd(),
			members: members{soakedCanary, pool("prod2", hasValue("y", shared.ValueFailed), failedInJournal), prod},
		},
		"BreakingDuringTheStageSoakHalts": {
			spec:    canaryThenProd(),
			members: members{soakedCanary, pool("canary2", soakedX, brokenFor(90*time.Minute)), prod},
			want:    halted,
		},
		"BreakingLongAfterARollOutOnlyDelays": {
			spec:    canaryThenProd(),
			members: members{soakedCanary, pool("canary2", soakedX, brokenFor(30*time.Minute)), prod},
			want:    notWatched,
		},
		"AFailureAtAValueThatItsMemberHasLeftHalts": {
			members: members{pool("other", hasRun("old", 0), failedAt("x", 0, shared.CauseCancelled)), prod},
			want:    halted,
		},
		"TheFailureOfADeletedMemberHalts": {
			members: members{pool("other", requestsX, failedInJournal, deleting), prod},
			want:    halted,
		},
		"AFailureAtAnotherValueMakesNoRetry": {
			spec:    canaryThenProd(),
			members: members{pool("canary"), pool("prod", requestsX, failedAt("y", 0, shared.CauseFailed))},
			want:    needsApproval("no member of stage canary"),
		},
		"TheFailedMemberRetriesWithoutProof": {
			spec:    canaryThenProd(),
			members: members{pool("canary", requestsX), pool("prod", requestsX, failedInJournal)},
		},
		"ReturningToTheLastValueDoesNotSkipAHalt": {
			spec:    canaryThenProd(),
			members: members{pool("canary", requestsX, failedInJournal), pool("prod", requestsX, returning)},
			want:    halted,
		},
	})
}

func TestABudgetSaysWhyItRefuses(t *testing.T) {
	runRefusalCases(t, map[string]refusalCase{
		"NoSlotIsFree": {
			spec:    canaryThenProd(withBudget(budget{Rolls: "1"})),
			members: members{soakedCanary, pool("prod2", rolling("x", 1)), prod},
			want:    &gate.Refusal{Message: "no slot is free in spec.budgets[0]"},
		},
		"TheRequestExceedsTheWholeBudget": {
			spec:    fiveNodes,
			members: members{pool("prod", requests("x", 6))},
			want:    stalled("allows 5 nodes out at once"),
		},
		"TheRequestExceedsABudgetOfOneNode": {
			spec:    budgets(budget{Nodes: "1"}),
			members: members{pool("prod", requests("x", 2))},
			want:    stalled("allows 1 node out at once"),
		},
		"AScheduledFreezeNamesItsEnd": {
			spec:    budgets(budget{Rolls: "0", Schedule: "0 9 * * 1", Duration: "8h"}),
			members: members{prod},
			want:    &gate.Refusal{Message: "until 2027-01-04T17:00:00Z", Until: now.Add(5 * time.Hour), Yields: true},
		},
	})
}

func TestAnInvalidPolicyRefusesItsMembers(t *testing.T) {
	runRefusalCases(t, map[string]refusalCase{
		"UnknownTimeZone": {
			spec:    budgets(budget{Rolls: "9", Schedule: "0 9 * * 1", Duration: "1h", TimeZone: "Mars/Olympus"}),
			members: members{prod},
			want:    stalled("cannot be applied: spec.budgets[0]"),
		},
		"AllNamespacesWithStages": {
			spec:    canaryThenProd(func(s *spec) { s.Namespaces = []string{"*"} }),
			members: members{soakedCanary, prod},
			want:    stalled("spec.namespaces"),
		},
		"InvalidStageSoak": {
			spec:    canaryThenProd(func(s *spec) { s.Stages[0].Soak = "soon" }),
			members: members{soakedCanary, prod},
			want:    stalled("spec.stages[0].soak"),
		},
		"AnInvalidSelectorSelectsEveryObject": {
			spec:    spec{Selector: metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "a", Operator: "Near"}}}},
			members: members{prod},
			want:    stalled("spec.selector"),
		},
	})
}

func TestNoMessageAdvisesApprovingWhatMayNotHaveArrived(t *testing.T) {
	for name, s := range map[string]spec{"IfUnproven": canaryThenProd(), "Always": canaryThenProd(prodAlwaysNeedsApproval)} {
		d := decide(s, status{}, members{pool("canary"), prod})
		for _, message := range []string{d.RolloutDecisions["prod"].Refusals[0].Message, d.Statuses["p"].Changes[0].Message} {
			if strings.Contains(message, "approv") {
				t.Errorf("%s: got %q", name, message)
			}
		}
	}
}
