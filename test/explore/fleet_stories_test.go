package explore

import (
	"slices"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/explore/judge"
)

// A fleetStory is a script that leads to one rule. TestFleetStories plays it as it is written,
// and TestExploreFleet with mishaps and settings that are drawn by chance.
type fleetStory struct {
	name    string
	tests   judge.Rule
	members []judge.Member
	policy  judge.Policy
	// operation is how long an operation takes, if not the usual few seconds.
	operation time.Duration
	// lags has an entry for each provider, if the story needs two.
	lags  []time.Duration
	steps []fleetStep
}

// The members of the stories, by their place in the lists below.
const (
	canary = iota
	prod
	canaryCluster
	prodCluster

	// neighbour is a third pool, in a story that has no Clusters.
	neighbour = canaryCluster
)

var (
	twoPools     = []judge.Member{canary: poolIn(0, canary), prod: poolIn(1, prod)}
	twoInProd    = append(slices.Clone(twoPools), poolIn(1, neighbour))
	twoCanaries  = append(slices.Clone(twoPools), poolIn(0, neighbour))
	withClusters = append(slices.Clone(twoPools), clusterIn(0), clusterIn(1))

	outgrown    = varied(twoPools, func(m *judge.Member) { m.Outgrown = true })
	smallCanary = varied(twoPools, func(m *judge.Member) { m.Nodes = 1 + m.Env })
	following   = varied(withClusters, func(m *judge.Member) { m.Follows = !m.IsCluster() })
	emulating   = varied(withClusters, func(m *judge.Member) { m.Emulates = m.IsCluster() })
	poolsAreWeb = varied(withClusters, func(m *judge.Member) { m.HasAllZones, m.Web = m.IsCluster(), !m.IsCluster() })

	oneAtATime  = judge.Policy{Rolls: 1}
	shortSoak   = judge.Policy{Stages: 2, Soak: 20 * time.Second}
	longSoak    = judge.Policy{Stages: 2, Soak: 4 * time.Minute}
	withConsent = judge.Policy{Stages: 2, Soak: 40 * time.Second, Always: true}
)

func varied(members []judge.Member, change func(*judge.Member)) []judge.Member {
	all := slices.Clone(members)
	for i := range all {
		change(&all[i])
	}
	return all
}

// does returns a step that is followed by a wait of so many seconds.
func does(member int, a *fleetAction, n, seconds int) fleetStep {
	return fleetStep{action: a, member: member, n: n, wait: time.Duration(seconds) * time.Second}
}

// haltedByCanary returns the steps by which the canary's roll is cancelled while prod waits for it, and then some more.
func haltedByCanary(then ...fleetStep) []fleetStep {
	return append([]fleetStep{does(canary, editMachine, 0, 1), does(prod, editMachine, 0, 2), does(canary, cancelRolls, 0, 30)}, then...)
}

var fleetStories = []fleetStory{
	{
		name: "TwoProvidersShareOneSlot", tests: judge.BudgetsHold, members: twoInProd, policy: oneAtATime, operation: 30 * time.Second,
		lags:  []time.Duration{0, 20 * time.Second},
		steps: []fleetStep{does(prod, editMachine, 0, 0), does(neighbour, editMachine, 0, 22), does(canary, editMachine, 0, 40)},
	},
	{
		name: "ARevertReachesTheFailedPoolFirst", tests: judge.HaltsOutlastReports, members: twoPools, policy: oneAtATime, operation: 8 * time.Second,
		steps: haltedByCanary(does(canary, revertMember, 0, 40), does(prod, revertMember, 0, 0)),
	},
	{
		name: "TheFailedPoolIsPruned", tests: judge.HaltsOutlastReports, members: twoPools, policy: oneAtATime, operation: 8 * time.Second,
		steps: haltedByCanary(does(canary, pruneMember, 0, 10), does(canary, restorePolicy, 0, 30), does(canary, resumeHalts, 0, 0)),
	},
	{
		name: "AHaltedPolicyIsPruned", tests: judge.DeletedPolicyGoverns, members: twoPools, policy: shortSoak, operation: 8 * time.Second,
		steps: haltedByCanary(does(prod, approveAndSkip, 0, 50), does(canary, prunePolicy, 0, 70)),
	},
	{
		name: "APolicyIsPrunedWhileProdAwaitsApproval", tests: judge.DeletedPolicyGoverns, members: twoPools, policy: withConsent,
		steps: []fleetStep{does(prod, editMachine, 0, 80), does(prod, prunePolicy, 0, 30)},
	},
	{
		name: "OneCanaryLagsBehindAnother", tests: judge.StagesHold, members: twoCanaries, policy: judge.Policy{Stages: 2}, operation: 30 * time.Second,
		steps: []fleetStep{does(prod, editMachine, 0, 0), does(canary, editMachine, 0, 10), does(neighbour, editMachine, 0, 40)},
	},
	{
		name: "TheCanaryBreaksWhileNoProviderRuns", tests: judge.SoaksAreWatched, members: twoPools, policy: longSoak,
		steps: []fleetStep{does(prod, editMachine, 0, 0), does(canary, editMachine, 0, 20), does(canary, stopProviders, forLong, 400), does(canary, breakPool, forMinutes, 240)},
	},
	{
		name: "TheCanaryCannotBeReadWhileItSoaks", tests: judge.SoaksAreWatched, members: twoPools, policy: longSoak,
		steps: []fleetStep{does(prod, editMachine, 0, 0), does(canary, editMachine, 0, 20), does(canary, failReads, forLong, 500)},
	},
	{
		name: "OneOfTwoCanariesLosesItsMachinesBeforeARestart", tests: judge.SoaksAreWatched, members: twoCanaries, policy: longSoak,
		steps: []fleetStep{
			does(prod, editMachine, 0, 0), does(neighbour, editMachine, 0, 0), does(canary, editMachine, 0, 10),
			does(canary, preemptPool, forMinutes, 205), does(canary, restartProvider, 0, 60),
		},
	},
	{
		name: "ProdIsApprovedAheadOfTime", tests: judge.ApprovalIsConsent, members: twoPools, policy: withConsent,
		steps: []fleetStep{does(prod, editMachine, 0, 0), does(prod, approveChanges, 0, 0), does(canary, editMachine, 0, 30)},
	},
	{
		name: "TheCanarysNodesFailInAnUpgrade", tests: judge.FollowersGoFirst, members: following, policy: shortSoak,
		steps: []fleetStep{does(canary, failMember, 0, 0), does(prodCluster, editVersion, 0, 0), does(canaryCluster, editVersion, 0, 100)},
	},
	{
		name: "AFailedFollowersControlPlaneMovesOn", tests: judge.StagesHold, members: following, policy: shortSoak,
		steps: []fleetStep{
			does(prodCluster, editVersion, 0, 0), does(prodCluster, approveAndSkip, 0, 80), does(prod, failMember, 0, 0),
			does(prod, approveAndSkip, 0, 8), does(prodCluster, editVersion, 1, 0), does(prodCluster, approveAndSkip, 0, 100),
		},
	},
	{
		name: "AnOperationRunsOnAPoolWhoseShrinkWaits", tests: judge.StagesHold, members: outgrown, policy: shortSoak, operation: 30 * time.Second,
		steps: []fleetStep{does(prod, editMachine, 0, 0), does(prod, approveAndSkip, 0, 0), does(prod, editSize, 0, 100)},
	},
	{
		name: "AClusterDropsAZoneOfAPausedPolicysPool", tests: judge.ClustersObeyPools, members: poolsAreWeb, policy: judge.Policy{OnlyWeb: true},
		steps: []fleetStep{does(prod, pausePolicy, 2*untilTheEnd, 30), does(prodCluster, dropZone, 0, 30)},
	},
	{
		name: "TheCanarysControlPlaneStillEmulates", tests: judge.EmulationProvesNothing, members: emulating, policy: shortSoak,
		steps: []fleetStep{does(prodCluster, editVersion, 1, 0), does(canaryCluster, editVersion, 1, 70)},
	},
	{
		name: "ARollbackTakesTheOnlyNodeOfABudget", tests: judge.RollbacksCount, members: twoPools, policy: judge.Policy{Nodes: 1}, operation: 70 * time.Second,
		steps: []fleetStep{does(canary, editMachine, 0, 45), does(canary, failRunning, 0, 8), does(canary, revertMember, 0, 25), does(prod, editSize, 0, 45)},
	},
	{
		name: "ARollbackTakesTheOnlyRollOfAPausedPolicy", tests: judge.RollbacksCount, members: twoPools, policy: oneAtATime, operation: 70 * time.Second,
		steps: []fleetStep{
			does(canary, editMachine, 0, 45), does(canary, pausePolicy, 2*briefly, 0), does(prod, editSize, 0, 0),
			does(canary, failRunning, 0, 8), does(canary, revertMember, 0, 70),
		},
	},
	{
		name: "AGrowthIsReverted", tests: judge.ReturnsSkipStages, members: smallCanary, policy: shortSoak,
		steps: []fleetStep{does(prod, editSize, 1, 30), does(prod, revertMember, 0, 0)},
	},
	{
		name: "ANeighbourWaitsWhileAFailedPoolSoaksAnew", tests: judge.FailuresHalt, members: twoInProd, policy: judge.Policy{Rolls: 1, Stages: 2, Soak: 40 * time.Second},
		steps: []fleetStep{does(prod, failMember, 0, 0), does(prod, editMachine, 0, 0), does(prod, approveAndSkip, 0, 3), does(neighbour, editMachine, 0, 30)},
	},
}

func (story fleetStory) script() fleetScript {
	s := fleetScript{
		members: story.members, rules: []judge.Policy{story.policy}, steps: slices.Clone(story.steps),
		lags: story.lags, settings: gkesim.Settings{OperationDuration: max(story.operation, 4*time.Second)},
	}
	s.rules[0].Name = "policy0"
	return s
}

func TestFleetStories(t *testing.T) {
	for _, story := range fleetStories {
		t.Run(story.name, func(t *testing.T) {
			s := story.script()
			if s.lags == nil {
				s.lags = []time.Duration{0}
			}
			r := s.play(t, nil)
			if r.Breach != nil {
				t.Fatal(narrate(t, s, r.Breach, "go test ./test/explore -run "+t.Name()))
			}
			if !r.Applied[story.tests] {
				t.Errorf("the story never gave %q a chance to fail", story.tests)
			}
		})
	}
}
