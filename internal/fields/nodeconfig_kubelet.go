package fields

import "time"

func kubeletConfigRow() *Field {
	return rolled(ReasonNodeConfig, configUpdate("kubeletConfig"), &Field{
		Name: "kubeletConfig", Type: Block, Doc: "Settings of the kubelet on each node.",
		Fields: []*Field{
			{Name: "allowedUnsafeSysctls", Type: Strings, Compare: asSet, Doc: "Unsafe sysctls, or patterns such as net.*, that pods may set."},
			{Name: "containerLogMaxFiles", Type: Int, Ignore: isZero, Doc: "The most log files kept for a container."},
			{Name: "containerLogMaxSize", Type: String, Doc: "The size at which a container's log is rotated, such as 50Mi."},
			{Name: "containerLogMaxWorkers", Type: Int, Ignore: isZero, Check: between(1, 10), Doc: "The most logs that are rotated at once, from 1 to 10."},
			{
				Name: "containerLogMonitorInterval", Type: String, Compare: sameDuration, ToAPI: toSeconds, Check: durationWithin(3*time.Second, 5*time.Minute),
				Doc: "How often logs are checked for their size, from 3s to 5m.",
			},
			{Name: "cpuCfsQuota", Type: Bool, Absent: true, Sibling: true, Removal: Reset, ResetTo: true, Doc: "Whether containers are throttled at their CPU limits."},
			kubeletDurationRow("cpuCfsQuotaPeriod", "The period over which CPU limits are measured, such as 100ms."),
			kubeletChoiceRow("cpuManagerPolicy", "Whether Guaranteed pods get CPUs of their own (static).", "none", "static"),
			{
				Name: "crashLoopBackOff", Type: Block, Doc: "How crashing containers are restarted.",
				Fields: []*Field{kubeletDurationRow("maxContainerRestartPeriod", "The longest wait between two restarts.")},
			},
			{Name: "evictionMaxPodGracePeriodSeconds", Type: Int, Doc: "The most seconds that a pod gets to stop in a soft eviction."},
			{
				Name: "evictionMinimumReclaim", Type: Block, Doc: "How much an eviction must free, as percentages.",
				Fields: evictionRows(func(name, signal string) *Field {
					return &Field{Name: name, Type: String, Doc: "The least to reclaim of " + signal + "."}
				}),
			},
			{
				Name: "evictionSoft", Type: Block, Doc: "The levels below which pods are evicted after a grace period.",
				Fields: evictionRows(func(name, signal string) *Field {
					return &Field{Name: name, Type: String, Doc: "The threshold for " + signal + "."}
				}),
			},
			{
				Name: "evictionSoftGracePeriod", Type: Block, Doc: "How long a soft threshold must be crossed before pods are evicted.",
				Fields: evictionRows(func(name, signal string) *Field {
					return kubeletDurationRow(name, "The grace period for "+signal+".")
				}),
			},
			{Name: "imageGcHighThresholdPercent", Type: Int, Ignore: isZero, Check: atMost(100), Doc: "The disk usage in percent above which unused images are removed."},
			{Name: "imageGcLowThresholdPercent", Type: Int, Ignore: isZero, Check: atMost(100), Doc: "The disk usage in percent at which removing images stops."},
			kubeletDurationRow("imageMaximumGcAge", "How long an image may go unused before it is removed."),
			kubeletDurationRow("imageMinimumGcAge", "How long an unused image is kept at least."),
			{
				Name: "insecureKubeletReadonlyPortEnabled", Type: String, Enum: []string{"TRUE", "FALSE"},
				ToAPI: textToBool, FromAPI: boolToText, Compare: orOmitted("FALSE"), Removal: Reset, ResetTo: "FALSE",
				Doc: "Whether the kubelet serves its unauthenticated port 10255.",
			},
			// Released: GKE always fills in a number.
			{Name: "maxParallelImagePulls", Type: Int, Ignore: isZero, Removal: Release, Doc: "The most images that a node pulls at once."},
			{
				Name: "memoryManager", Type: Block, Doc: "How memory is assigned to pods on NUMA machines.",
				Fields: []*Field{kubeletChoiceRow("policy", "Whether Guaranteed pods get memory from as few NUMA nodes as possible (Static).", "None", "Static")},
			},
			{Name: "podPidsLimit", Type: Int, Ignore: isZero, Doc: "The most processes in one pod."},
			{
				Name: "reservedResourcesConfig", Type: Block, Doc: "What each node keeps from pods for its own daemons; by default, GKE works it out.",
				Fields: []*Field{
					{Name: "cpuReservedMillicore", Type: Int, Ignore: isZero, Doc: "The CPU to keep, in thousandths of a core."},
					{Name: "memoryReservedMib", Type: Int, Ignore: isZero, Doc: "The memory to keep, in MiB."},
					{Name: "effectiveCpuReservedMillicore", Type: Int, Effect: Output, Doc: "The CPU that is kept, whoever chose it."},
					{Name: "effectiveMemoryReservedMib", Type: Int, Effect: Output, Doc: "The memory that is kept, whoever chose it."},
				},
			},
			{Name: "reservedSystemCpus", Type: String, Doc: "The numbers of the CPUs that are kept for the system, such as 0-3 or 0,1."},
			{Name: "shutdownGracePeriodCriticalPodsSeconds", Type: Int, Doc: "The seconds of the shutdown grace period that are kept for critical pods."},
			{Name: "shutdownGracePeriodSeconds", Type: Int, Doc: "The seconds for which a Spot node delays its shutdown so that pods can stop."},
			{Name: "singleProcessOomKill", Type: Bool, Doc: "Whether running out of memory kills one process rather than the whole container."},
			{
				Name: "topologyManager", Type: Block, Doc: "How CPUs, memory and devices are aligned on NUMA machines.",
				Fields: []*Field{
					kubeletChoiceRow("policy", "How strictly alignment is required.", "none", "best-effort", "restricted", "single-numa-node"),
					kubeletChoiceRow("scope", "Whether each container or the whole pod is aligned.", "container", "pod"),
				},
			},
		},
	})
}

// kubeletDurationRow is a duration that GKE hands to the kubelet as written.
func kubeletDurationRow(name, doc string) *Field {
	return &Field{Name: name, Type: String, Doc: doc, Compare: sameDuration, Check: checkDuration}
}

// kubeletChoiceRow is an Enum in the kubelet's own spelling, whose first value is the default.
func kubeletChoiceRow(name, doc string, values ...string) *Field {
	return &Field{Name: name, Type: String, Doc: doc, Enum: values, ToAPI: spelledAs(values), Compare: orOmitted(values[0])}
}

func evictionRows(row func(name, signal string) *Field) []*Field {
	return []*Field{
		row("imagefsAvailable", "free space on the image file system"),
		row("imagefsInodesFree", "free inodes on the image file system"),
		row("memoryAvailable", "free memory"),
		row("nodefsAvailable", "free space on the node's file system"),
		row("nodefsInodesFree", "free inodes on the node's file system"),
		row("pidAvailable", "free process IDs"),
	}
}
