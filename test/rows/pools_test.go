package rows_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/rows"
)

func TestAScopeThatGKEAddsIsNoDifference(t *testing.T) {
	for table, block := range map[*fields.Table]string{fields.NodePool(): "nodeConfig", fields.Cluster(): "clusterAutoscaling.autoProvisioningDefaults"} {
		t.Run(table.Kind, func(t *testing.T) {
			spec := fields.Doc{}
			spec.Set(block+".oauthScopes", []any{"storage-ro", "logging-write"})
			out := rows.NewWorld(t).Resource(t, table, "scopes").Converge(t, spec)
			if got := out.Observed.Items(block + ".oauthScopes"); len(got) != 3 || len(out.Requests) != 1 {
				t.Errorf("want a third scope and one request, got %v and %s", got, rows.Describe(out.Requests))
			}
		})
	}
}

func TestALongListShowsWhatDiffers(t *testing.T) {
	pool := rows.NewWorld(t).Resource(t, fields.NodePool(), "pool")
	pool.Converge(t, rows.Parse(t, `nodeConfig: {oauthScopes: [storage-ro, logging-write, monitoring, trace, pubsub]}`))
	out := pool.Apply(t, rows.Parse(t, `nodeConfig: {oauthScopes: [storage-ro, logging-write, monitoring, trace, bigquery]}`))
	if want := `auth/pubsub"] and the items in common, wanted ["bigquery"] and`; !strings.Contains(out.Problem, want) {
		t.Errorf("got %q, want it to hold %q", out.Problem, want)
	}
}

func TestWhatASuccessorLeavesBehind(t *testing.T) {
	const (
		profile  = `networkConfig: {acceleratorNetworkProfile: auto}`
		networks = "networkConfig.additionalNodeNetworkConfigs"
		pods     = "networkConfig.additionalPodNetworkConfigs[]."
	)
	cases := map[string]struct{ from, to, without string }{
		"GeneratedNetworks":     {profile, `{maxPodsPerNode: 32, ` + profile + `}`, networks},
		"ProfileNotInTheSpec":   {profile, `maxPodsPerNode: 32`, networks},
		"LateInitialized":       {profile, `{maxPodsPerNode: 32, networkConfig: {acceleratorNetworkProfile: auto, additionalNodeNetworkConfigs: [{network: gke-anp}]}}`, networks},
		"ProfileForOwnNetworks": {profile, `networkConfig: {additionalNodeNetworkConfigs: [{network: a, subnetwork: b}]}`, "networkConfig.acceleratorNetworkProfile"},
		"OldNetworksSubnetwork": {``, `networkConfig: {network: other}`, "networkConfig.subnetwork"},
		"WindowsTaint":          {`nodeConfig: {imageType: WINDOWS_LTSC_CONTAINERD}`, `maxPodsPerNode: 32`, "config.taints[].key"},
		"NoMonitoringUnit":      {``, `nodeConfig: {advancedMachineFeatures: {performanceMonitoringUnit: STANDARD}}`, "status"},
		"CustomImage": {
			`nodeConfig: {imageType: CUSTOM_CONTAINERD, nodeImageConfig: {image: hardened, imageProject: images}}`,
			`nodeConfig: {imageType: COS_CONTAINERD, spot: true}`, "config.nodeImageConfig",
		},
		"PodSubnetwork": {
			`networkConfig: {additionalPodNetworkConfigs: [{subnetwork: a, secondaryPodRange: b}]}`,
			`networkConfig: {additionalPodNetworkConfigs: [{networkAttachment: c}]}`, pods + "subnetwork",
		},
		"PodAttachment": {
			`networkConfig: {additionalPodNetworkConfigs: [{networkAttachment: c}]}`,
			`networkConfig: {additionalPodNetworkConfigs: [{subnetwork: a, secondaryPodRange: b}]}`, pods + "networkAttachment",
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool := rows.NewWorld(t).Resource(t, fields.NodePool(), "pool")
			pool.Converge(t, rows.Parse(t, tc.from))
			if rows.At(pool.Live(), tc.without) == nil {
				t.Fatalf("the old pool has no %s", tc.without)
			}
			pool.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
			out := pool.Converge(t, rows.Parse(t, tc.to))
			if len(out.Requests) == 0 || out.Requests[0].Method != fields.CreateNodePool {
				t.Fatalf("want a successor, got %s", rows.Describe(out.Requests))
			}
			if got := rows.At(out.Requests[0].Body.Object("nodePool"), tc.without); got != nil {
				t.Errorf("the successor has %s: %v", tc.without, got)
			}
		})
	}
}

func TestValuesThatGKEWouldRefuseAreNotSent(t *testing.T) {
	cases := map[string]string{
		`upgradeSettings: {blueGreenSettings: {standardRolloutPolicy: {batchNodeCount: 1}, autoscaledRolloutPolicy: {}}}`: "not both",
		`upgradeSettings: {blueGreenSettings: {autoscaledRolloutPolicy: {waitForDrainDuration: 169h}}}`:                   "waitForDrainDuration: must be from 0s to 168h",
		`networkConfig: {additionalPodNetworkConfigs: [{networkAttachment: a, subnetwork: b}]}`:                           "not both",
		`nodeConfig: {guestAccelerator: [{type: a, count: 1, gpuDriverInstallationConfig: {specificVersion: "1"}}]}`:      "set specificVersion when",
		`nodeConfig: {kubeletConfig: {containerLogMaxWorkers: 11}}`:                                                       "containerLogMaxWorkers: must be from 1 to 10",
		`nodeConfig: {kubeletConfig: {containerLogMonitorInterval: 1s}}`:                                                  "containerLogMonitorInterval: must be from 3s",
		`nodeConfig: {linuxNodeConfig: {additionalEtcHosts: [{ip: example.com}]}}`:                                        "ip: must be an IPv4",
		`nodeConfig: {linuxNodeConfig: {customNodeInit: {initScript: {gcsUri: a, gcpSecretManagerSecretUri: b}}}}`:        "not both",
	}
	pool := rows.NewWorld(t).Resource(t, fields.NodePool(), "pool")
	for spec, want := range cases {
		if out := pool.Apply(t, rows.Parse(t, spec)); len(out.Requests) > 0 || !strings.Contains(out.Problem, want) {
			t.Errorf("%s: got %q and %s, want %q and no request", spec, out.Problem, rows.Describe(out.Requests), want)
		}
	}
}

func TestOnlyTheseRollsAreBlueGreen(t *testing.T) {
	var got []string
	for row := range fields.NodePool().Rows() {
		if row.Effect == fields.RollsNodes && row.Reason != fields.ReasonZones && strings.Count(row.Path, ".") < 2 && row.Call.FollowsStrategy {
			got = append(got, row.Name)
		}
	}
	if diff := cmp.Diff(strings.Fields("version machineType diskType diskSizeGb bootDisk storagePools imageType nodeImageConfig"), got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
