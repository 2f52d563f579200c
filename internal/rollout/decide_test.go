package rollout_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/rollout"
)

func permitted(d rollout.Decision) string {
	names := slices.Sorted(maps.Keys(d.RolloutDecisions))
	return strings.Join(slices.DeleteFunc(names, func(name string) bool { return d.RolloutDecisions[name].Grant == nil }), " ")
}

func TestBudgets(t *testing.T) {
	x, one := asks("x", 1), budgets(budget{Rolls: "1"})
	three := members{pool("a", x), pool("b", x), pool("c", x)}
	cases := map[string]struct {
		spec    spec
		stored  v1alpha1.RolloutPolicyStatus
		members members
		want    string
	}{
		"NoBudget":                      {spec{}, none, three, "a b c"},
		"Rolls":                         {budgets(budget{Rolls: "2"}), none, three, "a b"},
		"TheStrictestWins":              {budgets(budget{Rolls: "3"}, budget{Rolls: "2", Nodes: "1"}), none, three, "a"},
		"APercentageRoundsUp":           {budgets(budget{Rolls: "34%"}), none, three, "a b"},
		"APercentageCountsTheIdle":      {budgets(budget{Rolls: "50%"}), none, append(members{pool("d"), pool("e")}, three...), "a b c"},
		"APercentageOfNodes":            {budgets(budget{Nodes: "20%"}), none, members{pool("a", asks("x", 3)), pool("b", asks("x", 3)), pool("c", x)}, "a b"},
		"AClusterAndItsPoolsCountOnce":  {budgets(budget{Nodes: "10%"}), none, members{pool("a", x), pool("b", x), pool("c", x), pool("d", cluster)}, "a b c"},
		"ZeroHoldsAControlPlane":        {budgets(budget{Nodes: "0"}), none, members{pool("a", cluster, asks("x", 0))}, ""},
		"PerCluster":                    {budgets(budget{Rolls: "1", Per: "cluster"}), none, members{pool("a", x), pool("b", x), pool("c", x, in("west"))}, "a c"},
		"APercentageOfOneCluster":       {budgets(budget{Rolls: "50%", Per: "Cluster"}), none, members{pool("a", x), pool("b", x), pool("c", in("west")), pool("d", in("north"))}, "a"},
		"AnotherReason":                 {budgets(budget{Rolls: "0", Reasons: []string{"Version"}}), none, three, "a b c"},
		"ItsReason":                     {budgets(budget{Rolls: "1", Reasons: []string{"machinetype"}}), none, three, "a"},
		"InsideTheSchedule":             {budgets(budget{Rolls: "1", Schedule: "0 9 * * 1", Duration: "8h"}), none, three, "a"},
		"OutsideTheSchedule":            {budgets(budget{Rolls: "1", Schedule: "0 9 * * 1", Duration: "8h", TimeZone: "Asia/Tokyo"}), none, three, "a b c"},
		"TheLongestWaitFirst":           {one, none, members{pool("a", x), pool("b", x, waited(time.Second))}, "b"},
		"AGrantStays":                   {one, holding("a", v1alpha1.Granted, demand("x", 1)), members{pool("a", x), pool("b", x, waited(time.Hour))}, "a"},
		"AGrantNobodyWantsGoes":         {one, holding("a", v1alpha1.Granted, demand("x", 1)), members{pool("a"), pool("b", x)}, "b"},
		"SmallOnesDoNotStarveALarge":    {budgets(budget{Nodes: "5"}), none, members{pool("a", rolls("x", 2)), pool("b", asks("x", 5), waited(time.Hour)), pool("c", x)}, ""},
		"AReservationStaysInItsCluster": {budgets(budget{Nodes: "5", Per: "Cluster"}), none, members{pool("a", rolls("x", 2)), pool("b", asks("x", 5)), pool("c", x, in("west"))}, "c"},
		"OneThatNeverFitsHoldsNothing":  {budgets(budget{Rolls: "1", Nodes: "5"}), none, members{pool("a", asks("x", 6), waited(time.Hour)), pool("b", x)}, "b"},
		"NorOneOfUnknownSize":           {budgets(budget{Nodes: "100%"}), none, members{pool("a", asks("x", gate.UnknownNodes)), pool("b", x)}, "b"},
		"NorOneThatCannotStart":         {one, none, members{pool("a", x, paused), pool("b", x, edited), pool("c", x, deleting), pool("d", x)}, "d"},
		"NorAnOutsider":                 {one, none, members{pool("a", x, from("other")), pool("b", rolls("x", 1), from("other")), pool("c", x)}, "c"},
		"AJournalHoldsASlot":            {one, none, members{pool("a", x), pool("b", rolls("x", 1))}, ""},
		"AFormerMemberKeepsItsSlot":     {one, holding("b", v1alpha1.Running, demand("x", 1)), members{pool("a", x), pool("b", rolls("x", 1), from("other"))}, ""},
		"AnOldJournalShrinksNoSlot":     {budgets(budget{Nodes: "5"}), holding("b", v1alpha1.Running, demand("y", 5)), members{pool("a", x), pool("b", rolls("x", 1))}, ""},
		"AReplacementKeepsItsSlot":      {one, none, members{pool("a", x), pool("b", has("x", shared.ValueRolling), replacing)}, ""},
		"AndGoesFirst":                  {one, none, members{pool("a", x, waited(time.Hour)), pool("b", x, replacing)}, "b"},
		"ALoweredBudgetLetsOneFinish":   {one, none, members{pool("a", x, replacing), pool("b", x, replacing)}, "a"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if d := decide(tc.spec, tc.stored, tc.members); permitted(d) != tc.want {
				t.Errorf("got permits for %q with slots %q, want %q", permitted(d), slots(d.Statuses["p"]), tc.want)
			}
		})
	}
}

func TestWhatProdIsTold(t *testing.T) {
	x, proof := asks("x", 1), ran("x", 2*time.Hour)
	alone, proven := members{pool("prod", x)}, members{pool("canary", proof), pool("prod", x)}
	with := func(others ...*rollout.Member) members { return append(others, alone...) }
	limited := func(b budget) func(*spec) { return func(s *spec) { s.Budgets = []budget{b} } }
	type refusal = gate.Refusal
	approval := func(words string) *refusal { return &refusal{Message: words, Stalled: true, Approval: true} }
	var (
		halted     = &refusal{Message: "change x is halted", Stalled: true}
		unfinished = &refusal{Message: "waits for stage canary to finish", Yields: true}
		soaking    = &refusal{Message: "soaks in stage canary", Until: now.Add(20 * time.Minute), Yields: true}
	)
	cases := map[string]struct {
		spec    spec
		members members
		// want is nil for a permit. Its message is a part of the real one.
		want *refusal
	}{
		"Proven":                     {staged(), proven, nil},
		"AnEmptyStage":               {staged(), alone, approval("kubectl gke-pools approve p prod x")},
		"ASilentCanary":              {staged(), with(pool("canary", ran("old", 2*time.Hour))), approval("no member of stage canary has the value")},
		"ACanaryThatIsGoing":         {staged(), with(pool("canary", proof, deleting)), approval("no member of stage canary has the value")},
		"ACanaryOfAnotherTenant":     {staged(), with(pool("canary", proof, from("other"))), approval("no member of stage canary has the value")},
		"ACanaryOfAListedTenant":     {staged(func(s *spec) { s.Namespaces = []string{"ours"} }), with(pool("canary", proof, from("ours"))), nil},
		"ACanaryWithoutNodes":        {staged(), with(pool("canary", proof, empty)), approval("is healthy, has nodes")},
		"APausedCanary":              {staged(), with(pool("canary", proof, paused)), approval("is not paused")},
		"OneCanaryIsPending":         {staged(), with(pool("canary1", proof), pool("canary2", x)), unfinished},
		"OneCanaryIsRolling":         {staged(), with(pool("canary1", proof), pool("canary2", rolls("x", 1))), unfinished},
		"OneCanaryHasAnUnreadEdit":   {staged(), with(pool("canary1", proof), pool("canary2", edited)), &refusal{Message: unfinished.Message}},
		"OneCanaryHasAnotherValue":   {staged(), with(pool("canary1", proof), pool("canary2", rolls("y", 1))), nil},
		"Soaking":                    {staged(), with(pool("canary", ran("x", 40*time.Minute))), soaking},
		"TheSoakIsJustOver":          {staged(), with(pool("canary", ran("x", time.Hour))), nil},
		"TheSoakStartsWithHealth":    {staged(), with(pool("canary", proof, healthyFor(40*time.Minute))), soaking},
		"EveryEarlierStageMustProve": {spec{Stages: []v1alpha1.Stage{{Name: "dev", Selector: env("dev")}, staged().Stages[0], {Name: "prod"}}}, proven, approval("stage dev")},

		"Approved":                    {staged(approved("Prod", " X\r\n")), alone, nil},
		"ApprovedForAnotherChange":    {staged(approved("prod", "y")), alone, approval("approve p prod x")},
		"ApprovedForAnotherStage":     {staged(approved("canary", "x")), alone, approval("approve p prod x")},
		"AnApprovalWaivesNoBudget":    {staged(approved("prod", "x"), limited(budget{Rolls: "0"})), alone, &refusal{Message: "spec.budgets[0] allows nothing", Stalled: true}},
		"AnApprovalWaivesNoPause":     {staged(approved("prod", "x"), pause), alone, &refusal{Message: "it is paused", Stalled: true}},
		"AnApprovalWaivesNoHalt":      {staged(approved("prod", "x")), with(pool("canary", x, failed)), halted},
		"Always":                      {staged(always), proven, approval("stage prod needs an approval")},
		"AlwaysAsksOnlyAfterTheSoak":  {staged(always), with(pool("canary", ran("x", 40*time.Minute))), soaking},
		"AlwaysAndApproved":           {staged(always, approved("prod", "x")), proven, nil},
		"AFailureHaltsEverywhere":     {staged(), with(pool("canary", proof), pool("prod2", has("x", shared.ValueFailed))), halted},
		"TheJournalTellsOfItFirst":    {spec{}, with(pool("other", has("x", shared.ValueRolling), failed)), halted},
		"AFailureHaltsNoOtherChange":  {staged(), with(pool("canary", proof), pool("prod2", has("y", shared.ValueFailed))), nil},
		"BrokenWhileSoaking":          {staged(), with(pool("canary1", proof), pool("canary2", proof, brokenFor(90*time.Minute))), halted},
		"BrokenAfterTheSoak":          {staged(), with(pool("canary1", proof), pool("canary2", proof, brokenFor(30*time.Minute))), nil},
		"ARetryWaitsForNoHaltedStage": {staged(), members{pool("canary", x), pool("prod", x, failed)}, nil},
		"ReturningSkipsTheStages":     {staged(always), members{pool("prod", x, returning)}, nil},
		"ButNoHalt":                   {staged(), members{pool("canary", x, failed), pool("prod", x, returning)}, halted},

		"NoSlotIsFree": {staged(limited(budget{Rolls: "1"})), append(members{pool("prod2", rolls("x", 1))}, proven...), &refusal{Message: "no slot is free in spec.budgets[0]"}},
		"TooLarge":     {budgets(budget{Nodes: "5"}), members{pool("prod", asks("x", 6))}, &refusal{Message: "allows 5 nodes out at once", Stalled: true}},
		"AFreeze": {
			budgets(budget{Rolls: "0", Schedule: "0 9 * * 1", Duration: "8h"}), alone, &refusal{Message: "until 2027-01-04T17:00:00Z", Until: now.Add(5 * time.Hour), Yields: true},
		},
		"ABadTimeZone": {
			budgets(budget{Rolls: "9", Schedule: "0 9 * * 1", Duration: "1h", TimeZone: "Mars/Olympus"}), alone, &refusal{Message: "cannot be applied: spec.budgets[0]", Stalled: true},
		},
		"ABadSoak": {staged(func(s *spec) { s.Stages[0].Soak = "soon" }), proven, &refusal{Message: "spec.stages[0].soak", Stalled: true}},
		"ABadSelectorHoldsAll": {
			spec{Selector: metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "a", Operator: "Near"}}}}, alone, &refusal{Message: "spec.selector", Stalled: true},
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			d := decide(tc.spec, none, tc.members)
			got := d.RolloutDecisions["prod"]
			if (got.Grant == nil) != (tc.want != nil) || (len(got.Refusals) == 1) != (tc.want != nil) {
				t.Fatalf("got %+v, want the refusal %+v", got, tc.want)
			}
			if tc.want == nil {
				return
			}
			want := *tc.want
			if want.Changes = []string{"x"}; strings.Contains(got.Refusals[0].Message, want.Message) {
				want.Message = got.Refusals[0].Message
			}
			if diff := cmp.Diff(want, got.Refusals[0]); diff != "" {
				t.Errorf("the refusal differs (-want +got):\n%s", diff)
			}
			if !want.Until.IsZero() && !d.Next.Equal(want.Until) {
				t.Errorf("got the next round at %s, want %s", d.Next, want.Until)
			}
		})
	}
}

func TestRequestsShareASlot(t *testing.T) {
	got := decide(staged(approved("prod", "x"), approved("prod", "z")), none, members{pool("prod", asks("x", 1), asks("y", 9), asks("z", 2))}).RolloutDecisions["prod"]
	if diff := cmp.Diff(new(demand("x", 1).And(demand("z", 2))), got.Grant); diff != "" || len(got.Refusals) != 1 {
		t.Errorf("got refusals %v, want one for y; the permit (-want +got):\n%s", got.Refusals, diff)
	}
}

func TestEveryPolicyMustGrant(t *testing.T) {
	web := budgets(budget{Rolls: "1"})
	web.Selector = *env("web")
	x := asks("x", 1)
	d := rollout.Decide(
		[]*rollout.Policy{rollout.Compile(policy("all", budgets(budget{Rolls: "2"}), none)), rollout.Compile(policy("web", web, none))},
		members{pool("web1", x), pool("web2", x), pool("worker1", x), pool("worker2", x), pool("tenant", x, from("other"))}, now)
	got := []string{permitted(d), slots(d.Statuses["all"]), slots(d.Statuses["web"]), strings.Join(d.RolloutDecisions["web2"].Policies, " ")}
	if diff := cmp.Diff([]string{"web1 worker1", "web1:Granted worker1:Granted", "web1:Granted", "all web"}, got); diff != "" || d.RolloutDecisions["tenant"] != nil {
		t.Errorf("got %v for the tenant, want nil; the rest (-want +got):\n%s", d.RolloutDecisions["tenant"], diff)
	}
}
