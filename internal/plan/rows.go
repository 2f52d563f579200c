package plan

import (
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
)

// The rows that a rule names. Path finds one in a spec, and APIPath in GKE's JSON.
var (
	rowProject          = poolRow("project")
	rowLocation         = poolRow("location")
	rowAutoUpgrade      = poolRow("management.autoUpgrade")
	rowVersion          = poolRow("version")
	rowNodeLocations    = poolRow("nodeLocations")
	rowNodeCount        = poolRow("nodeCount")
	rowInitialNodeCount = poolRow("initialNodeCount")
	rowIgnoreNodeCount  = poolRow("ignoreNodeCountChanges")
	rowManagement       = poolRow("management")

	rowAutoscaling   = poolRow("autoscaling")
	rowMinNodes      = poolRow("autoscaling.minNodeCount")
	rowMaxNodes      = poolRow("autoscaling.maxNodeCount")
	rowTotalMinNodes = poolRow("autoscaling.totalMinNodeCount")
	rowTotalMaxNodes = poolRow("autoscaling.totalMaxNodeCount")

	rowUpgradeSettings   = poolRow("upgradeSettings")
	rowStrategy          = poolRow("upgradeSettings.strategy")
	rowMaxSurge          = poolRow("upgradeSettings.maxSurge")
	rowMaxUnavailable    = poolRow("upgradeSettings.maxUnavailable")
	rowBatchNodeCount    = poolRow("upgradeSettings.blueGreenSettings.standardRolloutPolicy.batchNodeCount")
	rowBatchPercentage   = poolRow("upgradeSettings.blueGreenSettings.standardRolloutPolicy.batchPercentage")
	rowAutoscaledRollout = poolRow("upgradeSettings.blueGreenSettings.autoscaledRolloutPolicy")
	rowDrainConfig       = poolRow("nodeDrainConfig")
	rowRespectPDBs       = poolRow("nodeDrainConfig.respectPdbDuringNodePoolDeletion")

	rowNodeConfig     = poolRow("nodeConfig")
	rowResourceLabels = poolRow("nodeConfig.resourceLabels")
	rowSpot           = poolRow("nodeConfig.spot")
	rowPreemptible    = poolRow("nodeConfig.preemptible")
	rowDiskSize       = poolRow("nodeConfig.diskSizeGb")
	rowDiskType       = poolRow("nodeConfig.diskType")
	rowBootDiskSize   = poolRow("nodeConfig.bootDisk.sizeGb")
	rowBootDiskType   = poolRow("nodeConfig.bootDisk.diskType")

	rowImageType = poolRow("nodeConfig.imageType")
	rowImage     = poolRow("nodeConfig.nodeImageConfig")

	rowPoolNetwork    = poolRow("networkConfig.network")
	rowPoolSubnetwork = poolRow("networkConfig.subnetwork")
	rowNetworkProfile = poolRow("networkConfig.acceleratorNetworkProfile")
	rowNodeNetworks   = poolRow("networkConfig.additionalNodeNetworkConfigs")
	rowPodNetworks    = poolRow("networkConfig.additionalPodNetworkConfigs")
	rowCreatePodRange = poolRow("networkConfig.createPodRange")
	rowPodRange       = poolRow("networkConfig.podRange")
	rowPodCIDR        = poolRow("networkConfig.podIpv4CidrBlock")

	rowAutopilot           = clusterRow("enableAutopilot")
	rowProvisioningAccount = clusterRow("clusterAutoscaling.autoProvisioningDefaults.serviceAccount")
	rowNodeAccount         = clusterRow("nodeConfig.serviceAccount")
	rowControlPlaneSoak    = clusterRow("rollbackSafeUpgrade.controlPlaneSoakDuration")
	rowDNSConfig           = clusterRow("dnsConfig")
	rowMinMasterVersion    = clusterRow("minMasterVersion")
	rowNodePools           = clusterRow("nodePool")
	rowNodeVersion         = clusterRow("nodeVersion")
	rowRemoveDefaultPool   = clusterRow("removeDefaultNodePool")
	rowSkipNodePoolRefresh = clusterRow("skipNodePoolRefresh")
)

// Parts of GKE's JSON that have no row. A test checks them against Google's types.
const (
	apiName                  = "name"
	apiEtag                  = "etag"
	apiClusterNodeConfig     = "nodeConfig"
	apiCurrentNodeVersion    = "currentNodeVersion"
	apiInitialClusterVersion = "initialClusterVersion"
)

// apiSetByGKE are the parts of a live pool that a new one must not bring.
var apiSetByGKE = []string{
	"status", "statusMessage", "conditions", apiEtag, "selfLink", "instanceGroupUrls", "podIpv4CidrSize",
	"updateInfo", "kubeletCertInfo", "config.effectiveCgroupMode", "networkConfig.networkTierConfig",
	"networkConfig.podIpv4RangeUtilization", "networkConfig.podIpv4CidrBlock",
	"maintenancePolicy.exclusionUntilEndOfSupport.startTime", "maintenancePolicy.exclusionUntilEndOfSupport.endTime",
	"management.upgradeOptions", "config.kubeletConfig.reservedResourcesConfig.effectiveCpuReservedMillicore",
	"config.kubeletConfig.reservedResourcesConfig.effectiveMemoryReservedMib",
}

func poolRow(path string) *fields.Field { return manifest.Row(fields.NodePool(), path) }

func clusterRow(path string) *fields.Field { return manifest.Row(fields.Cluster(), path) }
