package importer

import (
	"maps"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// A default that is missing here only makes manifests longer. One that is wrong
// makes a rebuilt resource differ, so list only what GKE is known to do.

const providerLabelPrefix = "provider-gke-"

// offWhenOmitted are on in a new resource, and off in one that lacks their whole block.
var offWhenOmitted = map[string]bool{
	"management.autoRepair":  true,
	"management.autoUpgrade": true,
	"nodeConfig.shieldedInstanceConfig.enableIntegrityMonitoring": true,

	"releaseChannel.channel":                                true,
	"addonsConfig.dnsCacheConfig.enabled":                   true,
	"addonsConfig.gcePersistentDiskCsiDriverConfig.enabled": true,
	"monitoringConfig.managedPrometheus.enabled":            true,
}

// selectsWhenEmpty are the blocks that say something by being there.
var selectsWhenEmpty = map[string]bool{
	"nodeConfig.linuxNodeConfig.swapConfig.bootDiskProfile":          true,
	"nodeConfig.linuxNodeConfig.swapConfig.ephemeralLocalSsdProfile": true,

	"upgradeSettings.blueGreenSettings.autoscaledRolloutPolicy":                                             true,
	"clusterAutoscaling.autoProvisioningDefaults.upgradeSettings.blueGreenSettings.autoscaledRolloutPolicy": true,
	"maintenancePolicy.recurringMaintenanceWindow.windowStartTime":                                          true,
}

func list(words string) []any {
	var out []any
	for word := range strings.FieldsSeq(words) {
		out = append(out, word)
	}
	return out
}

// The rows compare scopes with their short names expanded.
const defaultScopes = "storage-ro logging-write monitoring service-management service-control trace"

// poolDefaults are what a new pool like this one gets in its cluster.
func poolDefaults(pool, cluster fields.Doc) map[string]any {
	d := map[string]any{
		"nodeLocations":                  cluster["locations"],
		"maxPodsPerNode":                 cluster.Number("defaultMaxPodsConstraint.maxPodsPerNode"),
		"networkConfig.podRange":         cluster.Get("ipAllocationPolicy.clusterSecondaryRangeName"),
		"networkConfig.network":          cluster.Get("networkConfig.network"),
		"networkConfig.datapathProvider": cluster.Get("networkConfig.datapathProvider"),
		"networkConfig.subnetwork":       cluster.Get("networkConfig.subnetwork"),

		"autoscaling.locationPolicy":                             "BALANCED",
		"upgradeSettings.maxUnavailable":                         0.0,
		"upgradeSettings.blueGreenSettings.nodePoolSoakDuration": "3600s",

		"nodeConfig.machineType": "e2-medium",
		"nodeConfig.diskType":    "pd-balanced",
		"nodeConfig.diskSizeGb":  100.0,
		"nodeConfig.imageType":   "COS_CONTAINERD",
		"nodeConfig.oauthScopes": list(defaultScopes),
		"nodeConfig.metadata":    map[string]any{"disable-legacy-endpoints": "true"},

		"nodeConfig.workloadMetadataConfig.mode":         "GCE_METADATA",
		"nodeConfig.kubeletConfig.maxParallelImagePulls": 2.0,

		"nodeConfig.guestAccelerator[].gpuDriverInstallationConfig.gpuDriverVersion": "DEFAULT",
	}
	config := pool.Object("config")
	if machine := config.Text("machineType"); strings.HasPrefix(machine, "n4") || strings.HasPrefix(machine, "c4") {
		d["nodeConfig.diskType"] = "hyperdisk-balanced"
	}
	if config.Number("localSsdCount")+config.Number("ephemeralStorageLocalSsdConfig.localSsdCount") > 0 {
		d["nodeConfig.kubeletConfig.maxParallelImagePulls"] = 3.0
	}
	if config.Flag("spot") || config.Flag("flexStart") {
		d["autoscaling.locationPolicy"] = "ANY"
	}
	if hasWorkloadIdentity(cluster) {
		d["nodeConfig.workloadMetadataConfig.mode"] = "GKE_METADATA"
	}
	// A pool that does not say follows its cluster, so it must not be taken for public.
	if pool.Get("networkConfig.enablePrivateNodes") != nil {
		d["networkConfig.enablePrivateNodes"] = hasPrivateNodes(cluster)
	}
	if config.Get("kubeletConfig.singleProcessOomKill") != nil {
		d["nodeConfig.kubeletConfig.singleProcessOomKill"] = config.Text("effectiveCgroupMode") == "EFFECTIVE_CGROUP_MODE_V1"
	}
	return d
}

func hasWorkloadIdentity(cluster fields.Doc) bool {
	return cluster.Text("workloadIdentityConfig.workloadPool") != ""
}

// hasPrivateNodes also reads the older field, which is all that some clusters show.
func hasPrivateNodes(cluster fields.Doc) bool {
	if private, shown := cluster.Get("networkConfig.defaultEnablePrivateNodes").(bool); shown {
		return private
	}
	return cluster.Flag("privateClusterConfig.enablePrivateNodes")
}

// clusterDefaults are what a new cluster like this one gets.
func clusterDefaults(name gke.ClusterName, cluster fields.Doc) map[string]any {
	const provisioned = "clusterAutoscaling.autoProvisioningDefaults."
	d := map[string]any{
		"network":               "projects/" + name.Project + "/global/networks/default",
		"networkingMode":        "VPC_NATIVE",
		"defaultMaxPodsPerNode": 110.0,
		"enableShieldedNodes":   true,
		"loggingService":        "logging.googleapis.com/kubernetes",
		"monitoringService":     "monitoring.googleapis.com/kubernetes",

		"loggingConfig.enableComponents":    list("SYSTEM_COMPONENTS WORKLOADS"),
		"monitoringConfig.enableComponents": list("SYSTEM_COMPONENTS STORAGE HPA POD DAEMONSET DEPLOYMENT STATEFULSET CADVISOR KUBELET DCGM JOBSET"),

		"releaseChannel.channel":              "REGULAR",
		"anonymousAuthenticationConfig.mode":  "LIMITED",
		"nodeCreationConfig.nodeCreationMode": "VIA_KUBELET",
		"controlPlaneEgress.mode":             "VIA_CONTROL_PLANE",
		"podAutoscaling.hpaProfile":           "PERFORMANCE",
		"securityPostureConfig.mode":          "BASIC",

		"controlPlaneEndpointsConfig.ipEndpointsConfig.enabled": true,
		"ipAllocationPolicy.servicesIpv4CidrBlock":              "34.118.224.0/20",
		"ipAllocationPolicy.networkTierConfig.networkTier":      "NETWORK_TIER_DEFAULT",

		"addonsConfig.cloudrunConfig.disabled":                  true,
		"addonsConfig.networkPolicyConfig.disabled":             true,
		"addonsConfig.dnsCacheConfig.enabled":                   true,
		"addonsConfig.gcePersistentDiskCsiDriverConfig.enabled": true,

		provisioned + "imageType":                      "COS_CONTAINERD",
		provisioned + "oauthScopes":                    list(defaultScopes),
		provisioned + "upgradeSettings.maxUnavailable": 0.0,
	}
	if cluster.Text("network") == "default" && cluster.Text("subnetwork") == "default" &&
		strings.HasPrefix(cluster.Text("networkConfig.subnetwork"), "projects/"+name.Project+"/") {
		d["subnetwork"] = "default"
	}
	if cluster.Flag("autoscaling.enableNodeAutoprovisioning") {
		d[provisioned+"oauthScopes"] = list("userinfo-email cloud-platform")
	}
	if cluster.Flag("autopilot.enabled") {
		maps.Copy(d, map[string]any{
			"datapathProvider":           "ADVANCED_DATAPATH",
			"dnsConfig.clusterDns":       "CLOUD_DNS",
			"dnsConfig.clusterDnsScope":  "CLUSTER_SCOPE",
			"dnsConfig.clusterDnsDomain": "cluster.local",
		})
	}
	return d
}

// setByAutopilot are not the user's to choose in an Autopilot cluster.
var setByAutopilot = []string{
	"addonsConfig.dnsCacheConfig", "addonsConfig.gcePersistentDiskCsiDriverConfig", "addonsConfig.gcpFilestoreCsiDriverConfig",
	"addonsConfig.gcsFuseCsiDriverConfig", "addonsConfig.networkPolicyConfig", "addonsConfig.statefulHaConfig",
	"clusterAutoscaling.enabled", "clusterAutoscaling.resourceLimits", "clusterAutoscaling.autoscalingProfile",
	"clusterAutoscaling.autoProvisioningDefaults.diskSize", "clusterAutoscaling.autoProvisioningDefaults.diskType",
	"clusterAutoscaling.autoProvisioningDefaults.imageType",
	"defaultMaxPodsPerNode", "enableIntranodeVisibility", "enableShieldedNodes", "networkPolicy",
	"verticalPodAutoscaling", "workloadIdentityConfig",
}
