package rows_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/test/rows"
)

const (
	flexStartPool = `autoscaling: {maxNodeCount: 4}, nodeConfig: {machineType: g2-standard-4, flexStart: true}`
	slicePool     = `placementPolicy: {tpuTopology: 2x2x4}, nodeConfig: {machineType: ct5p-hightpu-4t}`
)

func parseFields(t *testing.T, text string) fields.Doc {
	t.Helper()
	return rows.Parse(t, "{"+text+"}")
}

func TestSpecsThatCannotBeCreated(t *testing.T) {
	cases := map[string]struct{ spec, says string }{
		"PersistentDiskOnN4": {`nodeConfig: {machineType: n4-standard-4, diskType: pd-balanced}`, "nodeConfig.diskType: n4 machines cannot boot from pd-balanced"},
		"OtherCopyOfTheDisk": {`nodeConfig: {machineType: c4-standard-4, bootDisk: {diskType: pd-ssd}}`, "nodeConfig.bootDisk.diskType: c4 machines"},
		"LocalSSDsOnN4":      {`nodeConfig: {machineType: n4-standard-4, localSsdCount: 1}`, "nodeConfig.localSsdCount: "},
		"L4OnN2":             {`nodeConfig: {machineType: n2-standard-4, guestAccelerator: [{type: nvidia-l4, count: 1}]}`, "nodeConfig.guestAccelerator: n2 machines cannot have nvidia-l4"},
		"WindowsOnArm":       {`nodeConfig: {machineType: t2a-standard-4, imageType: windows_ltsc_containerd}`, "nodeConfig.imageType: Windows"},
		"SpotAndPreemptible": {`nodeConfig: {spot: true, preemptible: true}`, "nodeConfig.preemptible: "},
		"SixTags":            {`nodeConfig: {resourceManagerTags: {a: v, b: v, c: v, d: v, e: v, f: v}}`, "nodeConfig.resourceManagerTags: a pool takes at most 5"},
		"FixedFlexStart":     {`nodeConfig: {flexStart: true}`, "nodeConfig.flexStart: a flex-start pool needs autoscaling"},
		"FlexStartWithNodes": {`initialNodeCount: 1, ` + flexStartPool, "initialNodeCount: "},
		"BalancedFlexStart":  {`autoscaling: {maxNodeCount: 4, locationPolicy: BALANCED}, nodeConfig: {flexStart: true}`, "autoscaling.locationPolicy: must be ANY"},
		"SpotFlexStart":      {`autoscaling: {maxNodeCount: 4}, nodeConfig: {flexStart: true, spot: true}`, "nodeConfig.spot: "},
		"QueuedReservation":  {`queuedProvisioning: {enabled: true}, nodeConfig: {reservationAffinity: {consumeReservationType: ANY_RESERVATION}}`, "must be NO_RESERVATION"},
		"PartOfASlice":       {`nodeCount: 3, ` + slicePool, "nodeCount: must be 4"},
		"SliceMaximum":       {`autoscaling: {maxNodeCount: 8}, ` + slicePool, "autoscaling.maxNodeCount: must be 4"},
		"NoAutoscalerForRoll": {
			`upgradeSettings: {blueGreenSettings: {autoscaledRolloutPolicy: {}}}`, "autoscaledRolloutPolicy: needs autoscaling",
		},
		"NoMachineType":     {`nodeConfig: {machineType: e2 medium}`, "is not a valid machine type"},
		"MachineInCapitals": {`nodeConfig: {machineType: E2-MEDIUM}`, "must be a name in lower case"},
		"NoTimeZone":        {`nodeConfig: {linuxNodeConfig: {timeZone: Europe/Stokholm}}`, "is not an IANA zone"},
		"OtherRegion":       {`location: us-central1, nodeLocations: [europe-west1-b]`, "is not a zone of the cluster's region, us-central1"},
		"SoakOfEightDays":   {`upgradeSettings: {blueGreenSettings: {nodePoolSoakDuration: 192h}}`, "nodePoolSoakDuration: must be from 0s to 168h"},
	}
	table := fields.NodePool()
	pool := rows.NewWorld(t).Resource(t, table, "pool")
	for name, tc := range cases {
		spec := parseFields(t, tc.spec)
		if out := pool.Apply(t, spec); len(out.Requests) > 0 || !strings.Contains(out.Problem, tc.says) {
			t.Errorf("%s: got %q and %s, want %q and no request", name, out.Problem, rows.Describe(out.Requests), tc.says)
		}
		// This is what the plugin's validate reports.
		problems := manifest.Problems(table, manifest.NewSpec(table, spec, nil))
		if len(problems) != 1 || !strings.Contains(fmt.Sprint(problems[0].Row.Path, ": ", problems[0].Err), tc.says) {
			t.Errorf("%s: the spec alone has the problems %v", name, problems)
		}
	}
}

func TestEditsThatTheLivePoolCannotTake(t *testing.T) {
	cases := map[string]struct {
		from, to, says string
		// onlyPool is set for fields that a Cluster does not have.
		onlyPool bool
	}{
		"DiskThatIsNotInTheSpec": {
			from: `nodeConfig: {machineType: e2-standard-4}`, to: `nodeConfig: {machineType: n4-standard-4}`,
			says: "nodeConfig.diskType: n4 machines cannot boot from pd-balanced, nor attach volumes of that type; set it to hyperdisk-balanced",
		},
		"GPUOnTheLiveMachine": {
			from: `nodeConfig: {machineType: n2-standard-4}`, to: `nodeConfig: {guestAccelerator: [{type: nvidia-l4, count: 1}]}`,
			says: "nodeConfig.guestAccelerator: n2 machines cannot have nvidia-l4",
		},
		"LocalSSDsThatStay": {
			from: `nodeConfig: {machineType: n2-standard-4, localSsdCount: 1}`, to: `nodeConfig: {machineType: n4-standard-4, diskType: hyperdisk-balanced}`,
			says: "nodeConfig.localSsdCount",
		},
		"X86ToArm": {
			from: `nodeConfig: {machineType: e2-standard-4}`, to: `nodeConfig: {machineType: t2a-standard-4}`,
			says: "a pool cannot go between x86 and Arm",
		},
		"WindowsOnTheLiveMachine": {
			from: `nodeConfig: {machineType: t2a-standard-4}`, to: `nodeConfig: {imageType: WINDOWS_LTSC_CONTAINERD}`,
			says: "nodeConfig.imageType: Windows",
		},
		"ResizeOfASlice":      {from: slicePool, to: `nodeCount: 2`, says: "nodeCount: must be 4", onlyPool: true},
		"FlexStartsAutoscale": {from: flexStartPool, to: `nodeConfig: {flexStart: true}`, says: "needs autoscaling", onlyPool: true},
	}
	for name, tc := range cases {
		for _, table := range fields.Tables() {
			if tc.onlyPool && table != fields.NodePool() {
				continue
			}
			t.Run(name+"/"+table.Kind, func(t *testing.T) {
				t.Parallel()
				r := rows.NewWorld(t).Resource(t, table, "pool")
				r.Converge(t, parseFields(t, tc.from))
				if out := r.Apply(t, parseFields(t, tc.to)); len(out.Requests) > 0 || !strings.Contains(out.Problem, tc.says) {
					t.Errorf("got %q and %s, want %q and no request", out.Problem, rows.Describe(out.Requests), tc.says)
				}
			})
		}
	}
}

func TestAMoveToN4WithItsDiskIsOneRoll(t *testing.T) {
	pool := rows.NewWorld(t).Resource(t, fields.NodePool(), "pool")
	pool.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
	pool.Converge(t, parseFields(t, `nodeConfig: {machineType: e2-standard-4}`))
	if out := pool.Apply(t, parseFields(t, `nodeConfig: {machineType: n4-standard-4}`)); len(out.Requests) > 0 {
		t.Errorf("a missing diskType caused %s", rows.Describe(out.Requests))
	}
	out := pool.Converge(t, parseFields(t, `nodeConfig: {machineType: n4-standard-4, diskType: hyperdisk-balanced}`))
	if got := rows.Describe(out.Requests); got != "nodePools.update diskType machineType" {
		t.Errorf("got %s", got)
	}
}

func TestAFlexStartPoolWithSurgeSettingsIsQuiet(t *testing.T) {
	pool := rows.NewWorld(t).Resource(t, fields.NodePool(), "pool")
	out := pool.Converge(t, parseFields(t, `upgradeSettings: {maxSurge: 1}, `+flexStartPool))
	if len(out.Requests) != 1 || !strings.Contains(out.Drifted, "upgradeSettings change nothing") {
		t.Errorf("got %s and %q, want the creation alone, and a note", rows.Describe(out.Requests), out.Drifted)
	}
}

// describeAt prints the values at some paths of a pool in GKE's JSON.
func describeAt(pool fields.Doc, paths map[string]string) map[string]string {
	values := map[string]string{}
	for path := range paths {
		values[path] = ""
		if value := rows.At(pool, path); value != nil {
			values[path] = fmt.Sprint(value)
		}
	}
	return values
}

func TestWhatASuccessorInherits(t *testing.T) {
	const (
		newPool = `maxPodsPerNode: 32, `
		gpuType = "config.accelerators[].acceleratorType"
		l4      = `guestAccelerator: [{type: nvidia-l4, count: 1, gpuDriverInstallationConfig: {gpuDriverVersion: LATEST}}]`
	)
	cases := map[string]struct {
		from, to string
		// grown is the size that the autoscaler has given the old pool.
		grown int64
		// want is the successor as it is sent, by path; "" stands for nothing.
		want map[string]string
	}{
		"N2ToN4": {
			from: `nodeCount: 2, nodeConfig: {machineType: n2-standard-4, minCpuPlatform: Intel Ice Lake, localSsdCount: 1}`,
			to:   newPool + `nodeConfig: {machineType: n4-standard-4}`,
			want: map[string]string{"config.diskType": "", "config.minCpuPlatform": "", "config.localSsdCount": "", "config.diskSizeGb": "100", "initialNodeCount": "2"},
		},
		"DiskThatStillFits": {
			from: `nodeConfig: {machineType: n2-standard-4, diskType: pd-ssd}`, to: newPool + `nodeConfig: {machineType: n2d-standard-4}`,
			want: map[string]string{"config.diskType": "pd-ssd"},
		},
		"N4ToN2": {
			from: `nodeConfig: {machineType: n4-standard-4, bootDisk: {provisionedIops: 4000}}`, to: newPool + `nodeConfig: {machineType: n2-standard-4}`,
			want: map[string]string{"config.diskType": "", "config.bootDisk.provisionedIops": ""},
		},
		"G2ToA2": {
			from: `nodeConfig: {machineType: g2-standard-4, ` + l4 + `}`, to: `nodeConfig: {machineType: a2-highgpu-1g}`,
			want: map[string]string{gpuType: ""},
		},
		"LargerG2": {
			from: `nodeConfig: {machineType: g2-standard-4, ` + l4 + `}`, to: newPool + `nodeConfig: {machineType: g2-standard-24}`,
			want: map[string]string{"config.accelerators[].acceleratorCount": "2", "config.accelerators[].gpuDriverInstallationConfig.gpuDriverVersion": "LATEST"},
		},
		"N1WithAT4ToE2": {
			from: `nodeConfig: {machineType: n1-standard-4, ephemeralStorageLocalSsdConfig: {localSsdCount: 1}, guestAccelerator: [{type: nvidia-tesla-t4, count: 1}]}`,
			to:   `nodeConfig: {machineType: e2-standard-4}`,
			want: map[string]string{gpuType: "", "config.ephemeralStorageLocalSsdConfig": "", "config.taints[].key": ""},
		},
		"GPUsOnTheSameMachine": {
			from: `nodeConfig: {machineType: n1-standard-4, guestAccelerator: [{type: nvidia-tesla-t4, count: 2}]}`, to: `maxPodsPerNode: 32`,
			want: map[string]string{gpuType: "nvidia-tesla-t4"},
		},
		"X86ToArm": {
			from: `nodeConfig: {machineType: n2-standard-4, reservationAffinity: {consumeReservationType: SPECIFIC_RESERVATION, key: k, values: [a]}}`,
			to:   `nodeConfig: {machineType: c4a-standard-4, diskType: hyperdisk-balanced}`,
			want: map[string]string{"config.machineType": "c4a-standard-4", "config.reservationAffinity": ""},
		},
		"Windows": {
			from: `nodeConfig: {imageType: WINDOWS_LTSC_CONTAINERD, windowsNodeConfig: {osversion: OS_VERSION_LTSC2022}}`, to: `maxPodsPerNode: 32`,
			want: map[string]string{"config.windowsNodeConfig.osVersion": "OS_VERSION_LTSC2022"},
		},
		"WindowsToLinux": {
			from: `nodeConfig: {imageType: WINDOWS_LTSC_CONTAINERD, windowsNodeConfig: {osversion: OS_VERSION_LTSC2022}}`,
			to:   newPool + `nodeConfig: {imageType: COS_CONTAINERD}`,
			want: map[string]string{"config.windowsNodeConfig.osVersion": ""},
		},
		"FlexStart": {
			from: flexStartPool, to: newPool + `upgradeSettings: {maxSurge: 1}, ` + flexStartPool, grown: 3,
			want: map[string]string{"initialNodeCount": "0", "autoscaling.maxNodeCount": "4"},
		},
		"Queued": {
			from: `autoscaling: {maxNodeCount: 4}, queuedProvisioning: {enabled: true}`,
			to:   newPool + `autoscaling: {maxNodeCount: 4}, queuedProvisioning: {enabled: true}`, grown: 3,
			want: map[string]string{"initialNodeCount": "0", "queuedProvisioning.enabled": "true"},
		},
		"OnDemandToFlexStart": {
			from: `autoscaling: {maxNodeCount: 4}, nodeConfig: {machineType: g2-standard-4}`, to: newPool + flexStartPool, grown: 3,
			want: map[string]string{"initialNodeCount": "0", "autoscaling.locationPolicy": "", "config.reservationAffinity.consumeReservationType": "NO_RESERVATION"},
		},
		"SameSlice": {from: slicePool, to: newPool + slicePool, want: map[string]string{"initialNodeCount": "4"}},
		"LargerSlice": {
			from: `nodeCount: 4, ` + slicePool, to: `nodeCount: 8, placementPolicy: {tpuTopology: 2x4x4}`,
			want: map[string]string{"initialNodeCount": "8"},
		},
		"SmallerAutoscaledSlice": {
			from: `autoscaling: {maxNodeCount: 4}, ` + slicePool, to: `autoscaling: {maxNodeCount: 2}, placementPolicy: {tpuTopology: 2x2x2}`, grown: 4,
			want: map[string]string{"initialNodeCount": "2", "autoscaling.maxNodeCount": "2"},
		},
		"EvictingTaint": {
			from: `nodeCount: 2`, to: newPool + `nodeConfig: {taint: [{key: a, effect: NO_EXECUTE}]}`,
			want: map[string]string{"config.taints[].effect": "NO_EXECUTE"},
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			world := rows.NewWorld(t)
			pool := world.Resource(t, fields.NodePool(), "pool")
			// The old pool has its values from initProvider, so that the spec never had them.
			pool.Init = parseFields(t, tc.from)
			pool.Converge(t, fields.Doc{})
			pool.Init = nil
			if tc.grown > 0 {
				mustDrive(t, world.Sim.Autoscale(pool.Ref, tc.grown))
			}
			pool.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
			out := pool.Converge(t, parseFields(t, tc.to))

			facts, disruption := world.Sim.Facts(pool.Ref.WithPool("")), world.Sim.Disruption(pool.Ref.WithPool(""))
			if out.Requests[0].Method != fields.CreateNodePool || facts.Created != 2 || facts.Deleted != 1 || disruption.Rebuilt+disruption.Evicted > 0 {
				t.Fatalf("want one successor, and the old pool left alone until it goes; got %s", rows.Describe(out.Requests))
			}
			if diff := cmp.Diff(tc.want, describeAt(out.Requests[0].Body.Object("nodePool"), tc.want)); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func mustDrive(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestASuccessorCanBeReplacedForItsArchitecture(t *testing.T) {
	pool := rows.NewWorld(t).Resource(t, fields.NodePool(), "pool")
	pool.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
	for _, machine := range []string{"e2-standard-4", "t2a-standard-4", "e2-standard-4"} {
		if out := pool.Converge(t, parseFields(t, `nodeConfig: {machineType: `+machine+`}`)); out.Observed.Text("nodeConfig.machineType") != machine {
			t.Fatalf("the pool runs %v, want %s", out.Observed["nodeConfig"], machine)
		}
	}
}

func TestASuccessorThatGKEWouldRefuseIsNotCreated(t *testing.T) {
	pool := rows.NewWorld(t).Resource(t, fields.NodePool(), "pool")
	pool.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
	pool.Converge(t, parseFields(t, `nodeConfig: {imageType: WINDOWS_LTSC_CONTAINERD}`))
	out := pool.Apply(t, parseFields(t, `nodeConfig: {machineType: t2a-standard-4}`))
	if want := "cannot replace the pool: nodeConfig.imageType: Windows"; len(out.Requests) > 0 || !strings.Contains(out.Problem, want) {
		t.Errorf("got %q and %s, want %q and no request", out.Problem, rows.Describe(out.Requests), want)
	}
}

func TestASuccessorKeepsTheNodesMetadataServer(t *testing.T) {
	world := rows.NewWorld(t)
	pool := world.Resource(t, fields.NodePool(), "pool")
	pool.Converge(t, fields.Doc{})
	// The pool is older than its cluster's Workload Identity.
	mustDrive(t, world.Sim.Patch(pool.Ref, gkesim.Doc{"config": gkesim.Doc{"workloadMetadataConfig": nil}}))

	pool.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
	if mode := pool.Converge(t, parseFields(t, `maxPodsPerNode: 32`)).Observed.Text("nodeConfig.workloadMetadataConfig.mode"); mode != "GCE_METADATA" {
		t.Errorf("the successor has %q", mode)
	}
}

func TestAMachineTypeThatComputeLacksIsNeverSent(t *testing.T) {
	const typo = `nodeConfig: {machineType: n2-standrd-4}`
	cases := map[string]struct {
		table  *fields.Table
		exists bool
		edit   string
	}{
		"Creation":         {fields.NodePool(), false, typo},
		"Roll":             {fields.NodePool(), true, typo},
		"Successor":        {fields.NodePool(), true, `maxPodsPerNode: 32, ` + typo},
		"ClustersCreation": {fields.Cluster(), false, typo},
		"DefaultPoolsRoll": {fields.Cluster(), true, typo},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rows.NewWorld(t).Resource(t, tc.table, "pool")
			r.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
			if tc.exists {
				r.Converge(t, fields.Doc{})
			}
			out := r.Apply(t, parseFields(t, tc.edit))
			if want := "nodeConfig.machineType: Compute Engine has no machine type"; len(out.Requests) > 0 || !strings.Contains(out.Problem, want) {
				t.Errorf("got %q and %s, want %q and no request", out.Problem, rows.Describe(out.Requests), want)
			}
			r.Converge(t, parseFields(t, strings.Replace(tc.edit, "standrd", "standard", 1)))
		})
	}
}

func TestOnlyAnEditDowngradesUnderAPoolsExclusion(t *testing.T) {
	const excluded = `maintenancePolicy: {exclusionUntilEndOfSupport: {enabled: true}}, `
	world := rows.NewWorld(t)
	pool := world.Resource(t, fields.NodePool(), "pool")
	pool.Converge(t, parseFields(t, `version: "1.33"`))

	older := parseFields(t, excluded+`version: "1.32"`)
	if got := rows.Describe(pool.Converge(t, older).Requests); got != "nodePools.update maintenancePolicy; nodePools.update nodeVersion" {
		t.Errorf("lowering the version caused %q, want the exclusion and then the downgrade", got)
	}

	mustDrive(t, world.Sim.AutoUpgrade(pool.Ref, gkesim.DefaultVersion))
	if out := pool.Converge(t, older); len(out.Requests) > 0 {
		t.Errorf("an upgrade in GKE caused %s", rows.Describe(out.Requests))
	}
}
