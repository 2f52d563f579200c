package fields

import (
	"errors"
	"maps"
)

func linuxNodeConfigRow() *Field {
	return rolled(ReasonNodeConfig, configUpdate("linuxNodeConfig"), &Field{
		Name: "linuxNodeConfig", Type: Block, Doc: "Settings of the Linux kernel on each node.",
		Fields: []*Field{
			{Name: "sysctls", Type: Map, Doc: "Kernel parameters, such as net.core.somaxconn."},
			// Released: the nodes keep a mode either way, and GKE may go on reporting it.
			{
				Name: "cgroupMode", Type: String, Removal: Release, Ignore: isUnspecified,
				Enum: []string{"CGROUP_MODE_UNSPECIFIED", "CGROUP_MODE_V1", "CGROUP_MODE_V2"},
				Doc:  "The version of control groups.",
			},
			{
				Name: "hugepagesConfig", Type: Block, API: "hugepages", Doc: "Huge pages that are set aside at boot.",
				Fields: []*Field{
					{Name: "hugepageSize1G", Type: Int, API: "hugepageSize1g", Doc: "The number of 1 GiB pages."},
					{Name: "hugepageSize2M", Type: Int, API: "hugepageSize2m", Doc: "The number of 2 MiB pages."},
				},
			},
			{
				Name: "transparentHugepageEnabled", Type: String, Ignore: isUnspecified,
				Enum: prefixed("TRANSPARENT_HUGEPAGE_ENABLED_", "UNSPECIFIED", "ALWAYS", "MADVISE", "NEVER"),
				Doc:  "When the kernel backs memory with transparent huge pages.",
			},
			{
				Name: "transparentHugepageDefrag", Type: String, Ignore: isUnspecified,
				Enum: prefixed("TRANSPARENT_HUGEPAGE_DEFRAG_", "UNSPECIFIED", "ALWAYS", "DEFER", "DEFER_WITH_MADVISE", "MADVISE", "NEVER"),
				Doc:  "When the kernel compacts memory to make a transparent huge page.",
			},
			protection(&Field{
				Name: "nodeKernelModuleLoading", Type: Block, Doc: "Which kernel modules may be loaded.",
				Fields: []*Field{{
					Name: "policy", Type: String, Ignore: isUnspecified,
					Enum: []string{"POLICY_UNSPECIFIED", "ENFORCE_SIGNED_MODULES", "DO_NOT_ENFORCE_SIGNED_MODULES"},
					Doc:  "Whether modules must be signed by Google.",
				}},
			}),
			{
				Name: "accurateTimeConfig", Type: Block, Doc: "How the nodes keep time.",
				Fields: []*Field{{Name: "enablePtpKvmTimeSync", Type: Bool, Doc: "Whether the clock follows the host's through PTP."}},
			},
			swapConfigRow(),
			{Name: "timeZone", Type: String, Check: checkTimeZone, Doc: "The time zone of the nodes, such as Europe/Stockholm."},
			{
				Name: "additionalEtcHosts", Type: List, Doc: "Lines to add to /etc/hosts.",
				Fields: []*Field{
					{Name: "ip", Type: String, Check: checkAddress, Doc: "The address that the name resolves to."},
					{Name: "host", Type: String, Doc: "The name to resolve."},
				},
			},
			resolverRow("additionalEtcResolvConf", "/etc/resolv.conf"),
			resolverRow("additionalEtcSystemdResolvedConf", "/etc/systemd/resolved.conf"),
			{Name: "customNodeInit", Type: Block, Fields: []*Field{initScriptRow()}, Doc: "Code of your own that each node runs as it starts."},
			{
				Name: "diskIoScheduler", Type: Block, Doc: "How the kernel orders reads and writes.",
				Fields: []*Field{
					ioSchedulerRow("nodeSystemIoScheduler", "the disk that the node's system runs from"),
					ioSchedulerRow("nodeAttachedDiskIoScheduler", "attached disks"),
				},
			},
			kernelOverridesRow(),
			{
				Name: "nodeVfioConfig", Type: Block, Doc: "Settings of VFIO, through which programs drive devices such as TPUs.",
				Fields: []*Field{{
					Name: "dmaEntryLimit", Type: Int, Ignore: isZero, Check: between(65535, 4194304),
					Doc: "The most DMA mappings that one container may hold, from 65535 to 4194304.",
				}},
			},
		},
	})
}

func resolverRow(name, file string) *Field {
	return &Field{
		Name: name, Type: List, Doc: "Settings to add to " + file + ".",
		Fields: []*Field{
			{Name: "key", Type: String, Doc: "The name of the setting."},
			{Name: "value", Type: Strings, Doc: "The values of the setting."},
		},
	}
}

func ioSchedulerRow(name, disks string) *Field {
	values := []string{"mq-deadline", "bfq", "kyber", "none"}
	return &Field{Name: name, Type: String, Enum: values, ToAPI: spelledAs(values), Doc: "The scheduler for " + disks + "."}
}

func initScriptRow() *Field {
	const secret = "gcpSecretManagerSecretUri"
	return &Field{
		Name: "initScript", Type: Block, Doc: "A Bash script, from Cloud Storage or from Secret Manager.",
		Check: func(wanted any) error {
			if script := AsDoc(wanted); script[secret] != nil && (script["gcsUri"] != nil || script["gcsGeneration"] != nil) {
				return errors.New("set " + secret + ", or gcsUri and gcsGeneration, not both")
			}
			return nil
		},
		Complete: func(api, wanted Doc) {
			keepOneOf(secret, "gcsUri")(api, wanted)
			keepOneOf(secret, "gcsGeneration")(api, wanted)
		},
		Fields: []*Field{
			{Name: "gcsUri", Type: String, Doc: "The script's gs:// address, which the nodes' service account must be able to read."},
			{Name: "gcsGeneration", Type: Int, Ignore: isZero, Doc: "The generation of that object, which pins its content."},
			{Name: secret, Type: String, Doc: "The path of a secret version that holds the script, by number and not by alias."},
			{Name: "args", Type: Strings, Doc: "The arguments of the script."},
		},
	}
}

func kernelOverridesRow() *Field {
	return &Field{
		Name: "kernelOverrides", Type: Block, Doc: "Kernel settings that are not sysctls.",
		Fields: []*Field{
			{
				Name: "kernelCommandlineOverrides", Type: Block, Doc: "Boot options that give up a protection for speed.",
				Fields: []*Field{
					enumRow("initOnAlloc", "Stops the kernel from zeroing memory as it allocates it.", prefixed("INIT_ON_ALLOC_", "UNSPECIFIED", "OFF")...),
					enumRow("specRstackOverflow", "Turns off the defence against speculative return stack overflow.", prefixed("SPEC_RSTACK_OVERFLOW_", "UNSPECIFIED", "OFF")...),
				},
			},
			featureBlock("lruGen", "The multi-generational LRU, another way to choose which memory pages to reclaim.",
				&Field{Name: "minTtlMs", Type: Int, Doc: "For how many milliseconds a page that was used is safe from being reclaimed."}),
		},
	}
}

func swapConfigRow() *Field {
	return &Field{
		Name: "swapConfig", Type: Block, Complete: completeSwap, Doc: "Swap space, on one of three kinds of disk.",
		Fields: []*Field{
			{Name: "enabled", Type: Bool, Doc: "Whether the nodes have swap."},
			swapShareRow("bootDiskProfile", "the boot disk"),
			swapShareRow("ephemeralLocalSsdProfile", "the local SSDs that hold ephemeral storage"),
			{
				Name: "dedicatedLocalSsdProfile", Type: Block, Doc: "Puts swap on local SSDs of its own.",
				Fields: []*Field{{Name: "diskCount", Type: Int, Ignore: isZero, Doc: "The number of SSDs for swap."}},
			},
			{
				Name: "encryptionConfig", Type: Block, Doc: "Encryption of swap, which is on by default.",
				Fields: []*Field{{Name: "disabled", Type: Bool, Doc: "Leaves swap unencrypted."}},
			},
		},
	}
}

func swapShareRow(name, disk string) *Field {
	return &Field{
		Name: name, Type: Block, Complete: keepOneOf("swapSizeGib", "swapSizePercent"), Doc: "Puts swap on " + disk + ".",
		Fields: []*Field{
			{Name: "swapSizeGib", Type: Int, Ignore: isZero, Doc: "The size of swap in GiB."},
			{Name: "swapSizePercent", Type: Int, Ignore: isZero, Check: atMost(100), Doc: "The size of swap in percent of " + disk + "."},
		},
	}
}

// completeSwap drops live settings that GKE would refuse beside the manifest's:
// a second profile, or any at all once swap is off.
func completeSwap(api, wanted Doc) {
	keepOneOf("bootDiskProfile", "ephemeralLocalSsdProfile", "dedicatedLocalSsdProfile")(api, wanted)
	if !api.Flag("enabled") {
		maps.DeleteFunc(api, func(name string, _ any) bool { return wanted[name] == nil })
	}
}

func prefixed(prefix string, names ...string) []string {
	values := make([]string, len(names))
	for i, name := range names {
		values[i] = prefix + name
	}
	return values
}
