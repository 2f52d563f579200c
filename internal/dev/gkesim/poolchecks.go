package gkesim

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// GKE's limits.
const (
	maxNameLength          = 40
	maxNodesPerZone        = 1000
	maxResourceLabels      = 64
	maxResourceManagerTags = 5
	maxDisruption          = 100
	minDiskGB              = 12
)

var (
	resourceLabelKey   = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}$`)
	resourceLabelValue = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{N}_-]{0,63}$`)
	nodeLabelKey       = regexp.MustCompile(`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`)
	nodeLabelValue     = regexp.MustCompile(`^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$`)
	reservedMetadata   = strings.Fields("cluster-location cluster-name cluster-uid configure-sh kube-env startup-script user-data")
)

// unless is a 400 with this text, unless the condition holds.
func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return badRequest(format, args...)
}

func checkName(kind, name string) error {
	return cmp.Or(
		unless(len(name) <= maxNameLength, "%s.name must be less than 40 characters.", kind),
		unless(namePattern.MatchString(name), "%s.name must start with a letter, end with a letter or digit, and hold only lower-case letters, digits and hyphens.", kind),
	)
}

func checkCount(count int64) error {
	return unless(count >= 0 && count <= maxNodesPerZone, "The node count must be from 0 to %d in each zone.", maxNodesPerZone)
}

func checkZones(ref Ref, zones []string) error {
	for i, zone := range zones {
		if regionOf(zone) != ref.region() || zone == ref.region() || slices.Contains(zones[:i], zone) {
			return badRequest("Location %q is repeated, or is not a zone of region %q.", zone, ref.region())
		}
	}
	return nil
}

func checkLabels(kind string, labels Doc, key, value *regexp.Regexp) error {
	for _, k := range slices.Sorted(maps.Keys(labels)) {
		if v, _ := labels[k].(string); !key.MatchString(k) || !value.MatchString(v) {
			return badRequest("Invalid %s %q with value %q.", kind, k, v)
		}
	}
	return nil
}

func checkResourceLabels(labels Doc) error {
	return cmp.Or(
		unless(len(labels) <= maxResourceLabels, "There can be at most %d resource labels.", maxResourceLabels),
		checkLabels("resource label", labels, resourceLabelKey, resourceLabelValue),
	)
}

func keysWithPrefix(d Doc, prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

// checkSentLabels refuses the keys that are GKE's to set.
func checkSentLabels(labels, resourceLabels Doc, settings Settings) error {
	if owned := keysWithPrefix(labels, "sandbox.gke.io/"); len(owned) > 0 {
		return badRequest("Node labels with key %q are managed by GKE and must not be manually specified.", owned[0])
	}
	if owned := keysWithPrefix(resourceLabels, ownedLabelPrefix); len(owned) > 0 && settings.RejectOwnedLabels {
		return badRequest("Resource label %q is managed by GKE and must not be manually specified.", owned[0])
	}
	return nil
}

// checkDiskCopies refuses a request whose two ways to describe the boot disk disagree.
func checkDiskCopies(d Doc) error {
	differ := func(flat, nested string) bool {
		return has(d, flat) && has(d, nested) && strings.Trim(string(encode(get(d, flat))), `"`) != text(d, nested)
	}
	return unless(!differ("diskSizeGb", "bootDisk.sizeGb") && !differ("diskType", "bootDisk.diskType"),
		"The boot_disk must match disk_size_gb and disk_type when both are set.")
}

// checkCreate looks at a new pool as it was sent.
func (p *pool) checkCreate(settings Settings) error {
	config := object(p.doc, "config")
	for _, scope := range items[string](config, "oauthScopes") {
		if !strings.HasPrefix(scope, "https://") {
			return badRequest("Invalid OAuth scope %q: a scope must be a full URL.", scope)
		}
	}
	for _, key := range reservedMetadata {
		if has(config, "metadata."+key) {
			return badRequest("Metadata key %q is reserved.", key)
		}
	}
	pods := cmp.Or(number(p.doc, "maxPodsConstraint.maxPodsPerNode"), 110)
	return cmp.Or(
		checkCount(number(p.doc, "initialNodeCount")),
		unless(!isTrue(config, "flexStart") || number(p.doc, "initialNodeCount") == 0, "Flex start node pools require initial node count to be set to 0."),
		checkSentLabels(object(config, "labels"), object(config, "resourceLabels"), settings),
		checkDiskCopies(config),
		checkImage(text(config, "imageType"), object(config, "nodeImageConfig")),
		checkNetworks(object(p.doc, "networkConfig")),
		p.checkRangeIsFree(),
		unless(pods >= 8 && pods <= 512, "Maximum pods per node must be at least 8 and at most 512."),
		unless(!isTrue(config, "spot") || !isTrue(config, "preemptible"), "A node pool cannot be both Spot and preemptible."),
	)
}

// checkImage wants a custom image and its type in one request.
func checkImage(imageType string, image Doc) error {
	if customImage(imageType) {
		return unless(has(image, "image"), "Image type %s needs an image.", imageType)
	}
	return unless(!has(image, "image") && !has(image, "imageProject") || text(image, "imageProject") == stockImages, "A custom image needs a CUSTOM image type.")
}

func checkNetworks(n Doc) error {
	mixed := slices.ContainsFunc(items[Doc](n, "additionalPodNetworkConfigs"), func(pods Doc) bool {
		return has(pods, "networkAttachment") && (has(pods, "subnetwork") || has(pods, "secondaryPodRange"))
	})
	return cmp.Or(
		unless(!mixed, "Network_attachment cannot be set with subnetwork or secondary_pod_range."),
		unless(!has(n, "acceleratorNetworkProfile") || !has(n, "additionalNodeNetworkConfigs"), "Additional node networks cannot be set with an accelerator network profile."),
	)
}

func checkDrivers(accelerators []Doc) error {
	return unless(!slices.ContainsFunc(accelerators, func(a Doc) bool {
		driver := object(a, "gpuDriverInstallationConfig")
		return (text(driver, "gpuDriverVersion") == "SPECIFIC") != has(driver, "specificVersion")
	}), "Specific_version must be set if and only if gpu_driver_version is SPECIFIC.")
}

func (p *pool) checkRangeIsFree() error {
	name := text(p.doc, "networkConfig.podRange")
	taken := slices.ContainsFunc(p.cluster.pools, func(other *pool) bool { return text(other.doc, "networkConfig.podRange") == name })
	return unless(!taken || !isTrue(p.doc, "networkConfig.createPodRange"), "Secondary range %q already exists.", name)
}

// checkUpdate looks at an update request as it was sent.
func (p *pool) checkUpdate(body Doc, settings Settings) error {
	sent := object(body, "resourceLabels.labels")
	if settings.RequireOwnedLabels && has(body, "resourceLabels") {
		for _, key := range keysWithPrefix(object(p.doc, "config.resourceLabels"), ownedLabelPrefix) {
			if sent[key] == nil {
				return badRequest("Resource label %q is managed by GKE and cannot be removed.", key)
			}
		}
	}
	return cmp.Or(checkSentLabels(object(body, "labels.labels"), sent, settings), checkDiskCopies(body), checkImage(text(body, "imageType"), body))
}

// check looks at the pool that a create or an update would give.
func (p *pool) check(d Doc, settings Settings) error {
	config, zones := object(d, "config"), items[string](d, "locations")
	_, knownMachine := findMachine(text(config, "machineType"))
	channel := text(p.cluster.doc, "releaseChannel.channel")
	managed := isTrue(d, "management.autoUpgrade") && isTrue(d, "management.autoRepair")
	script := object(config, "linuxNodeConfig.customNodeInit.initScript")
	swap := object(config, "linuxNodeConfig.swapConfig")
	return cmp.Or(
		checkZones(p.ref, zones),
		unless(knownMachine, "Invalid machine type %q: it does not exist in the node pool's zones.", text(config, "machineType")),
		unless(slices.Contains(imageTypes, text(config, "imageType")), "Unsupported image type %q.", text(config, "imageType")),
		unless(number(config, "diskSizeGb") >= minDiskGB, "The boot disk must be at least %d GB.", minDiskGB),
		checkAutoscaling(object(d, "autoscaling")),
		checkUpgradeSettings(object(d, "upgradeSettings")),
		checkTaints(items[Doc](config, "taints")),
		checkRegistries(items[Doc](config, "containerdConfig.registryHosts")),
		checkDrivers(items[Doc](config, "accelerators")),
		unless(!has(script, "gcsUri") || !has(script, "gcpSecretManagerSecretUri"), "An init script cannot have both gcs_uri and gcp_secret_manager_secret_uri."),
		checkTags(items[string](config, "tags")),
		checkLabels("node label", object(config, "labels"), nodeLabelKey, nodeLabelValue),
		checkResourceLabels(object(config, "resourceLabels")),
		unless(isTrue(swap, "enabled") || len(swap) == 0 || len(swap) == 1 && has(swap, "enabled"), "Swap is disabled, no other swapConfig fields can be set."),
		unless(managed || channel == "" || !settings.ChannelNeedsManagement, "Auto_upgrade and auto_repair cannot be false when release_channel %s is set.", channel),
		unless(len(object(config, "resourceManagerTags.tags")) <= maxResourceManagerTags, "A node pool can have at most %d resource manager tags.", maxResourceManagerTags),
		checkHardware(config),
		checkScheduled(d),
		checkSliceSize(d, number(d, "initialNodeCount")),
		checkSliceSize(d, number(d, "autoscaling.maxNodeCount")+number(d, "autoscaling.totalMaxNodeCount")),
	)
}

func checkAutoscaling(a Doc) error {
	if !isTrue(a, "enabled") {
		return nil
	}
	low, high := number(a, "minNodeCount"), number(a, "maxNodeCount")
	totalLow, totalHigh := number(a, "totalMinNodeCount"), number(a, "totalMaxNodeCount")
	return cmp.Or(
		unless(high != 0 || totalHigh != 0, "Node_pool_autoscaling.max_node_count and node_pool_autoscaling.total_max_node_count cannot be both set to zero."),
		unless(low == 0 && high == 0 || totalLow == 0 && totalHigh == 0, "Node_pool_autoscaling cannot have both per-zone and total limits."),
		unless(low >= 0 && low <= high && totalLow >= 0 && totalLow <= totalHigh, "Node_pool_autoscaling's minimum must be from zero to its maximum."),
	)
}

func checkUpgradeSettings(u Doc) error {
	surge, unavailable := number(u, "maxSurge"), number(u, "maxUnavailable")
	switch text(u, "strategy") {
	case "BLUE_GREEN":
		fraction, _ := get(u, "blueGreenSettings.standardRolloutPolicy.batchPercentage").(float64)
		return cmp.Or(
			unless(surge == 0 && unavailable == 0, "Max_surge and max_unavailable cannot be set with the BLUE_GREEN strategy."),
			unless(!has(u, "blueGreenSettings.standardRolloutPolicy") || !has(u, "blueGreenSettings.autoscaledRolloutPolicy"), "Only one rollout policy can be set."),
			unless(fraction >= 0 && fraction <= 1, "Batch_percentage must be from 0 to 1."),
		)
	case "SURGE":
		return cmp.Or(
			unless(!has(u, "blueGreenSettings"), "Blue_green_settings cannot be set with the SURGE strategy."),
			unless(surge >= 0 && unavailable >= 0 && surge+unavailable > 0 && surge+unavailable <= maxDisruption,
				"Max_surge and max_unavailable must not be negative, and must add up to between 1 and %d.", maxDisruption),
		)
	}
	return nil
}

// firstWithAutoscaledRollout is the oldest control plane that makes autoscaled blue-green upgrades.
const firstWithAutoscaledRollout = "1.34.0-gke.2201000"

// checkStrategyCanRun refuses a roll that the pool's upgrade strategy cannot make.
func (p *pool) checkStrategyCanRun() error {
	if !has(p.doc, "upgradeSettings.blueGreenSettings.autoscaledRolloutPolicy") {
		return nil
	}
	return cmp.Or(
		unless(isTrue(p.doc, "autoscaling.enabled"), "Autoscaled blue-green upgrades require cluster autoscaling to be enabled."),
		unless(compareVersions(text(p.cluster.doc, "currentMasterVersion"), firstWithAutoscaledRollout) >= 0,
			"Autoscaled blue-green upgrades require master version %s or later.", firstWithAutoscaledRollout),
	)
}

func checkTaints(taints []Doc) error {
	for i, taint := range taints {
		key := text(taint, "key")
		if !nodeLabelKey.MatchString(key) || !has(taint, "effect") {
			return badRequest("Taint %q needs a valid key and an effect.", key)
		}
		if slices.ContainsFunc(taints[:i], sameTaint(taint)) {
			return badRequest("Found more than one taint with key %s and effect %s.", key, text(taint, "effect"))
		}
	}
	return nil
}

func checkRegistries(registries []Doc) error {
	for _, registry := range registries {
		for _, host := range items[Doc](registry, "hosts") {
			if slices.ContainsFunc(items[Doc](host, "client"), func(client Doc) bool { return !has(client, "cert") }) {
				return badRequest("The cert field in client is required.")
			}
		}
	}
	return nil
}

func checkTags(tags []string) error {
	for _, tag := range tags {
		if !namePattern.MatchString(tag) || len(tag) > 63 {
			return badRequest("Invalid network tag %q.", tag)
		}
	}
	return nil
}
