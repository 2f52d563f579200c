package gkesim

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	scopePrefix      = "https://www.googleapis.com/auth/"
	ownedLabelPrefix = "goog-gke"
	sandboxKey       = "sandbox.gke.io/runtime"
	stockImages      = "gke-node-images"
)

func defaultScopes() any {
	scopes := strings.Fields("devstorage.read_only logging.write monitoring service.management.readonly servicecontrol trace.append")
	for i := range scopes {
		scopes[i] = scopePrefix + scopes[i]
	}
	return listOf(scopes)
}

// addMonitoringScope lets nodes write metrics. It is recorded for a cluster's
// auto-provisioning defaults, and reported for pools.
func addMonitoringScope(d Doc, path string) {
	scopes := items[string](d, path)
	if !slices.Contains(scopes, scopePrefix+"cloud-platform") && !slices.Contains(scopes, scopePrefix+"monitoring") {
		set(d, path, listOf(append(scopes, scopePrefix+"monitoring")))
	}
}

// fillCreateDefaults adds what GKE decides once, when a pool is created.
func (p *pool) fillCreateDefaults(now time.Time) {
	d, cl := p.doc, p.cluster
	for _, output := range strings.Fields("status statusMessage conditions instanceGroupUrls updateInfo") {
		delete(d, output)
	}
	d["selfLink"] = containerHost + p.ref.link(p.ref.Project)
	d["kubeletCertInfo"] = Doc{"tpmBootstrapCertExpireTime": now.AddDate(5, 0, 0).UTC().Format(time.RFC3339)}
	fill(d, "config.machineType", "e2-medium")
	fillAll(d, Doc{
		"locations":             cl.doc["locations"],
		"management":            Doc{"autoRepair": true, "autoUpgrade": true},
		"upgradeSettings":       Doc{"maxSurge": 1.0},
		"maxPodsConstraint":     cl.doc["defaultMaxPodsConstraint"],
		"config.oauthScopes":    defaultScopes(),
		"config.serviceAccount": "default",
		"config.imageType":      imageTypes[0],

		"config.shieldedInstanceConfig":            Doc{"enableIntegrityMonitoring": true},
		"config.metadata.disable-legacy-endpoints": "true",
	})
	addMonitoringScope(d, "config.oauthScopes")
	pulls := 2.0
	if number(d, "config.localSsdCount")+number(d, "config.ephemeralStorageLocalSsdConfig.localSsdCount") > 0 {
		pulls = 3
	}
	fill(d, "config.kubeletConfig.maxParallelImagePulls", pulls)
	if has(cl.doc, "workloadIdentityConfig.workloadPool") {
		fill(d, "config.workloadMetadataConfig.mode", "GKE_METADATA")
	}
	// A node gets the smallest range with two addresses for each pod.
	pods := max(1, number(d, "maxPodsConstraint.maxPodsPerNode"))
	d["podIpv4CidrSize"] = float64(32 - bits.Len64(uint64(2*pods-1)))
	p.fillNetwork()
}

func (p *pool) fillNetwork() {
	d, cl := p.doc, p.cluster
	if isTrue(d, "networkConfig.createPodRange") {
		set(d, "networkConfig.createPodRange", nil)
		fill(d, "networkConfig.podRange", "gke-"+p.ref.Pool+"-pods-"+digest(8, p.ref))
		set(d, "networkConfig.podIpv4CidrBlock", cl.allocate(text(d, "networkConfig.podIpv4CidrBlock"), "/14"))
	}
	if subnetwork := text(d, "networkConfig.subnetwork"); subnetwork != "" {
		set(d, "networkConfig.subnetwork", relativeName(subnetwork, subnetworksOf(p.ref)))
	}
	fillAll(d, Doc{
		"networkConfig.podRange":          get(cl.doc, "ipAllocationPolicy.clusterSecondaryRangeName"),
		"networkConfig.podIpv4CidrBlock":  cl.doc["clusterIpv4Cidr"],
		"networkConfig.subnetwork":        get(cl.doc, "networkConfig.subnetwork"),
		"networkConfig.networkTierConfig": get(cl.doc, "ipAllocationPolicy.networkTierConfig"),
	})
	if has(d, "networkConfig.acceleratorNetworkProfile") {
		name := "gke-anp-" + digest(8, p.ref)
		set(d, "networkConfig.additionalNodeNetworkConfigs", []any{Doc{"network": name, "subnetwork": name + "-sub"}})
	}
	if isTrue(cl.doc, "networkConfig.defaultEnablePrivateNodes") {
		fill(d, "networkConfig.enablePrivateNodes", true)
	}
}

// complete adds what GKE derives from a pool's settings, after every change.
func (p *pool) complete(d Doc, settings Settings) {
	fillAll(d, Doc{
		"config.windowsNodeConfig":                                Doc{},
		"upgradeSettings.strategy":                                "SURGE",
		"config.kubeletConfig.insecureKubeletReadonlyPortEnabled": false,
	})
	completeScheduled(d)
	if text(d, "upgradeSettings.strategy") == "BLUE_GREEN" {
		fill(d, "upgradeSettings.blueGreenSettings.nodePoolSoakDuration", "3600s")
	}
	fill(d, "config.bootDisk.diskType", cmp.Or(text(d, "config.diskType"), defaultDiskType(text(d, "config.machineType"))))
	fill(d, "config.bootDisk.sizeGb", strconv.FormatInt(cmp.Or(number(d, "config.diskSizeGb"), 100), 10))
	flattenDisk(d)
	set(d, "config.effectiveCgroupMode", "EFFECTIVE_CGROUP_MODE_V2")
	if text(d, "config.linuxNodeConfig.cgroupMode") == "CGROUP_MODE_V1" {
		set(d, "config.effectiveCgroupMode", "EFFECTIVE_CGROUP_MODE_V1")
	}
	if isTrue(d, "autoscaling.enabled") {
		policy := "BALANCED"
		if provisioningModel(d) != "on-demand" || scheduled(d) {
			policy = "ANY"
		}
		fill(d, "autoscaling.locationPolicy", policy)
	}
	for _, accelerator := range items[Doc](d, "config.accelerators") {
		fill(accelerator, "gpuDriverInstallationConfig.gpuDriverVersion", "DEFAULT")
	}
	if isTrue(d, "config.confidentialNodes.enabled") {
		fill(d, "config.confidentialNodes.confidentialInstanceType", "SEV")
	}
	if reserved := object(d, "config.kubeletConfig.reservedResourcesConfig"); len(reserved) > 0 {
		// GKE's own amounts vary by machine. These stand in for them.
		reserved["effectiveCpuReservedMillicore"] = cmp.Or(text(reserved, "cpuReservedMillicore"), "70")
		reserved["effectiveMemoryReservedMib"] = cmp.Or(text(reserved, "memoryReservedMib"), "1024")
	}
	completeImage(d)
	p.own(d, settings)
}

// dateExclusion says from when and until when a pool is kept from automatic upgrades.
func (s *Sim) dateExclusion(p *pool, d Doc) {
	if exclusion := object(d, "maintenancePolicy.exclusionUntilEndOfSupport"); isTrue(exclusion, "enabled") {
		fill(exclusion, "startTime", s.options.Now().UTC().Format(time.RFC3339))
		exclusion["endTime"] = endOfSupport(text(p.cluster.doc, "currentMasterVersion"), s.settings(p.ref)).Format(time.RFC3339)
	}
}

func customImage(imageType string) bool {
	return strings.HasPrefix(strings.ToUpper(imageType), "CUSTOM")
}

func flattenDisk(d Doc) {
	set(d, "config.diskType", get(d, "config.bootDisk.diskType"))
	set(d, "config.diskSizeGb", float64(number(d, "config.bootDisk.sizeGb")))
}

// completeImage names the stock image, which follows the version and image type.
func completeImage(d Doc) {
	imageType := strings.ToUpper(text(d, "config.imageType"))
	set(d, "config.imageType", imageType)
	if customImage(imageType) && has(d, "config.nodeImageConfig.image") {
		return
	}
	v := versionParts(text(d, "version"))
	system, _, _ := strings.Cut(strings.ToLower(imageType), "_")
	set(d, "config.nodeImageConfig", Doc{
		"image": fmt.Sprintf("gke-%d%d%d-gke%d-%s-c-pre", v[0], v[1], v[2], v[3], system), "imageProject": stockImages,
	})
}

func provisioningModel(d Doc) string {
	switch {
	case isTrue(d, "config.flexStart"):
		return "flex-start"
	case isTrue(d, "config.spot"):
		return "spot"
	}
	return "on-demand"
}

func gpuType(d Doc) string {
	if accelerators := items[Doc](d, "config.accelerators"); len(accelerators) > 0 {
		return text(accelerators[0], "acceleratorType")
	}
	m, _ := findMachine(text(d, "config.machineType"))
	return m.gpu
}

func sandboxed(d Doc) bool { return text(d, "config.sandboxConfig.type") == "GVISOR" }

// ownedTaints are those that GKE puts on a pool with these settings.
func (p *pool) ownedTaints(d Doc, settings Settings) []Doc {
	m, _ := findMachine(text(d, "config.machineType"))
	var taints []Doc
	add := func(applies bool, key, value string) {
		if applies {
			taints = append(taints, Doc{"key": key, "value": value, "effect": "NO_SCHEDULE"})
		}
	}
	add(m.arm && text(d, "config.taintConfig.architectureTaintBehavior") != "NONE", "kubernetes.io/arch", "arm64")
	add(p.gpuTaint && gpuType(d) != "", "nvidia.com/gpu", "present")
	add(m.tpus > 0, "google.com/tpu", "present")
	add(isTrue(d, "queuedProvisioning.enabled"), "cloud.google.com/gke-queued", "true")
	add(strings.HasPrefix(strings.ToUpper(text(d, "config.imageType")), "WINDOWS"), "node.kubernetes.io/os", "windows")
	add(sandboxed(d), sandboxKey, "gvisor")
	add(settings.SpotTaint && isTrue(d, "config.spot"), "cloud.google.com/gke-spot", "true")
	return taints
}

func sameTaint(a Doc) func(Doc) bool {
	return func(b Doc) bool { return a["key"] == b["key"] && a["effect"] == b["effect"] }
}

// own adds GKE's taints and labels. A taint that the client repeats ends up
// twice, and is then refused.
func (p *pool) own(d Doc, settings Settings) {
	set(d, "config.taints", listOf(append(items[Doc](d, "config.taints"), p.ownedTaints(d, settings)...)))
	if sandboxed(d) {
		overlay(d, "config.labels", Doc{sandboxKey: "gvisor"})
	}
	labels := Doc{"goog-gke-node-pool-provisioning-model": provisioningModel(d)}
	if gpu := gpuType(d); gpu != "" {
		labels["goog-gke-accelerator-type"] = gpu
	}
	if m, _ := findMachine(text(d, "config.machineType")); m.tpus > 0 {
		labels["goog-gke-tpu-node-pool-type"] = "single-host"
	}
	if sliceNodes(d) > 0 {
		labels["goog-gke-tpu-node-pool-type"] = "multi-host"
	}
	set(d, "config.resourceLabels.goog-gke-accelerator-type", nil)
	overlay(d, "config.resourceLabels", labels)
}

// disown takes GKE's taints off a pool, before a change that may alter them.
func (p *pool) disown(d Doc, settings Settings) {
	taints := items[Doc](d, "config.taints")
	for _, owned := range p.ownedTaints(d, settings) {
		taints = slices.DeleteFunc(taints, sameTaint(owned))
	}
	set(d, "config.taints", listOf(taints))
}
