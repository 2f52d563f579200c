package rollout_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/rollout"
)

// A grantCase says which members a single policy grants a slot.
type grantCase struct {
	spec    spec
	stored  status
	members members
	// want lists the members that get a grant.
	want string
}

func runGrantCases(t *testing.T, cases map[string]grantCase) {
	t.Helper()
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			d := decide(tc.spec, tc.stored, tc.members)
			if got := grantees(d); got != tc.want {
				t.Errorf("got grants for %q with slots %q, want grants for %q", got, slots(d.Statuses["p"]), tc.want)
			}
		})
	}
}

var (
	oneRoll   = budgets(budget{Rolls: "1"})
	fiveNodes = budgets(budget{Nodes: "5"})
	// requestsX requests a slot for the change ID "x" and one node.
	requestsX = requests("x", 1)
)

func TestBudgetsLimitGrants(t *testing.T) {
	three := members{pool("a", requestsX), pool("b", requestsX), pool("c", requestsX)}
	runGrantCases(t, map[string]grantCase{
		"NoBudgetGrantsAll":      {members: three, want: "a b c"},
		"RollsLimitsMembers":     {spec: budgets(budget{Rolls: "2"}), members: three, want: "a b"},
		"TheStrictestBudgetWins": {spec: budgets(budget{Rolls: "3"}, budget{Rolls: "2", Nodes: "1"}), members: three, want: "a"},
		"APercentageRoundsUp":    {spec: budgets(budget{Rolls: "34%"}), members: three, want: "a b"},
		"APercentageCountsIdleMembers": {
			spec:    budgets(budget{Rolls: "50%"}),
			members: append(members{pool("d"), pool("e")}, three...),
			want:    "a b c",
		},
		"APercentageOfNodesCountsEveryMembersNodes": {
			spec:    budgets(budget{Nodes: "20%"}),
			members: members{pool("a", requests("x", 3)), pool("b", requests("x", 3)), pool("c", requestsX)},
			want:    "a b",
		},
		"AClusterAndItsPoolsCountOnce": {
			spec:    budgets(budget{Nodes: "10%"}),
			members: append(members{pool("d", ofKindCluster)}, three...),
			want:    "a b c",
		},
		"ZeroNodesRefusesAControlPlaneUpgrade": {
			spec:    budgets(budget{Nodes: "0"}),
			members: members{pool("a", ofKindCluster, requests("x", 0))},
			want:    "",
		},
		"EachClusterHasItsOwnPerClusterBudget": {
			spec:    budgets(budget{Rolls: "1", Per: "cluster"}),
			members: members{pool("a", requestsX), pool("b", requestsX), pool("c", requestsX, inCluster("west"))},
			want:    "a c",
		},
		"APerClusterPercentageIsOfThatCluster": {
			spec:    budgets(budget{Rolls: "50%", Per: "Cluster"}),
			members: members{pool("a", requestsX), pool("b", requestsX), pool("c", inCluster("west")), pool("d", inCluster("north"))},
			want:    "a",
		},
		"ABudgetIgnoresOtherReasons": {
			spec:    budgets(budget{Rolls: "0", Reasons: []string{"Version"}}),
			members: three,
			want:    "a b c",
		},
		"ABudgetAppliesToItsReason": {
			spec:    budgets(budget{Rolls: "1", Reasons: []string{"machinetype"}}),
			members: three,
			want:    "a",
		},
		"ABudgetAppliesInsideItsSchedule": {
			spec:    budgets(budget{Rolls: "1", Schedule: "0 9 * * 1", Duration: "8h"}),
			members: three,
			want:    "a",
		},
		"ABudgetIsIgnoredOutsideItsSchedule": {
			spec:    budgets(budget{Rolls: "1", Schedule: "0 9 * * 1", Duration: "8h", TimeZone: "Asia/Tokyo"}),
			members: three,
			want:    "a b c",
		},
	})
}

func TestTheQueueDecidesWhoGoesNext(t *testing.T) {
	grantedToA := storedSlot("a", v1alpha1.Granted, slotRequest("x", 1))
	runGrantCases(t, map[string]grantCase{
		"TheLongestWaitGoesFirst": {
			spec:    oneRoll,
			members: members{pool("a", requestsX), pool("b", requestsX, waitingFor(time.Second))},
			want:    "b",
		},
		"AStoredGrantGoesBeforeALongerWait": {
			spec:    oneRoll,
			stored:  grantedToA,
			members: members{pool("a", requestsX), pool("b", requestsX, waitingFor(time.Hour))},
			want:    "a",
		},
		"AGrantThatIsNoLongerRequestedMovesOn": {
			spec:    oneRoll,
			stored:  grantedToA,
			members: members{pool("a"), pool("b", requestsX)},
			want:    "b",
		},
		"AReplacementThatHasBegunGoesFirst": {
			spec:    oneRoll,
			members: members{pool("a", requestsX, waitingFor(time.Hour)), pool("b", requestsX, replacing)},
			want:    "b",
		},
		"SmallRequestsDoNotStarveALargeRequest": {
			spec:    fiveNodes,
			members: members{pool("a", rolling("x", 2)), pool("b", requests("x", 5), waitingFor(time.Hour)), pool("c", requestsX)},
			want:    "",
		},
		"AReservationOnlyAffectsItsOwnCluster": {
			spec:    budgets(budget{Nodes: "5", Per: "Cluster"}),
			members: members{pool("a", rolling("x", 2)), pool("b", requests("x", 5)), pool("c", requestsX, inCluster("west"))},
			want:    "c",
		},
		"ARequestThatCanNeverFitBlocksNobody": {
			spec:    budgets(budget{Rolls: "1", Nodes: "5"}),
			members: members{pool("a", requests("x", 6), waitingFor(time.Hour)), pool("b", requestsX)},
			want:    "b",
		},
		"ARequestOfUnknownSizeBlocksNobody": {
			spec:    budgets(budget{Nodes: "100%"}),
			members: members{pool("a", requests("x", gate.UnknownNodes)), pool("b", requestsX)},
			want:    "b",
		},
		"AMemberThatCannotStartBlocksNobody": {
			spec:    oneRoll,
			members: members{pool("a", requestsX, paused), pool("b", requestsX, outdatedReport), pool("c", requestsX, deleting), pool("d", requestsX)},
			want:    "d",
		},
		"AnObjectInAnUnlistedNamespaceBlocksNobody": {
			spec:    oneRoll,
			members: members{pool("a", requestsX, inNamespace("other")), pool("b", rolling("x", 1), inNamespace("other")), pool("c", requestsX)},
			want:    "c",
		},
	})
}

func TestWorkUnderWayKeepsItsSlot(t *testing.T) {
	runGrantCases(t, map[string]grantCase{
		"AWriteInAJournalTakesASlot": {
			spec:    oneRoll,
			members: members{pool("a", requestsX), pool("b", rolling("x", 1))},
			want:    "",
		},
		"AFormerMemberKeepsItsSlot": {
			spec:    oneRoll,
			stored:  storedSlot("b", v1alpha1.Running, slotRequest("x", 1)),
			members: members{pool("a", requestsX), pool("b", rolling("x", 1), inNamespace("other"))},
			want:    "",
		},
		"AStaleJournalDoesNotShrinkASlot": {
			spec:    fiveNodes,
			stored:  storedSlot("b", v1alpha1.Running, slotRequest("y", 5)),
			members: members{pool("a", requestsX), pool("b", rolling("x", 1))},
			want:    "",
		},
		"AReplacementKeepsItsSlotBetweenSteps": {
			spec:    oneRoll,
			members: members{pool("a", requestsX), pool("b", hasValue("x", shared.ValueRolling), replacing)},
			want:    "",
		},
		"ReplacementsFinishInTurnUnderALoweredBudget": {
			spec:    oneRoll,
			members: members{pool("a", requestsX, replacing), pool("b", requestsX, replacing)},
			want:    "a",
		},
	})
}

func TestAMembersRequestsShareASlot(t *testing.T) {
	xAndZApproved := canaryThenProd(approved("prod", "x"), approved("prod", "z"))
	prod := pool("prod", requests("x", 1), requests("y", 9), requests("z", 2))

	got := decide(xAndZApproved, status{}, members{prod}).RolloutDecisions["prod"]

	want := slotRequest("x", 1).And(slotRequest("z", 2))
	if diff := cmp.Diff(&want, got.Grant); diff != "" {
		t.Errorf("the grant differs (-want +got):\n%s", diff)
	}
	if len(got.Refusals) != 1 {
		t.Errorf("got refusals %v, want one for y", got.Refusals)
	}
}

func TestAMemberNeedsASlotFromEachOfItsPolicies(t *testing.T) {
	onlyWeb := spec{Selector: *selectEnv("web"), Budgets: []budget{{Rolls: "1"}}}
	policies := []*rollout.Policy{
		rollout.Compile(policy("all", budgets(budget{Rolls: "2"}), status{})),
		rollout.Compile(policy("web", onlyWeb, status{})),
	}
	objects := members{
		pool("web1", requestsX), pool("web2", requestsX),
		pool("worker1", requestsX), pool("worker2", requestsX),
		pool("tenant", requestsX, inNamespace("other")),
	}

	d := rollout.Decide(policies, objects, watched)

	type outcome struct {
		Grantees, SlotsOfAll, SlotsOfWeb string
		PoliciesOfWeb2                   []string
		DecisionOfTenant                 *gate.RolloutDecision
	}
	want := outcome{
		Grantees:       "web1 worker1",
		SlotsOfAll:     "web1:Granted worker1:Granted",
		SlotsOfWeb:     "web1:Granted",
		PoliciesOfWeb2: []string{"all", "web"},
	}
	got := outcome{
		Grantees:         grantees(d),
		SlotsOfAll:       slots(d.Statuses["all"]),
		SlotsOfWeb:       slots(d.Statuses["web"]),
		PoliciesOfWeb2:   d.RolloutDecisions["web2"].Policies,
		DecisionOfTenant: d.RolloutDecisions["tenant"],
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the decision differs (-want +got):\n%s", diff)
	}
}
