package fields

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/machines"
)

func nodeLabelRows() []*Field {
	resourceLabels := poolUpdate("resourceLabels", "config.resourceLabels", "resourceLabels.labels")
	return []*Field{
		{
			Name: "labels", Type: Map, Doc: "Kubernetes labels of each node.", Owned: isSandboxLabel, Check: checkNodeLabels,
			Effect: InPlace, Removal: Clear, Call: poolUpdate("labels", "config.labels", "labels.labels"),
		},
		{
			Name: "taint", Type: List, API: "taints", Doc: "Kubernetes taints of each node.",
			Key: []string{"key", "effect"}, Shared: true, Owned: isGKETaint, Check: checkTaints, Fields: taintRows(),
			Effect: InPlace, Escalation: evictingTaint, Removal: Clear, Call: poolUpdate("taints", "config.taints", "taints.taints"),
		},
		{
			Name: "effectiveTaints", Type: List, API: NoAPI, Effect: Output, Fields: taintRows(),
			Read: func(pool Doc) any { return CloneValue(pool.Get("config.taints")) },
			Doc:  "All taints of the nodes, including those that GKE adds.",
		},
		{
			Name: "taintConfig", Type: Block, Doc: "Which taints GKE adds by itself.",
			Effect: InPlace, Removal: Clear, Call: configUpdate("taintConfig"),
			Fields: []*Field{{
				Name: "architectureTaintBehavior", Type: String, Ignore: isUnspecified,
				Enum: []string{"ARCHITECTURE_TAINT_BEHAVIOR_UNSPECIFIED", "NONE", "ARM"},
				Doc:  "Whether Arm nodes are tainted with their architecture (ARM) or not (NONE).",
			}},
		},
		{
			Name: "tags", Type: Strings, Doc: "Network tags of each node, for firewall rules and routes.", Shared: true, Check: checkNetworkTags,
			Effect: InPlace, Removal: Clear, Call: poolUpdate("tags", "config.tags", "tags.tags"),
		},
		{
			Name: "resourceManagerTags", Type: Map, API: "resourceManagerTags.tags", Doc: "Up to five Resource Manager tags of each node, such as tagKeys/123: tagValues/456.",
			Effect: InPlace, Removal: Clear, Call: poolUpdate("resourceManagerTags", "config.resourceManagerTags.tags", "resourceManagerTags.tags"),
		},
		rolled(ReasonNodeConfig, resourceLabels, &Field{
			Name: "resourceLabels", Type: Map, Owned: isGKEResourceLabel, Check: checkResourceLabels,
			Doc: "Google Cloud labels of the nodes' VMs and disks.",
		}),
	}
}

func taintRows() []*Field {
	return []*Field{
		{Name: "key", Type: String, Doc: "The key of the taint."},
		{Name: "value", Type: String, Doc: "The value of the taint."},
		{Name: "effect", Type: String, Enum: []string{"NO_SCHEDULE", "PREFER_NO_SCHEDULE", "NO_EXECUTE"}, Doc: "What happens to pods that do not tolerate the taint."},
	}
}

func isGKEResourceLabel(key any, _ Sides) bool { return strings.HasPrefix(asText(key), "goog-gke") }

func isSandboxLabel(key any, s Sides) bool {
	return strings.HasPrefix(asText(key), "sandbox.gke.io/") && isSandboxed(s)
}

func isSandboxed(s Sides) bool {
	kind := asText(configValue(s, "sandboxConfig.type", "sandboxConfig.type"))
	return kind != "" && !isUnspecified(kind, s)
}

// isGKETaint holds for a taint that GKE adds to this kind of pool, and refuses to
// be sent again. If the pool then lacks it after all, a manifest's copy is the
// user's: GKE adds no GPU taint in a cluster that has only GPU pools.
func isGKETaint(entry any, s Sides) bool {
	taint := taintText(entry)
	if !gkeAdds(taint, s) {
		return false
	}
	return s.Live == nil || slices.ContainsFunc(s.Live.Items("config.taints"), func(live any) bool { return taintText(live) == taint })
}

func gkeAdds(taint string, s Sides) bool {
	machine := machines.Of(asText(configValue(s, "machineType", "machineType")))
	switch taint {
	case "nvidia.com/gpu=present:NO_SCHEDULE":
		return machine.HasBuiltInGPUs() || hasAccelerator(s)
	case "kubernetes.io/arch=arm64:NO_SCHEDULE":
		const behavior = "taintConfig.architectureTaintBehavior"
		return machine.Arm() && !strings.EqualFold(asText(configValue(s, behavior, behavior)), "NONE")
	case "google.com/tpu=present:NO_SCHEDULE":
		return machine.TPU()
	case "cloud.google.com/gke-queued=true:NO_SCHEDULE":
		return s.Live.Flag("queuedProvisioning.enabled") || s.Live == nil && s.Spec.Flag("queuedProvisioning.enabled")
	case "node.kubernetes.io/os=windows:NO_SCHEDULE":
		return IsWindows(asText(configValue(s, "imageType", "imageType")))
	case "sandbox.gke.io/runtime=gvisor:NO_SCHEDULE":
		return isSandboxed(s)
	}
	return false
}

func hasAccelerator(s Sides) bool {
	items, _ := configValue(s, "guestAccelerator", "accelerators").([]any)
	return slices.ContainsFunc(items, func(item any) bool {
		return AsDoc(item).Number("count") > 0 || AsDoc(item).Number("acceleratorCount") > 0
	})
}

func taintText(item any) string {
	taint := AsDoc(item)
	return taint.Text("key") + "=" + taint.Text("value") + ":" + strings.ToUpper(taint.Text("effect"))
}

// configValue reads a node setting from GKE, or from the manifest if the pool is yet to be created.
func configValue(s Sides, specPath, apiPath string) any {
	if s.Live == nil {
		return s.Spec.Get("nodeConfig." + specPath)
	}
	return s.Live.Get("config." + apiPath)
}
