package rows_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/rows"
)

const (
	authorizedNetworks = "controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig"
	twoNetworks        = `masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: 10.0.0.0/8}, {cidrBlock: 192.168.0.0/16}]}`
)

// TestRemovals applies one spec after another. live is then checked in GKE, and released is what the last edit released.
func TestRemovals(t *testing.T) {
	pool, cluster := fields.NodePool(), fields.Cluster()
	for name, tc := range map[string]struct {
		table          *fields.Table
		specs          []string
		live, released string
	}{
		"OneRangeOfTwoIsShutOut": {
			table: cluster, specs: []string{twoNetworks, `masterAuthorizedNetworksConfig: ` + officeNetworks},
			live: `{` + authorizedNetworks + `.enabled: true, ` + authorizedNetworks + `.cidrBlocks: [{cidrBlock: 10.0.0.0/8}]}`,
		},
		"TheLastRangeIsShutOutAndTheLimitStays": {
			table: cluster, specs: []string{twoNetworks, `masterAuthorizedNetworksConfig: {}`},
			live: `{` + authorizedNetworks + `.enabled: true, ` + authorizedNetworks + `.cidrBlocks: null}`,
		},
		"AnEditBesideLostNetworksKeepsThem": {
			table: cluster, specs: []string{`masterAuthorizedNetworksConfig: ` + officeNetworks, `controlPlaneEndpointsConfig: {dnsEndpointConfig: {allowExternalTraffic: true}}`},
			live: `{` + authorizedNetworks + `.enabled: true, ` + authorizedNetworks + `.cidrBlocks: [{cidrBlock: 10.0.0.0/8}]}`, released: "masterAuthorizedNetworksConfig",
		},
		"WithoutEnabledFalseABlockIsOnAgain": {
			table: cluster, specs: []string{`masterAuthorizedNetworksConfig: {enabled: false, cidrBlocks: [{cidrBlock: 10.0.0.0/8}]}`, `masterAuthorizedNetworksConfig: ` + officeNetworks},
			live: `{` + authorizedNetworks + `.enabled: true}`,
		},
		"EnabledFalseAlsoEndsTheModeThatItReplaces": {
			table: cluster, specs: []string{`binaryAuthorization: {evaluationMode: PROJECT_SINGLETON_POLICY_ENFORCE}`, `binaryAuthorization: {enabled: false}`},
			live: `{binaryAuthorization.evaluationMode: null}`,
		},
		"OneExclusionOfTwoEnds": {
			table: cluster, live: `{maintenancePolicy.window.maintenanceExclusions.old: null}`,
			specs: []string{
				`maintenancePolicy: {maintenanceExclusion: [` + freeze + `, {exclusionName: old, startTime: "2027-02-01T00:00:00Z", endTime: "2027-02-02T00:00:00Z"}]}`,
				`maintenancePolicy: {maintenanceExclusion: [` + freeze + `]}`,
			},
		},
		"AWindowThatGivesWayIsNotReleased": {
			table: cluster, specs: []string{`maintenancePolicy: {` + dailyWindow + `}`, `maintenancePolicy: {` + weekendWindow + `}`},
			live: `{maintenancePolicy.window.dailyMaintenanceWindow: null}`,
		},
		"AnAddOnKeepsItsSwitches": {
			table: cluster, specs: []string{`addonsConfig: {lustreCsiDriverConfig: {enabled: true, enableLegacyLustrePort: true}}`, `{}`},
			live: `{addonsConfig.lustreCsiDriverConfig.enableLegacyLustrePort: true}`, released: "addonsConfig",
		},
		"ABlockIsNamedForItsFields": {
			table: pool, specs: []string{`{management: {autoUpgrade: false}, nodeConfig: {machineType: e2-standard-4, diskType: pd-ssd}}`, `{}`},
			released: "management nodeConfig.machineType nodeConfig.diskType",
		},
		"ABlockWithAClearedFieldIsNot": {
			table: pool, specs: []string{`nodeConfig: {diskType: pd-ssd, labels: {a: b}}`, `{}`},
			live: `{config.labels.a: null, config.diskType: pd-ssd}`, released: "nodeConfig.diskType",
		},
		"LimitsGoWithTheirAutoscaler": {table: pool, specs: []string{`autoscaling: {maxNodeCount: 3}`, `{}`}},
		"LimitsThatGiveWayAreNotReleased": {
			table: pool, specs: []string{`autoscaling: {maxNodeCount: 3}`, `autoscaling: {totalMaxNodeCount: 9}`},
		},
		"AKeyThatGKEKeepsIsNamed": {
			table: pool, specs: []string{`nodeConfig: {metadata: {a: b, c: d}}`, `nodeConfig: {metadata: {a: b}}`},
			live: `{config.metadata.c: d}`, released: "nodeConfig.metadata[c]",
		},
		"GPUsThatStayAtACountOfZeroAreNamed": {
			table: pool, released: "nodeConfig.guestAccelerator",
			specs: []string{
				`nodeConfig: {machineType: n1-standard-4, guestAccelerator: [{type: nvidia-tesla-t4, count: 1}]}`,
				`nodeConfig: {machineType: n1-standard-4, guestAccelerator: [{type: nvidia-tesla-t4, count: 0}]}`,
			},
		},
		"AFieldIsNamedOnce": {table: pool, specs: []string{`nodeConfig: {diskType: pd-ssd}`, `{}`, `{}`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rows.NewWorld(t).Resource(t, tc.table, "r")
			var out rows.Outcome
			for _, spec := range tc.specs {
				out = r.Converge(t, rows.Parse(t, spec))
			}
			wantAtPaths(t, "in GKE", r.Live(), tc.live)
			if diff := cmp.Diff(strings.Fields(tc.released), out.Released, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("released (-want +got):\n%s", diff)
			}
		})
	}
}

func TestWithoutSpotAPoolIsReplacedByOneOnDemand(t *testing.T) {
	pool := rows.NewWorld(t).Resource(t, fields.NodePool(), "pool")
	pool.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
	pool.Converge(t, rows.Parse(t, `nodeConfig: {spot: true, diskType: pd-ssd, shieldedInstanceConfig: {enableSecureBoot: true}}`))

	out := pool.Converge(t, fields.Doc{})
	if len(out.Requests) == 0 || out.Requests[0].Method != fields.CreateNodePool {
		t.Fatalf("want a successor, got %s", rows.Describe(out.Requests))
	}
	wantAtPaths(t, "the successor", out.Observed, `{nodeConfig.spot: null, nodeConfig.diskType: pd-ssd, nodeConfig.shieldedInstanceConfig.enableSecureBoot: true}`)
	if diff := cmp.Diff([]string{"nodeConfig.diskType", "nodeConfig.shieldedInstanceConfig"}, out.Released); diff != "" {
		t.Errorf("released (-want +got):\n%s", diff)
	}
}

func TestASwitchThatTheObjectNeverTurnedOnStaysOn(t *testing.T) {
	made := rows.NewWorld(t).Resource(t, fields.NodePool(), "pool")
	made.Converge(t, rows.Parse(t, `nodeConfig: {spot: true}`))
	pool := made.Adopted()
	pool.Converge(t, fields.Doc{})

	if out := pool.Apply(t, rows.Parse(t, `nodeConfig: {spot: false}`)); len(out.Differing) == 0 {
		t.Fatal("spot: false is no difference")
	}
	// Taking that edit back must end the difference.
	if out := pool.Converge(t, fields.Doc{}); len(out.Requests) > 0 {
		t.Errorf("the revert caused %s", rows.Describe(out.Requests))
	}
}
