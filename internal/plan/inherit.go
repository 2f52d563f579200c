package plan

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/machines"
	"github.com/providergke/provider-gke/internal/manifest"
)

// The rows whose live values a new pool does not simply copy.
var (
	rowMetadataServer  = poolRow("nodeConfig.workloadMetadataConfig.mode")
	rowCgroupMode      = poolRow("nodeConfig.linuxNodeConfig.cgroupMode")
	rowTaints          = poolRow("nodeConfig.taint")
	rowGPUs            = poolRow("nodeConfig.guestAccelerator")
	rowReservation     = poolRow("nodeConfig.reservationAffinity")
	rowReservationType = poolRow("nodeConfig.reservationAffinity.consumeReservationType")
	rowLocationPolicy  = poolRow("autoscaling.locationPolicy")

	rowsOfHyperdisk = poolRows("nodeConfig.bootDisk.provisionedIops", "nodeConfig.bootDisk.provisionedThroughput", "nodeConfig.storagePools")
	rowsOfSSDCounts = poolRows("nodeConfig.localSsdCount", "nodeConfig.localNvmeSsdBlockConfig.localSsdCount",
		"nodeConfig.ephemeralStorageLocalSsdConfig.localSsdCount", "nodeConfig.ephemeralStorageLocalSsdConfig.dataCacheCount",
		"nodeConfig.ephemeralStorageLocalSsdConfig.ephemeralCapacityGb")
	rowsOfSSDUse = poolRows("nodeConfig.localNvmeSsdBlockConfig", "nodeConfig.ephemeralStorageLocalSsdConfig", "nodeConfig.localSsdEncryptionMode",
		"nodeConfig.linuxNodeConfig.swapConfig.dedicatedLocalSsdProfile", "nodeConfig.linuxNodeConfig.swapConfig.ephemeralLocalSsdProfile")
	rowsOfGPUNetworks  = poolRows("nodeConfig.fastSocket", "nodeConfig.gpudirectStrategy", "networkConfig.acceleratorNetworkProfile")
	rowsOfSlice        = poolRows("placementPolicy.tpuTopology", "placementPolicy.policyName", "placementPolicy.type")
	rowsOfProcessor    = poolRows("nodeConfig.minCpuPlatform")
	rowsOfArchitecture = poolRows("nodeConfig.advancedMachineFeatures.threadsPerCore", "nodeConfig.taintConfig")
	rowsOfLinux        = poolRows("nodeConfig.linuxNodeConfig", "nodeConfig.gcfsConfig", "nodeConfig.containerdConfig")
	rowsOfWindows      = poolRows("nodeConfig.windowsNodeConfig")
)

// firstMinorWithoutCgroupV1 is the first minor version whose nodes cannot run cgroup v1.
const firstMinorWithoutCgroupV1 = 35

func poolRows(paths ...string) []*fields.Field { return collect(paths, poolRow) }

// A newPool is a pool that is built from an old one and the spec. Whatever the spec
// names stays as it is. Of the rest, the new pool keeps how the old pool behaves for its
// pods, and drops what suited only the old pool.
//
// Settings that protect the nodes, such as sole tenancy or confidential computing, are
// never dropped. If the new machines cannot have them, GKE says so.
type newPool struct {
	// pool and old are in GKE's JSON.
	pool, old fields.Doc
	spec      fields.Doc
	// changed are the paths in which the spec differs from the old pool.
	changed []string
}

// inherit returns the paths of the old pool's settings that the new pool cannot have.
func (n newPool) inherit() (dropped []string) {
	n.dropSuperseded()
	before := manifest.Observe(fields.NodePool(), n.pool.Clone())
	if !strings.EqualFold(n.pool.Text(rowMachineType.APIPath), n.old.Text(rowMachineType.APIPath)) {
		n.fitMachine()
	}
	if !strings.HasPrefix(n.pool.Text(rowDiskType.APIPath)+n.pool.Text(rowBootDiskType.APIPath), "hyperdisk") {
		n.drop(rowsOfHyperdisk...)
	}
	n.fitSystem()
	n.fitCapacity()
	dropped = missingRows(fields.NodePool().Fields, before, manifest.Observe(fields.NodePool(), n.pool))
	n.keepBehaviour()
	n.dropTaintsOfGKE()
	return dropped
}

// missingRows returns the paths of the outermost rows that have a value before, and none after.
func missingRows(rows []*fields.Field, before, after fields.Doc) (paths []string) {
	for _, row := range rows {
		switch {
		case before.Get(row.Path) == nil:
		case after.Get(row.Path) == nil:
			paths = append(paths, row.Path)
		case row.Type == fields.Block:
			paths = append(paths, missingRows(row.Fields, before, after)...)
		}
	}
	return paths
}

// drop removes the values that the spec does not name.
func (n newPool) drop(rows ...*fields.Field) {
	for _, row := range rows {
		if n.spec.Get(row.Path) == nil {
			n.pool.Delete(row.APIPath)
		}
	}
}

// dropSuperseded removes live values that cannot stand beside those that the spec names.
func (n newPool) dropSuperseded() {
	// GKE shows these twice, and the spec may just have changed only one.
	for plain, nested := range map[*fields.Field]*fields.Field{rowDiskSize: rowBootDiskSize, rowDiskType: rowBootDiskType} {
		if n.spec.Get(nested.Path) != nil {
			n.pool.Delete(plain.APIPath)
		} else {
			n.pool.Delete(nested.APIPath)
		}
	}
	if !strings.HasPrefix(strings.ToUpper(n.pool.Text(rowImageType.APIPath)), "CUSTOM") {
		n.drop(rowImage)
	}
	if n.spec.Get(rowNodeNetworks.Path) != nil {
		n.drop(rowNetworkProfile)
	}
	if slices.Contains(n.changed, rowPoolNetwork.Path) {
		n.drop(rowPoolSubnetwork, rowPodRange)
	}

	built := n.pool.Items(rowPodNetworks.APIPath)
	for i, item := range n.spec.Items(rowPodNetworks.Path) {
		switch wanted := fields.AsDoc(item); {
		case i >= len(built):
		case wanted["networkAttachment"] != nil:
			delete(fields.AsDoc(built[i]), "subnetwork")
			delete(fields.AsDoc(built[i]), "secondaryPodRange")
		case wanted["subnetwork"] != nil, wanted["secondaryPodRange"] != nil:
			delete(fields.AsDoc(built[i]), "networkAttachment")
		}
	}
}

// fitMachine is for a pool whose machine type is not the old one's.
func (n newPool) fitMachine() {
	machine, old := machineOf(n.pool), machineOf(n.old)
	otherFamily := machine.Family != old.Family
	// Without a disk type, GKE picks one that the machine can boot from.
	if !machine.CanBootFrom(n.pool.Text(rowDiskType.APIPath)) || (otherFamily && !machine.Known) {
		n.drop(rowDiskType)
	}
	if otherFamily {
		n.drop(rowsOfProcessor...)
	}
	if machine.Arm() != old.Arm() {
		n.drop(rowsOfArchitecture...)
	}
	if otherFamily && old.TPU() {
		n.drop(rowsOfSlice...)
	}
	// A named reservation holds machines of one type.
	if n.pool.Text(rowReservationType.APIPath) == "SPECIFIC_RESERVATION" {
		n.drop(rowReservation)
	}
	n.fitLocalSSDs(machine, old)
	n.fitGPUs(machine, old)
}

func (n newPool) fitLocalSSDs(machine, old machines.Type) {
	switch {
	case machine.LocalSSDs() == machines.Bundled:
		// The number comes with the machine type. The blocks stay, as they say what the SSDs are for.
		n.drop(rowsOfSSDCounts...)
	case machine.LocalSSDs() == machines.None, old.LocalSSDs() == machines.Bundled:
		n.drop(rowsOfSSDCounts...)
		n.drop(rowsOfSSDUse...)
	}
}

func (n newPool) fitGPUs(machine, old machines.Type) {
	if n.spec.Get(rowGPUs.Path) == nil {
		for _, item := range n.pool.Items(rowGPUs.APIPath) {
			gpu := fields.AsDoc(item)
			stays := machine.Family == old.Family || slices.Contains(machine.GPUs(), gpu.Text("acceleratorType"))
			if !stays {
				n.drop(rowGPUs)
			}
			// The driver and the sharing stay, but the number is the machine type's.
			if count := machine.BuiltInGPUs(); count > 0 {
				gpu["acceleratorCount"] = float64(count)
			}
		}
	}
	hasAccelerators := len(n.pool.Items(rowGPUs.APIPath)) > 0 || machine.HasBuiltInGPUs() || machine.TPU()
	if !hasAccelerators {
		n.drop(rowsOfGPUNetworks...)
	}
}

// fitSystem drops the settings of the old pool's operating system, if the new one runs another.
func (n newPool) fitSystem() {
	switch windows, wasWindows := runsWindows(n.pool), runsWindows(n.old); {
	case windows && !wasWindows:
		n.drop(rowsOfLinux...)
	case wasWindows && !windows:
		n.drop(rowsOfWindows...)
	}
}

func runsWindows(pool fields.Doc) bool { return fields.IsWindows(pool.Text(rowImageType.APIPath)) }

// fitCapacity drops the old way of getting machines, where the spec has chosen another.
func (n newPool) fitCapacity() {
	switch {
	case n.spec.Flag(rowSpot.Path):
		n.drop(rowPreemptible, rowFlexStart, rowQueued)
	case n.spec.Flag(rowPreemptible.Path):
		n.drop(rowSpot, rowFlexStart, rowQueued)
	case startsEmpty(n.pool) && !startsEmpty(n.old):
		n.drop(rowSpot, rowPreemptible, rowLocationPolicy)
		if n.spec.Get(rowReservation.Path) == nil {
			n.pool.Delete(rowReservation.APIPath)
			n.pool.Set(rowReservationType.APIPath, "NO_RESERVATION")
		}
	}
}

// dropTaintsOfGKE removes the taints that GKE adds to the new pool by itself, and refuses to be sent.
func (n newPool) dropTaintsOfGKE() {
	created := fields.Sides{Spec: manifest.Observe(fields.NodePool(), n.pool)}
	if taints := n.pool.Items(rowTaints.APIPath); len(taints) > 0 {
		n.pool.Set(rowTaints.APIPath, slices.DeleteFunc(taints, func(taint any) bool { return rowTaints.Owned(taint, created) }))
	}
}

// keepBehaviour spells out what the old pool does by default, where a new pool's default may be another.
func (n newPool) keepBehaviour() {
	// A pool that is older than its cluster's Workload Identity names no mode. A new
	// pool would get GKE_METADATA, and its pods would lose the node's service account.
	if n.pool.Text(rowMetadataServer.APIPath) == "" {
		n.pool.Set(rowMetadataServer.APIPath, "GCE_METADATA")
	}
	// A new pool would get cgroup v2, under which older runtimes misread their memory limit.
	ranV1 := n.old.Text("config.effectiveCgroupMode") == "EFFECTIVE_CGROUP_MODE_V1"
	mayRunV1 := fields.MinorVersion(n.pool.Text(rowVersion.APIPath)) < firstMinorWithoutCgroupV1 && !runsWindows(n.pool)
	if ranV1 && mayRunV1 && n.old.Text(rowCgroupMode.APIPath) == "" && n.pool.Text(rowCgroupMode.APIPath) == "" {
		n.pool.Set(rowCgroupMode.APIPath, "CGROUP_MODE_V1")
	}
}
