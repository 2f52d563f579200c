package rows_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/rows"
)

// TestEditsAcrossRows covers the rules that tie one row to another. The first
// spec is applied by another object, so that nothing is on record as ours.
func TestEditsAcrossRows(t *testing.T) {
	cases := map[string]struct{ from, to, body string }{
		"ZoneLimitsToTotals": {
			from: `autoscaling: {minNodeCount: 1, maxNodeCount: 3}`,
			to:   `autoscaling: {totalMaxNodeCount: 9}`,
			body: `autoscaling: {enabled: true, totalMaxNodeCount: 9, locationPolicy: BALANCED}`,
		},
		"TotalsToZoneLimits": {
			from: `autoscaling: {totalMinNodeCount: 1, totalMaxNodeCount: 9, locationPolicy: ANY}`,
			to:   `autoscaling: {maxNodeCount: 3}`,
			body: `autoscaling: {enabled: true, maxNodeCount: 3, locationPolicy: ANY}`,
		},
		"OneManagementFlag": {
			from: `management: {autoRepair: false}`,
			to:   `management: {autoUpgrade: false}`,
			body: `management: {autoRepair: false, autoUpgrade: false}`,
		},
		"OneSurgeNumber": {
			from: `upgradeSettings: {maxSurge: 0, maxUnavailable: 1}`,
			to:   `upgradeSettings: {maxUnavailable: 2}`,
			body: `upgradeSettings: {strategy: SURGE, maxSurge: 0, maxUnavailable: 2}`,
		},
		"BlueGreenBesideLeftoverSurge": {
			to:   `upgradeSettings: {strategy: blue_green, maxSurge: 1}`,
			body: `upgradeSettings: {strategy: BLUE_GREEN}`,
		},
		"BlueGreenImplied": {
			to:   `upgradeSettings: {blueGreenSettings: {nodePoolSoakDuration: 1h30m}}`,
			body: `upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {nodePoolSoakDuration: 5400s}}`,
		},
		"SurgeImplied": {
			from: `upgradeSettings: {strategy: BLUE_GREEN}`,
			to:   `upgradeSettings: {maxSurge: 2}`,
			body: `upgradeSettings: {strategy: SURGE, maxSurge: 2, maxUnavailable: 0}`,
		},
		"BackToSurge": {
			from: `upgradeSettings: {strategy: BLUE_GREEN}`,
			to:   `upgradeSettings: {strategy: SURGE, blueGreenSettings: {nodePoolSoakDuration: 60s}}`,
			body: `upgradeSettings: {strategy: SURGE, maxSurge: 1, maxUnavailable: 0}`,
		},
		"OtherBatchSize": {
			from: `upgradeSettings: {blueGreenSettings: {standardRolloutPolicy: {batchNodeCount: 2}}}`,
			to:   `upgradeSettings: {blueGreenSettings: {standardRolloutPolicy: {batchNodeCount: 0, batchPercentage: 0.5}}}`,
			body: `upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {nodePoolSoakDuration: 3600s, standardRolloutPolicy: {batchPercentage: 0.5}}}`,
		},
		"ToAutoscaledRollout": {
			from: `{autoscaling: {maxNodeCount: 5}, upgradeSettings: {blueGreenSettings: {standardRolloutPolicy: {batchNodeCount: 2}}}}`,
			to:   `upgradeSettings: {blueGreenSettings: {autoscaledRolloutPolicy: {}}}`,
			body: `upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {nodePoolSoakDuration: 3600s, autoscaledRolloutPolicy: {waitForDrainDuration: 259200s}}}`,
		},
		"AutoscaledRolloutWithNoWait": {
			from: `{autoscaling: {maxNodeCount: 5}, upgradeSettings: {strategy: BLUE_GREEN}}`,
			to:   `upgradeSettings: {blueGreenSettings: {autoscaledRolloutPolicy: {waitForDrainDuration: 0s}}}`,
			body: `upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {nodePoolSoakDuration: 3600s, autoscaledRolloutPolicy: {waitForDrainDuration: 0s}}}`,
		},
		"FromAutoscaledRollout": {
			from: `{autoscaling: {maxNodeCount: 5}, upgradeSettings: {blueGreenSettings: {autoscaledRolloutPolicy: {}}}}`,
			to:   `upgradeSettings: {blueGreenSettings: {standardRolloutPolicy: {batchNodeCount: 2}}}`,
			body: `upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {nodePoolSoakDuration: 3600s, standardRolloutPolicy: {batchNodeCount: 2}}}`,
		},
		"ToACustomImage": {
			to:   `nodeConfig: {imageType: CUSTOM_CONTAINERD, nodeImageConfig: {image: hardened, imageProject: images}}`,
			body: `{imageType: CUSTOM_CONTAINERD, image: hardened, imageProject: images}`,
		},
		"AwayFromACustomImage": {
			from: `nodeConfig: {imageType: CUSTOM_CONTAINERD, nodeImageConfig: {image: hardened, imageProject: images}}`,
			to:   `nodeConfig: {imageType: COS_CONTAINERD}`,
			body: `imageType: COS_CONTAINERD`,
		},
		"TheWindowsTaintIsNotSent": {
			from: `nodeConfig: {imageType: WINDOWS_LTSC_CONTAINERD, taint: [{key: node.kubernetes.io/os, value: windows, effect: NO_SCHEDULE}]}`,
			to:   `nodeConfig: {taint: [{key: team, effect: NO_SCHEDULE}]}`,
			body: `taints: {taints: [{key: team, effect: NO_SCHEDULE}]}`,
		},
		"AwayFromASpecificDriver": {
			from: `nodeConfig: {machineType: g2-standard-4, guestAccelerator: [{type: nvidia-l4, count: 1, gpuDriverInstallationConfig: {gpuDriverVersion: specific, specificVersion: 570.124.06}}]}`,
			to:   `nodeConfig: {guestAccelerator: [{type: nvidia-l4, count: 1, gpuDriverInstallationConfig: {gpuDriverVersion: LATEST}}]}`,
			body: `accelerators: [{acceleratorType: nvidia-l4, acceleratorCount: 1, gpuDriverInstallationConfig: {gpuDriverVersion: LATEST}}]`,
		},
		"ConfidentialOff": {
			from: `nodeConfig: {machineType: n2d-standard-2, confidentialNodes: {enabled: true}}`,
			to:   `nodeConfig: {confidentialNodes: {enabled: false}}`,
			body: `confidentialNodes: {enabled: false}`,
		},
		"OtherScriptSource": {
			from: `nodeConfig: {linuxNodeConfig: {customNodeInit: {initScript: {gcsUri: "gs://a/b", gcsGeneration: 1}}}}`,
			to:   `nodeConfig: {linuxNodeConfig: {customNodeInit: {initScript: {gcpSecretManagerSecretUri: s}}}}`,
			body: `linuxNodeConfig: {customNodeInit: {initScript: {gcpSecretManagerSecretUri: s}}}`,
		},
		"BothDiskCopies": {
			from: `nodeConfig: {machineType: n4-standard-2, diskSizeGb: 50}`,
			to:   `nodeConfig: {diskSizeGb: 80, bootDisk: {provisionedIops: 4000}}`,
			body: `bootDisk: {diskType: hyperdisk-balanced, sizeGb: 80, provisionedIops: 4000}`,
		},
		"AwayFromHyperdisk": {
			from: `nodeConfig: {machineType: n4-standard-2, bootDisk: {provisionedIops: 4000}}`,
			to:   `nodeConfig: {machineType: n2-standard-2, bootDisk: {diskType: pd-ssd}}`,
			body: `{machineType: n2-standard-2, bootDisk: {diskType: pd-ssd, sizeGb: "100"}}`,
		},
		"SwapOff": {
			from: `nodeConfig: {linuxNodeConfig: {swapConfig: {enabled: true, bootDiskProfile: {swapSizeGib: 5}}}}`,
			to:   `nodeConfig: {linuxNodeConfig: {swapConfig: {enabled: false}}}`,
			body: `linuxNodeConfig: {swapConfig: {enabled: false}}`,
		},
		"OtherSwapProfile": {
			from: `nodeConfig: {linuxNodeConfig: {swapConfig: {enabled: true, bootDiskProfile: {swapSizeGib: 5}}}}`,
			to:   `nodeConfig: {linuxNodeConfig: {swapConfig: {dedicatedLocalSsdProfile: {diskCount: 1}}}}`,
			body: `linuxNodeConfig: {swapConfig: {enabled: true, dedicatedLocalSsdProfile: {diskCount: 1}}}`,
		},
		"OtherSwapUnit": {
			from: `nodeConfig: {linuxNodeConfig: {swapConfig: {enabled: true, bootDiskProfile: {swapSizeGib: 5}}}}`,
			to:   `nodeConfig: {linuxNodeConfig: {swapConfig: {bootDiskProfile: {swapSizePercent: 10}}}}`,
			body: `linuxNodeConfig: {swapConfig: {enabled: true, bootDiskProfile: {swapSizePercent: 10}}}`,
		},
		"KubeletKeepsItsOtherSettings": {
			from: `nodeConfig: {kubeletConfig: {cpuCfsQuota: false}}`,
			to:   `nodeConfig: {kubeletConfig: {cpuManagerPolicy: STATIC}}`,
			body: `kubeletConfig: {cpuManagerPolicy: static, cpuCfsQuota: false, insecureKubeletReadonlyPortEnabled: false, maxParallelImagePulls: 2}`,
		},
		"OthersEntriesStayAndGKEsAreNotSent": {
			from: `nodeConfig: {resourceLabels: {provider-gke-owner: abc}}`,
			to:   `nodeConfig: {resourceLabels: {env: prod, goog-gke-node-pool-provisioning-model: spot}}`,
			body: `resourceLabels: {labels: {env: prod, provider-gke-owner: abc}}`,
		},
		"GPUItemWithCountZero": {
			from: `nodeConfig: {machineType: n1-standard-4}`,
			to:   `nodeConfig: {guestAccelerator: [{type: nvidia-tesla-p4, count: 0}, {type: nvidia-tesla-t4, count: 1}]}`,
			body: `accelerators: [{acceleratorType: nvidia-tesla-t4, acceleratorCount: 1}]`,
		},
		"OneRollForAll": {
			to:   `nodeConfig: {machineType: e2-standard-4, imageType: UBUNTU_CONTAINERD, gvnic: {enabled: true}}`,
			body: `{machineType: e2-standard-4, imageType: UBUNTU_CONTAINERD, gvnic: {enabled: true}}`,
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool := rows.NewWorld(t).Resource(t, fields.NodePool(), "pool")
			pool.Converge(t, rows.Parse(t, tc.from))
			adopter := pool.Adopted()
			adopter.Converge(t, fields.Doc{})
			out := adopter.Converge(t, rows.Parse(t, tc.to))
			if len(out.Requests) != 1 {
				t.Fatalf("want one request, got %v", out.Requests)
			}
			delete(out.Requests[0].Body, "etag")
			if diff := cmp.Diff(rows.Parse(t, tc.body), out.Requests[0].Body); diff != "" {
				t.Errorf("body: -want +got:\n%s", diff)
			}
		})
	}
}

// Meeting either of two sizes would undo the other, and roll the nodes for ever.
func TestContradictoryDiskCopiesRollNothing(t *testing.T) {
	pool := rows.NewWorld(t).Resource(t, fields.NodePool(), "pool")
	pool.Converge(t, rows.Parse(t, `nodeConfig: {diskSizeGb: 100, bootDisk: {sizeGb: 100}}`))
	out := pool.Apply(t, rows.Parse(t, `nodeConfig: {diskSizeGb: 200, bootDisk: {sizeGb: 100}}`))
	if len(out.Requests) > 0 || !strings.Contains(out.Problem, "diskSizeGb and bootDisk.sizeGb") {
		t.Errorf("want both fields named and no request, got %q and %v", out.Problem, out.Requests)
	}
}

// TestCopiedSpecs fills a spec from the live pool, as late initialization does,
// once for each sample. It must cause no write, and must rebuild the pool.
func TestCopiedSpecs(t *testing.T) {
	table := fields.NodePool()
	for _, sample := range rows.Samples(t, table) {
		if sample.Call == rows.Refused {
			continue
		}
		t.Run(sample.Row.Path, func(t *testing.T) {
			t.Parallel()
			world := rows.NewWorld(t)
			pool := world.Resource(t, table, "pool")
			spec := pool.Converge(t, sample.Spec(sample.Second)).Observed
			addZeros(table.Fields, spec)
			if !spec.Flag("management.autoUpgrade") {
				delete(spec, "version")
			}

			newer := "1.34.3-gke.1300"
			if err := errors.Join(world.Sim.AutoUpgrade(pool.Ref.WithPool(""), newer), world.Sim.AutoUpgrade(pool.Ref, newer)); err != nil {
				t.Fatal(err)
			}
			if out := pool.Adopted().Converge(t, spec); len(out.Requests) > 0 {
				t.Errorf("taking the pool over caused %v", out.Requests)
			}

			if err := world.Sim.Delete(pool.Ref); err != nil {
				t.Fatal(err)
			}
			if out := pool.Converge(t, spec); len(out.Requests) != 1 {
				t.Errorf("rebuilding the pool took %v", out.Requests)
			}
		})
	}
}

// addZeros spells out what GKE omits in the blocks that it has, as Terraform's state does.
func addZeros(table []*fields.Field, doc fields.Doc) {
	zeros := map[fields.Type]any{fields.String: "", fields.Int: 0.0, fields.Float: 0.0, fields.Bool: false}
	for _, row := range table {
		if block := doc.Object(row.Name); block != nil {
			addZeros(row.Fields, block)
		}
		// A false that is not GKE's default is the user's opinion, and Terraform has no Presence row.
		if zero, ok := zeros[row.Type]; ok && doc[row.Name] == nil && row.Absent != true && !row.Presence {
			doc[row.Name] = zero
		}
	}
}
