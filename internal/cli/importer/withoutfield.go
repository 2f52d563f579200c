package importer

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
)

// notPoolSettings are the parts of GKE's pool that no row covers, and that nobody sets.
var notPoolSettings = []string{
	"name", "status", "statusMessage", "conditions", "etag", "selfLink", "podIpv4CidrSize", "updateInfo", "kubeletCertInfo",
	"management.upgradeOptions", "config.effectiveCgroupMode", "config.sandboxConfig.sandboxType",
	"config.workloadMetadataConfig.nodeMetadata", "networkConfig.networkTierConfig", "networkConfig.podIpv4RangeUtilization",
}

// clusterOutputs are the parts of GKE's cluster that no row covers, and that nobody sets.
var clusterOutputs = []string{
	"id", "location", "zone", "status", "statusMessage", "conditions", "etag", "createTime", "expireTime",
	"currentNodeCount", "currentNodeVersion", "instanceGroupUrls", "nodeIpv4CidrSize", "satisfiesPzi", "satisfiesPzs",
	"databaseEncryption.currentState", "databaseEncryption.decryptionKeys", "databaseEncryption.lastOperationErrors",
	"ipAllocationPolicy.additionalPodRangesConfig.podRangeInfo", "ipAllocationPolicy.defaultPodIpv4RangeUtilization",
	"ipAllocationPolicy.servicesIpv6CidrBlock", "ipAllocationPolicy.subnetIpv6CidrBlock",
	"maintenancePolicy.resourceVersion", "masterAuth.clientKey", "nodePoolAutoConfig.linuxNodeConfig",
	"privateClusterConfig.privateEndpoint", "privateClusterConfig.publicEndpoint",
	// GKE shows the dashboard, which it no longer offers, as disabled on every cluster.
	"addonsConfig.kubernetesDashboard",
	// This tells of the last upgrade, and is no lasting setting.
	"rollbackSafeUpgrade",
}

// clusterRepeats are the parts of GKE's cluster that the manifests hold in another place or form.
var clusterRepeats = []string{
	"name", "nodePools", "nodeConfig", "networkConfig.network", "networkConfig.subnetwork", "authenticatorGroupsConfig.enabled",
	"ipAllocationPolicy.useRoutes", "ipAllocationPolicy.clusterIpv4Cidr", "ipAllocationPolicy.nodeIpv4Cidr", "ipAllocationPolicy.servicesIpv4Cidr",
	"autoscaling.autoprovisioningNodePoolDefaults.insecureKubeletReadonlyPortEnabled",
	"monitoringConfig.advancedDatapathObservabilityConfig.relayMode",
	"privateClusterConfig.enablePrivateEndpoint", "privateClusterConfig.enablePrivateNodes",
	"masterAuthorizedNetworksConfig.gcpPublicCidrsAccessEnabled",
}

// oldEndpointSettings are read only from controlPlaneEndpointsConfig, their new place.
var oldEndpointSettings = []string{
	"masterAuthorizedNetworksConfig", "privateClusterConfig.masterGlobalAccessConfig", "privateClusterConfig.privateEndpointSubnetwork",
}

// notClusterSettings returns the parts of a cluster that no row covers, and that its manifest does not lose.
func notClusterSettings(cluster fields.Doc) []string {
	paths := slices.Concat(clusterOutputs, clusterRepeats)
	if cluster.Object("controlPlaneEndpointsConfig.ipEndpointsConfig") != nil {
		paths = append(paths, oldEndpointSettings...)
	}
	return paths
}

// settingsWithoutField returns, by GKE's names, what is set in a live resource and
// cannot be written in a manifest. It passes over the paths in ignored.
func settingsWithoutField(table *fields.Table, live fields.Doc, ignored []string) []string {
	known := slices.Concat(ignored, apiPaths(table.Fields, ""))
	paths := unknownPaths(map[string]any(live), "", known)
	slices.Sort(paths)
	return slices.Compact(paths)
}

// apiPaths returns where GKE keeps the value of each row. A list adds nothing to the paths of its items.
func apiPaths(rows []*fields.Field, list string) []string {
	var paths []string
	for _, row := range rows {
		path := list + row.APIPath
		if row.Switch != "" {
			paths = append(paths, path+"."+row.Switch)
		}
		switch {
		case row.Type == fields.Block:
			paths = append(paths, apiPaths(row.Fields, list)...)
		case row.APIPath == "":
		case row.Type == fields.List && row.Effect != fields.Output && row.FromAPI == nil:
			paths = append(paths, apiPaths(row.Fields, path+".")...)
		default:
			paths = append(paths, path)
		}
	}
	return paths
}

// isOff reports whether a value is what GKE shows for a feature that nobody has turned on.
func isOff(value any) bool {
	text, _ := value.(string)
	return value == false || text == "DISABLED" || strings.HasSuffix(text, "_UNSPECIFIED")
}

// unknownPaths returns the paths at or below path that have a value and are not known.
func unknownPaths(value any, path string, known []string) []string {
	if slices.Contains(known, path) || isOff(value) {
		return nil
	}
	var paths []string
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			paths = append(paths, unknownPaths(child, strings.TrimPrefix(path+"."+name, "."), known)...)
		}
	case []any:
		for _, item := range value {
			paths = append(paths, unknownPaths(item, path, known)...)
		}
	default:
		paths = append(paths, path)
	}
	return paths
}
