package plan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/plan"
)

const (
	pinned32, pinned33 = `{for: {version: "1.32"}}`, `{for: {version: "1.33"}}`
	runs32, runs33     = `{version: 1.32.1-gke.1}`, `{version: 1.33.5-gke.1}`
	runs34             = `{version: 1.34.3-gke.1}`
	pinned32ByHand     = `{for: {version: "1.32", management: {autoUpgrade: false}}}`
	autoUpgraded       = `{version: 1.33.5-gke.1, management: {autoUpgrade: true}}`
)

func accepting(tokens string) func(*plan.Input) {
	return func(in *plan.Input) { in.Annotations = map[string]string{shared.AnnotationAccept: tokens} }
}

func TestADowngradeNeedsTheEditThatLoweredTheVersion(t *testing.T) {
	for name, tc := range map[string]struct {
		story []moment
		hold  plan.Reason
		next  string
	}{
		"GKEUpgradesAPinnedPool": {story: []moment{{pinned32, runs32, 3}, {pinned32, runs33, 3}}, hold: plan.WouldDowngrade},
		"GKEPatchesAFullVersion": {story: []moment{{`{for: {version: 1.33.1-gke.1}}`, runs33, 3}}, hold: plan.WouldDowngrade},
		"AnEditLowersIt":         {story: []moment{{pinned33, runs33, 3}, {pinned32, runs33, 3}}, next: "version"},
		"TheEditOutlastsAWait":   {story: []moment{{pinned33, runs33, 3}, {pinned32, runs33, 3}, {pinned32, runs33, 3}}, next: "version"},
		"TheEditExcusesOneDowngradeOnly": {
			story: []moment{{pinned33, runs33, 3}, {pinned32, runs33, 3}, {pinned32, runs32, 3}, {pinned32, runs33, 3}}, hold: plan.WouldDowngrade,
		},
		"AnEditRaisesItTooLittle": {story: []moment{{pinned32, runs32, 3}, {pinned33, runs34, 3}}, hold: plan.WouldDowngrade},
		"AnOldVersionIsAdded":     {story: []moment{{`{}`, runs33, 3}, {pinned32, runs33, 3}}, hold: plan.WouldDowngrade},
		"AutoUpgradeIsTurnedOffLater": {
			story: []moment{{pinned32, autoUpgraded, 3}, {pinned32ByHand, runs33, 3}}, hold: plan.WouldDowngrade,
		},
		"AnEditLowersItAndTurnsAutoUpgradeOff": {
			story: []moment{{pinned33, autoUpgraded, 3}, {pinned32ByHand, autoUpgraded, 3}, {pinned32ByHand, runs33, 3}}, next: "version",
		},
		"AnUpgradeIsNotHeld": {story: []moment{{pinned32, runs32, 3}, {pinned33, runs32, 3}}, next: "version"},
		"OtherEditsGoOn": {
			story: []moment{{`{for: {version: "1.32", nodeConfig: {machineType: e2-small}}}`, runs33, 3}}, hold: plan.WouldDowngrade, next: "nodeConfig.machineType",
		},
	} {
		t.Run(name, func(t *testing.T) { wantDecision(t, poolStory(t, nil, tc.story...), tc.hold, tc.next) })
	}
}

func TestNoSuccessorCarriesAHeldDowngrade(t *testing.T) {
	replaces := func(in *plan.Input) { in.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete }
	p := poolStory(t, replaces, moment{`{for: {version: "1.32", nodeConfig: {spot: true}}}`, runs33, 3})
	wantDecision(t, p, plan.WouldDowngrade, "")
}

func TestAClustersDefaultPoolIsNotDowngradedEither(t *testing.T) {
	p := clusterStory(t, nil, moment{spec: `{nodeVersion: "1.32"}`, live: `{currentMasterVersion: 1.33.5-gke.1, nodePools: [{name: default-pool, version: 1.33.5-gke.1}]}`})
	wantDecision(t, p, plan.WouldDowngrade, "")
}

func TestAStartingSizeIsNoOrderToShrink(t *testing.T) {
	const (
		seeded   = `{for: {nodeCount: 1, autoscaling: {maxNodeCount: 30}}}`
		one, two = `{for: {nodeCount: 1}}`, `{for: {nodeCount: 2}}`
		scaling  = `{autoscaling: {enabled: true, maxNodeCount: 30}}`
	)
	for name, tc := range map[string]struct {
		story []moment
		hold  plan.Reason
		next  string
	}{
		"AutoscalingIsRemoved":      {story: []moment{{seeded, scaling, 20}, {one, scaling, 20}, {one, `{}`, 20}}, hold: plan.StaleNodeCount},
		"AndTheCountEditedWithIt":   {story: []moment{{seeded, scaling, 20}, {two, scaling, 20}, {two, `{}`, 20}}, next: "nodeCount"},
		"AndTheCountEditedLater":    {story: []moment{{seeded, scaling, 20}, {one, `{}`, 20}, {two, `{}`, 20}}, next: "nodeCount"},
		"ItIsTurnedOnAndOffInGKE":   {story: []moment{{one, `{}`, 1}, {one, scaling, 20}, {one, `{}`, 20}}, hold: plan.StaleNodeCount},
		"TheCountWasIgnoredSoFar":   {story: []moment{{`{for: {nodeCount: 1, ignoreNodeCountChanges: true}}`, `{}`, 20}, {one, `{}`, 20}}, hold: plan.StaleNodeCount},
		"ThePoolGrowsToIt":          {story: []moment{{seeded, scaling, 0}, {one, `{}`, 0}}, next: "nodeCount"},
		"ItHasBecomeTheRealSize":    {story: []moment{{seeded, scaling, 1}, {one, `{}`, 1}, {one, `{}`, 5}}, next: "nodeCount"},
		"ThePoolWasNeverAutoscaled": {story: []moment{{two, `{}`, 2}, {one, `{}`, 2}}, next: "nodeCount"},
	} {
		t.Run(name, func(t *testing.T) { wantDecision(t, poolStory(t, nil, tc.story...), tc.hold, tc.next) })
	}
}

func TestAStrangerWritesNothingIfItsSpecWouldDisrupt(t *testing.T) {
	const large = `{config: {machineType: n2-standard-16}}`
	for name, tc := range map[string]struct {
		spec   string
		policy *gate.Policy
		hold   plan.Reason
		next   string
	}{
		"AShrink":             {spec: `{for: {nodeCount: 1, nodeConfig: {labels: {a: b}}}}`, hold: plan.AdoptionDiffers},
		"ARoll":               {spec: `{for: {nodeConfig: {machineType: n2-standard-2, labels: {a: b}}}}`, hold: plan.AdoptionDiffers},
		"AnImmutableField":    {spec: `{for: {nodeConfig: {spot: true, labels: {a: b}}}}`, hold: plan.AdoptionDiffers},
		"OnlyDeleteIsAllowed": {spec: `{for: {nodeCount: 1}}`, policy: &gate.Policy{Delete: true}, hold: plan.AdoptionDiffers},
		"AnObserver":          {spec: `{for: {nodeCount: 1}}`, policy: &gate.Policy{}},
		"Growth":              {spec: `{for: {nodeCount: 16}}`, next: "nodeCount"},
		"ALabel":              {spec: `{for: {nodeConfig: {labels: {a: b}}}}`, next: "nodeConfig.labels"},
	} {
		t.Run(name, func(t *testing.T) {
			adjust := func(in *plan.Input) {
				in.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
				if tc.policy != nil {
					in.Policy = *tc.policy
				}
			}
			first := poolStory(t, func(in *plan.Input) { adjust(in); in.FirstSight = true }, moment{tc.spec, large, 15})
			wantDecision(t, first, tc.hold, tc.next)
			wantDecision(t, poolAfter(t, first, moment{tc.spec, large, 15}, adjust), tc.hold, tc.next)
			if tc.hold != "" && len(first.ManagedFields.Paths) > 0 {
				t.Errorf("a stranger manages %v", first.ManagedFields.Paths)
			}
		})
	}
}

func TestAStrangerDoesNotClearTheWayForADowngrade(t *testing.T) {
	for name, tc := range map[string]struct {
		spec string
		hold plan.Reason
		next string
	}{
		"AutoUpgradeIsTurnedOff": {spec: pinned32ByHand, hold: plan.AdoptionDiffers},
		"AutoUpgradeStaysOn":     {spec: pinned32},
		"TheVersionMatches":      {spec: `{for: {version: "1.33", management: {autoUpgrade: false}}}`, next: "management.autoUpgrade"},
	} {
		t.Run(name, func(t *testing.T) {
			p := poolStory(t, func(in *plan.Input) { in.FirstSight = true }, moment{tc.spec, autoUpgraded, 3})
			wantDecision(t, p, tc.hold, tc.next)
		})
	}
}

func TestAStrangerWhoseSpecIsCorrectedIsTheOwner(t *testing.T) {
	p := poolStory(t, func(in *plan.Input) { in.FirstSight = true }, moment{`{for: {nodeCount: 1}}`, `{}`, 15})
	p = poolAfter(t, p, moment{`{for: {nodeCount: 15}}`, `{}`, 15}, nil)
	wantDecision(t, poolAfter(t, p, moment{`{for: {nodeCount: 14}}`, `{}`, 15}, nil), "", "nodeCount")
}

func TestAStrangerDoesNotLowerTheAutoscalersLimit(t *testing.T) {
	const live = `{autoscaling: {enabled: true, maxNodeCount: 20}}`
	firstSight := func(in *plan.Input) { in.FirstSight = true }
	wantDecision(t, poolStory(t, firstSight, moment{`{for: {autoscaling: {maxNodeCount: 1}}}`, live, 3}), plan.AdoptionDiffers, "")
	wantDecision(t, poolStory(t, firstSight, moment{`{for: {autoscaling: {maxNodeCount: 30}}}`, live, 3}), "", "autoscaling.maxNodeCount")
}

func TestAStrangerStaysOneWhenTheOwnerBuildsThePoolAgain(t *testing.T) {
	const spec = `{for: {nodeCount: 1}}`
	mayNotCreate := func(in *plan.Input) { in.Policy.Create = false }
	p := poolStory(t, func(in *plan.Input) { in.FirstSight = true }, moment{spec, `{}`, 15})
	p = poolAfter(t, p, moment{spec: spec}, mayNotCreate)
	wantDecision(t, poolAfter(t, p, moment{spec, `{}`, 15}, mayNotCreate), plan.AdoptionDiffers, "")
}

func TestAStrangerDoesNotUpgradeAControlPlane(t *testing.T) {
	p := clusterStory(t, func(in *plan.Input) { in.FirstSight = true },
		moment{spec: `{minMasterVersion: "1.34", resourceLabels: {a: b}}`, live: `{currentMasterVersion: 1.33.5-gke.1}`})
	wantDecision(t, p, plan.AdoptionDiffers, "")
}

func TestAControlPlaneThatWasTakenBackStaysBack(t *testing.T) {
	at := func(spec, live string) moment {
		return moment{spec: `{minMasterVersion: "` + spec + `"}`, live: `{currentMasterVersion: ` + live + `-gke.1}`}
	}
	for name, tc := range map[string]struct {
		story    []moment
		upgraded bool
		hold     plan.Reason
		next     string
	}{
		"AFirstUpgrade":         {story: []moment{at("1.33", "1.33.5"), at("1.34", "1.33.5")}, next: "minMasterVersion"},
		"AMinorVersion":         {story: []moment{at("1.34", "1.34.3"), at("1.34", "1.33.5"), at("1.34", "1.33.5")}, hold: plan.RolledBackInGKE},
		"APatch":                {story: []moment{at("1.33.5", "1.33.5"), at("1.33.5", "1.33.1")}, hold: plan.RolledBackInGKE},
		"BeforeAnyPassSawIt":    {story: []moment{at("1.34", "1.33.5")}, upgraded: true, hold: plan.RolledBackInGKE},
		"ItIsLoweredThenRaised": {story: []moment{at("1.34", "1.34.3"), at("1.33", "1.33.5"), at("1.34", "1.33.5")}, next: "minMasterVersion"},
	} {
		t.Run(name, func(t *testing.T) {
			p := clusterStory(t, func(in *plan.Input) {
				if tc.upgraded {
					call := in.Spec.For.Text("minMasterVersion")
					in.Journal.Calls = map[string]journal.CallHistory{upgradeCall(t, call): {Generation: 1, Result: journal.Succeeded, Successes: 1}}
				}
			}, tc.story...)
			wantDecision(t, p, tc.hold, tc.next)
		})
	}
}

func TestAFailedUpgradeIsNoRollback(t *testing.T) {
	const spec = `{minMasterVersion: "1.34"}`
	before, during := moment{spec: spec, live: `{currentMasterVersion: 1.33.5-gke.1}`}, moment{spec: spec, live: `{currentMasterVersion: 1.34.3-gke.1}`}
	p := clusterStory(t, func(in *plan.Input) {
		if in.Cluster.ControlPlane.Version == "1.34.3-gke.1" {
			in.Journal.Write = &journal.Write{Operation: "op"}
		}
	}, before, during, before)
	wantDecision(t, p, "", "minMasterVersion")
}

// upgradeCall returns the name under which the journal keeps an upgrade from 1.33.
func upgradeCall(t *testing.T, version string) string {
	t.Helper()
	p := clusterStory(t, nil, moment{spec: `{minMasterVersion: "` + version + `"}`, live: `{currentMasterVersion: 1.33.5-gke.1}`})
	return p.Next.Step().Calls[0]
}

func TestAClustersZonesDoNotOverrideAPoolsOwn(t *testing.T) {
	const a, b, c, f = "us-central1-a", "us-central1-b", "us-central1-c", "us-central1-f"
	for name, tc := range map[string]struct {
		wanted, pool, poolSpec []string
		hold                   plan.Reason
	}{
		"ThePoolHasTheClustersZones": {wanted: []string{a}, pool: []string{b, a}},
		"AZoneIsDropped":             {wanted: []string{a}, pool: []string{f}, hold: plan.OverridesPools},
		"AZoneIsAdded":               {wanted: []string{a, b, c}, pool: []string{f}, hold: plan.OverridesPools},
		"ThePoolsZoneStays":          {wanted: []string{a, b, c}, pool: []string{a}},
		"ItsNodePoolNamesTheSame":    {wanted: []string{a}, pool: []string{a, b}, poolSpec: []string{a, b}, hold: plan.OverridesPools},
		"ItsNodePoolMovesToo":        {wanted: []string{a}, pool: []string{a, b}, poolSpec: []string{a}},
	} {
		t.Run(name, func(t *testing.T) {
			p := clusterStory(t, func(in *plan.Input) {
				in.Managers = map[string][]object.Manager{"web": {{Name: "NodePool web", Zones: tc.poolSpec}}}
			}, moment{
				spec: `{nodeLocations: [` + strings.Join(tc.wanted, ",") + `]}`,
				live: `{locations: [` + a + `,` + b + `], nodePools: [{name: web, locations: [` + strings.Join(tc.pool, ",") + `]}]}`,
			})
			next := "nodeLocations"
			if tc.hold != "" {
				next = ""
			}
			wantDecision(t, p, tc.hold, next)
		})
	}
}

func TestATokenCoversItsOwnChangeOnly(t *testing.T) {
	upgraded := moment{pinned32, runs33, 3}
	token := poolStory(t, nil, upgraded).FirstHold().Accept
	if !strings.HasPrefix(token, "WouldDowngrade-") {
		t.Fatalf("got the token %q", token)
	}

	for name, tc := range map[string]struct {
		adjust func(*plan.Input)
		moment moment
		hold   plan.Reason
		next   string
	}{
		"AsPrinted":        {adjust: accepting(token), moment: upgraded, next: "version"},
		"AsPeopleTypeIt":   {adjust: accepting("other-1,\n " + strings.ToUpper(token) + " ,"), moment: upgraded, next: "version"},
		"TheReasonAlone":   {adjust: accepting("WouldDowngrade"), moment: upgraded, hold: plan.WouldDowngrade},
		"AnotherDowngrade": {adjust: accepting(token), moment: moment{pinned32, runs34, 3}, hold: plan.WouldDowngrade},
		"AnotherPool": {
			adjust: func(in *plan.Input) {
				accepting(token)(in)
				in.Target = gke.ClusterName{Project: "p", Location: "us-central1", Cluster: "other"}.Pool("web")
			}, moment: upgraded, hold: plan.WouldDowngrade,
		},
		"ABudgetStillApplies": {
			adjust: func(in *plan.Input) { accepting(token)(in); in.Disruption.Budgets = []shared.Budget{{Nodes: "0"}} }, moment: upgraded,
		},
		"ARolloutPolicyStillApplies": {
			adjust: func(in *plan.Input) {
				accepting(token)(in)
				in.RolloutDecision = &gate.RolloutDecision{Policies: []string{"p"}}
			}, moment: upgraded,
		},
	} {
		t.Run(name, func(t *testing.T) { wantDecision(t, poolStory(t, tc.adjust, tc.moment), tc.hold, tc.next) })
	}
}

func TestATokenLeftInGitCoversNothingLater(t *testing.T) {
	upgraded, downgraded := moment{pinned32, runs33, 3}, moment{pinned32, runs32, 3}
	token := poolStory(t, nil, upgraded).FirstHold().Accept

	again := poolStory(t, accepting(token), upgraded, upgraded, downgraded, upgraded)
	wantDecision(t, again, plan.WouldDowngrade, "")
	second := again.FirstHold().Accept
	if second == token {
		t.Fatalf("the second hold has the first one's token, %s", token)
	}
	for _, tokens := range []string{second, token + "," + second} {
		wantDecision(t, poolAfter(t, poolAfter(t, again, upgraded, accepting(tokens)), upgraded, nil), "", "version")
	}
}

func TestAFollowingPoolHonoursExclusions(t *testing.T) {
	day := 24 * time.Hour
	now := gke.Exclusion{Name: "freeze", Start: epoch.Add(-day), End: epoch.Add(day)}
	minorOnly := now
	minorOnly.MinorOnly = true
	const patchBehind = `{version: 1.34.1-gke.1}`
	for name, tc := range map[string]struct {
		live, clusterAsks string
		exclusion         gke.Exclusion
		waits             bool
	}{
		"GKEsOwnPatch":            {live: patchBehind, clusterAsks: "1.34", exclusion: now, waits: true},
		"NoClusterObject":         {live: runs33, exclusion: now, waits: true},
		"UntilTheEndOfSupport":    {live: patchBehind, exclusion: gke.Exclusion{Name: "pinned"}, waits: true},
		"TheClusterAsksForIt":     {live: runs33, clusterAsks: "1.34", exclusion: now},
		"TheClusterAsksForAPatch": {live: patchBehind, clusterAsks: "1.34.3-gke.1", exclusion: now},
		"TheExclusionIsOver":      {live: patchBehind, exclusion: gke.Exclusion{Start: epoch.Add(-day), End: epoch}},
		"TheExclusionIsYetToCome": {live: patchBehind, exclusion: gke.Exclusion{Start: epoch.Add(day)}},
		"OnlyMinorsAreExcluded":   {live: patchBehind, exclusion: minorOnly},
		"AndGKEHasMovedAMinorOn":  {live: runs33, exclusion: minorOnly, waits: true},
	} {
		t.Run(name, func(t *testing.T) {
			p := poolStory(t, func(in *plan.Input) {
				in.Disruption.FollowControlPlane, in.Exclusions = true, []gke.Exclusion{tc.exclusion}
				in.ClusterObject.MinMasterVersion = tc.clusterAsks
			}, moment{`{}`, tc.live, 3})
			if waits := p.Find(plan.MaintenanceExclusion).Reason != ""; waits != tc.waits || waits == (nextField(p) == "version") {
				t.Errorf("got a call for %q and the findings %v", nextField(p), p.Findings)
			}
		})
	}
}
