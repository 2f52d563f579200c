package plan_test

import (
	"testing"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/plan"
)

func TestCapacityNeverDipsBetweenTwoEndsThatHaveIt(t *testing.T) {
	const (
		small     = `{version: 1.33.5-gke.1, locations: [us-central1-a], config: {machineType: e2-standard-2}}`
		large     = `{version: 1.33.5-gke.1, locations: [us-central1-a], config: {machineType: e2-standard-8}}`
		smallIn2  = `{locations: [us-central1-a, us-central1-b], config: {machineType: e2-standard-2}}`
		fewLarge  = `{for: {nodeCount: 3, nodeConfig: {machineType: e2-standard-8}}}`
		manyLarge = `{for: {nodeCount: 12, nodeConfig: {machineType: e2-standard-8}}}`
		manySmall = `{for: {nodeCount: 12, nodeConfig: {machineType: e2-standard-2}}}`
		upgrade   = `{for: {nodeCount: 12, version: "1.34"}}`
		both      = `{for: {nodeCount: 3, version: "1.34"}}`
	)
	for name, tc := range map[string]struct {
		story []moment
		// held is the reason of the changes that a budget holds, if any.
		held, next string
	}{
		"TheRollComesBeforeTheShrink":        {story: []moment{{fewLarge, small, 12}}, next: "nodeConfig.machineType"},
		"TheShrinkFollows":                   {story: []moment{{fewLarge, small, 12}, {fewLarge, large, 12}}, next: "nodeCount"},
		"TheShrinkWaitsForAHeldRoll":         {story: []moment{{fewLarge, small, 12}, {fewLarge, small, 12}}, held: "MachineType"},
		"AlsoForAnEarlierEditsMachines":      {story: []moment{{manyLarge, small, 12}, {fewLarge, small, 12}}, held: "MachineType"},
		"AndForAnyRollOfItsOwnEdit":          {story: []moment{{both, small, 12}, {both, small, 12}}, held: "Version"},
		"ButNotForAnEarlierUpgrade":          {story: []moment{{upgrade, small, 12}, {both, small, 12}}, held: "Version", next: "nodeCount"},
		"NorForARollThatIsReverted":          {story: []moment{{both, small, 12}, {`{for: {nodeCount: 3}}`, small, 12}}, held: "Version", next: "nodeCount"},
		"ItWaitsForMachinesThatTakeANewPool": {story: []moment{{`{for: {nodeCount: 3, nodeConfig: {machineType: t2a-standard-8}}}`, small, 12}}},
		"GrowthComesBeforeTheRoll":           {story: []moment{{manySmall, large, 3}}, next: "nodeCount"},
		"ANewZoneComesBeforeTheRoll":         {story: []moment{{`{for: {nodeLocations: [us-central1-a, us-central1-b], nodeConfig: {machineType: e2-standard-2}}}`, large, 3}}, next: "nodeLocations"},
		"ADroppedZoneWaitsForTheMachines":    {story: []moment{{`{for: {nodeLocations: [us-central1-b], nodeConfig: {machineType: e2-standard-8}}}`, smallIn2, 3}}, held: "MachineType"},
	} {
		t.Run(name, func(t *testing.T) {
			p := poolStory(t, func(in *plan.Input) {
				if tc.held != "" {
					in.Disruption.Budgets = []shared.Budget{{Nodes: "0", Reasons: []string{tc.held}}}
				}
			}, tc.story...)
			wantDecision(t, p, "", tc.next)
		})
	}
}

func TestARollWaitsForItsGrowthToWork(t *testing.T) {
	const large = `{config: {machineType: e2-standard-8}}`
	growthFails := func(in *plan.Input) { in.Journal = failing("size") }
	together := moment{`{for: {nodeCount: 12, nodeConfig: {machineType: e2-standard-2}}}`, large, 3}
	wantDecision(t, poolStory(t, growthFails, together, together), "", "")

	// Other machines may be the cure for a growth that meets a stock-out.
	wantDecision(t, poolStory(t, growthFails, moment{`{for: {nodeCount: 12}}`, large, 3}, together), "", "nodeConfig.machineType")
}
