package fields

import (
	"cmp"
	"errors"
	"strings"
)

// machineUpdate carries the machine and its boot disk together, because some
// machine types take only some disk types.
var machineUpdate = &Call{
	Name: "machine", Method: UpdateNodePool, FollowsStrategy: true, Finish: sendOneDiskCopy,
	Sends: []Send{
		{From: "config.machineType", To: "machineType"},
		{From: "config.diskType", To: "diskType"},
		{From: "config.diskSizeGb", To: "diskSizeGb"},
		{From: "config.bootDisk", To: "bootDisk"},
	},
}

func machineRows() []*Field {
	return []*Field{
		{
			Name: "machineType", Type: String, Check: checkMachineType, Doc: "The Compute Engine machine type, such as e2-standard-4.",
			Effect: RollsNodes, Reason: ReasonMachineType, Escalation: otherKindOfMachine, Caveats: []Caveat{strandedVolumes}, Call: machineUpdate,
		},
		{Name: "minCpuPlatform", Type: String, Effect: Replace, Compare: orOmitted("automatic"), Doc: "The oldest processor generation to accept, such as Intel Ice Lake."},
		{
			Name: "advancedMachineFeatures", Type: Block, Effect: Replace, Doc: "Processor features of the nodes.",
			Fields: []*Field{
				{Name: "threadsPerCore", Type: Int, Ignore: isZero, Doc: "The number of threads on each physical core; 1 turns simultaneous multithreading off."},
				offByDefault("enableNestedVirtualization", "Whether the nodes can run virtual machines."),
				{
					Name: "performanceMonitoringUnit", Type: String, Ignore: isUnspecified,
					Enum: []string{"PERFORMANCE_MONITORING_UNIT_UNSPECIFIED", "ARCHITECTURAL", "STANDARD", "ENHANCED"},
					Doc:  "Which hardware performance counters the nodes can read; by default, none.",
				},
			},
		},
		{
			Name: "gpudirectStrategy", Type: String, API: "gpuDirectConfig.gpuDirectStrategy", Effect: Replace,
			Enum: []string{"GPU_DIRECT_STRATEGY_UNSPECIFIED", "RDMA"}, Ignore: isUnspecified,
			Doc: "How GPUs on different nodes reach each other's memory.",
		},
	}
}

func bootDiskRows() []*Field {
	return []*Field{
		{Name: "diskType", Type: String, Effect: RollsNodes, Reason: ReasonDisk, Call: machineUpdate, Doc: "The type of the boot disk, such as pd-balanced."},
		{Name: "diskSizeGb", Type: Int, Effect: RollsNodes, Reason: ReasonDisk, Call: machineUpdate, Ignore: isZero, Doc: "The size of the boot disk in GB."},
		{
			Name: "bootDisk", Type: Block, Effect: RollsNodes, Reason: ReasonDisk, Call: machineUpdate, Doc: "The boot disk of each node.",
			Fields: []*Field{
				{Name: "diskType", Type: String, Read: readBootDiskType, Doc: "The type of the disk, which is the same setting as nodeConfig.diskType."},
				{Name: "sizeGb", Type: Int, Read: readBootDiskSize, Ignore: isZero, Doc: "The size in GB, which is the same setting as nodeConfig.diskSizeGb."},
				{Name: "provisionedIops", Type: Int, Ignore: isZero, Doc: "The I/O operations a second of a Hyperdisk."},
				{Name: "provisionedThroughput", Type: Int, Ignore: isZero, Doc: "The throughput of a Hyperdisk in MiB a second."},
			},
		},
		// Released: GKE cannot tell an empty list from one that was not sent.
		{
			Name: "storagePools", Type: Strings, Effect: RollsNodes, Reason: ReasonDisk, Call: byStrategy(configUpdate("storagePools")), Compare: sameResources,
			Doc: "The Hyperdisk storage pools that boot disks are made in.",
		},
		bootDiskKeyRow(),
		{Name: "enableConfidentialStorage", Type: Bool, Effect: Replace, Doc: "Whether the boot disks are Hyperdisks in confidential mode."},
	}
}

// bootDiskKeyRow takes a word for "no key", since removing the field keeps the key.
func bootDiskKeyRow() *Field {
	const noKey = "none"
	return &Field{
		Name: "bootDiskKmsKey", Type: String, Effect: Replace,
		Doc: "The Cloud KMS key that encrypts the boot disks, or " + noKey + " for a key that Google manages.",
		Compare: &Comparison{
			Doc: sameResource.Doc, Canonical: sameResource.Canonical,
			Equal: byText(func(wanted, live string) bool { return equalResources(wanted, cmp.Or(live, noKey)) }),
		},
		ToAPI: func(key any) any {
			if key == noKey {
				return nil
			}
			return key
		},
	}
}

// Older pools have no bootDisk. Reading that as a difference would roll their nodes.
func readBootDiskType(pool Doc) any {
	for _, path := range []string{"config.bootDisk.diskType", "config.diskType"} {
		if diskType := pool.Text(path); diskType != "" {
			return diskType
		}
	}
	return nil
}

func readBootDiskSize(pool Doc) any {
	for _, path := range []string{"config.bootDisk.sizeGb", "config.diskSizeGb"} {
		if size := pool.Number(path); size != 0 {
			return size
		}
	}
	return nil
}

// checkDiskCopies refuses two values for one setting: meeting either would undo
// the other, and roll the nodes for ever.
func checkDiskCopies(wanted any) error {
	config := AsDoc(wanted)
	if a, b := config.Number("diskSizeGb"), config.Number("bootDisk.sizeGb"); a != 0 && b != 0 && a != b {
		return errors.New("diskSizeGb and bootDisk.sizeGb are one setting; make them equal or remove one")
	}
	if a, b := config.Text("diskType"), config.Text("bootDisk.diskType"); a != "" && b != "" && a != b {
		return errors.New("diskType and bootDisk.diskType are one setting; make them equal or remove one")
	}
	return nil
}

// sendOneDiskCopy folds a new size or type into bootDisk when that is sent too,
// where the live copy would contradict it.
func sendOneDiskCopy(body, live, _ Doc) {
	disk := body.Object("bootDisk")
	if disk == nil {
		return
	}
	for flat, nested := range map[string]string{"diskSizeGb": "sizeGb", "diskType": "diskType"} {
		if value, ok := body[flat]; ok {
			disk[nested] = value
			delete(body, flat)
		}
	}
	if diskType := disk.Text("diskType"); diskType == "" || strings.HasPrefix(diskType, "hyperdisk") {
		return
	}
	// Only a Hyperdisk takes these, so the old disk's values must not come along.
	for _, name := range []string{"provisionedIops", "provisionedThroughput"} {
		if disk.Number(name) == live.Number("config.bootDisk."+name) {
			delete(disk, name)
		}
	}
}

func localDiskRows() []*Field {
	return []*Field{
		{Name: "localSsdCount", Type: Int, Effect: Replace, Doc: "The number of SCSI local SSDs on each node."},
		{
			Name: "localSsdEncryptionMode", Type: String, Effect: Replace, Ignore: isUnspecified,
			Enum: []string{"LOCAL_SSD_ENCRYPTION_MODE_UNSPECIFIED", "STANDARD_ENCRYPTION", "EPHEMERAL_KEY_ENCRYPTION"},
			Doc:  "Which keys encrypt the local SSDs.",
		},
		{
			Name: "ephemeralStorageLocalSsdConfig", Type: Block, Effect: Replace, Doc: "Backs the pods' ephemeral storage with NVMe local SSDs.",
			Fields: []*Field{
				{Name: "localSsdCount", Type: Int, Ignore: isZero, Doc: "The number of SSDs for ephemeral storage; 0 leaves it to the machine type."},
				{Name: "ephemeralCapacityGb", Type: Int, Ignore: isZero, Doc: "How many GB of the SSDs hold ephemeral storage, where the rest is to be raw block devices."},
				{Name: "dataCacheCount", Type: Int, Doc: "The number of SSDs that cache persistent disks."},
			},
		},
		{
			Name: "localNvmeSsdBlockConfig", Type: Block, Effect: Replace, Doc: "Attaches NVMe local SSDs as raw block devices.",
			Fields: []*Field{{Name: "localSsdCount", Type: Int, Ignore: isZero, Doc: "The number of raw SSDs; 0 leaves it to the machine type."}},
		},
		{
			Name: "secondaryBootDisks", Type: List, Effect: Replace, Doc: "Extra disks that bring preloaded data or container images to each node.",
			Fields: []*Field{
				{Name: "diskImage", Type: String, Compare: sameResource, Doc: "The disk image to make the disk from."},
				{Name: "mode", Type: String, Enum: []string{"MODE_UNSPECIFIED", "CONTAINER_IMAGE_CACHE"}, Ignore: isUnspecified, Doc: "CONTAINER_IMAGE_CACHE serves container images from the disk."},
			},
		},
	}
}

// guestAcceleratorRow is released on removal: GKE cannot tell an empty list from one that was not sent.
func guestAcceleratorRow() *Field {
	return &Field{
		Name: "guestAccelerator", Type: List, API: "accelerators", Doc: "The GPUs of each node.",
		Effect: RollsNodes, Reason: ReasonNodeConfig, Call: configUpdate("accelerators"), ToAPI: dropUnusedDriverVersions,
		// Modules write count: 0 for "no GPU", and GKE refuses such an item.
		Owned: func(item any, _ Sides) bool { return isZero(AsDoc(item)["count"], Sides{}) },
		Fields: []*Field{
			{Name: "type", Type: String, API: "acceleratorType", Compare: sameResource, Doc: "The GPU model, such as nvidia-l4."},
			{Name: "count", Type: Int, API: "acceleratorCount", Doc: "The number of GPUs; an item with 0 is left out."},
			{Name: "gpuPartitionSize", Type: String, Removal: Clear, Doc: "The size of the partitions of a multi-instance GPU, such as 1g.5gb."},
			{
				Name: "gpuDriverInstallationConfig", Type: Block, Check: checkDriver, Doc: "Whether GKE installs the GPU driver.",
				Fields: []*Field{
					enumRow("gpuDriverVersion", "Which driver to install, if any.", "GPU_DRIVER_VERSION_UNSPECIFIED", "INSTALLATION_DISABLED", "DEFAULT", "LATEST", specificDriver),
					{Name: "specificVersion", Type: String, Doc: "The version number of the driver, when gpuDriverVersion is SPECIFIC."},
				},
			},
			{
				Name: "gpuSharingConfig", Type: Block, Removal: Clear, Doc: "Lets several containers use one GPU.",
				Fields: []*Field{
					{Name: "gpuSharingStrategy", Type: String, Enum: []string{"GPU_SHARING_STRATEGY_UNSPECIFIED", "TIME_SHARING", "MPS"}, Ignore: isUnspecified, Doc: "How the GPU is shared."},
					{Name: "maxSharedClientsPerGpu", Type: Int, Doc: "The most containers that share one GPU."},
				},
			},
		},
	}
}

const specificDriver = "SPECIFIC"

func checkDriver(wanted any) error {
	driver := AsDoc(wanted)
	if strings.EqualFold(driver.Text("gpuDriverVersion"), specificDriver) != (driver["specificVersion"] != nil) {
		return errors.New("set specificVersion when gpuDriverVersion is SPECIFIC, and only then")
	}
	return nil
}

// dropUnusedDriverVersions removes a live specificVersion that GKE would refuse beside a new mode.
func dropUnusedDriverVersions(accelerators any) any {
	items, _ := accelerators.([]any)
	for _, item := range items {
		if driver := AsDoc(item).Object("gpuDriverInstallationConfig"); driver.Text("gpuDriverVersion") != specificDriver {
			delete(driver, "specificVersion")
		}
	}
	return accelerators
}
