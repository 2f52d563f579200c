package rows

import (
	"reflect"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
)

const (
	swap    = "nodeConfig.linuxNodeConfig.swapConfig."
	script  = "nodeConfig.linuxNodeConfig.customNodeInit.initScript."
	rollout = "upgradeSettings.blueGreenSettings.standardRolloutPolicy."

	provisioned = "clusterAutoscaling.autoProvisioningDefaults.upgradeSettings.blueGreenSettings."
)

// exclusive are sets of fields whose samples cannot share a resource.
var exclusive = [][]string{
	{"autoscaling.maxNodeCount", "autoscaling.totalMaxNodeCount"},
	{"autoscaling.minNodeCount", "nodeConfig.flexStart"},
	{"upgradeSettings", "nodeConfig.flexStart"},
	{"upgradeSettings", "queuedProvisioning"},
	{"upgradeSettings.blueGreenSettings.autoscaledRolloutPolicy", "version"},
	{"upgradeSettings.blueGreenSettings.autoscaledRolloutPolicy", "nodeConfig"},
	{"upgradeSettings.maxUnavailable", "upgradeSettings.strategy"},
	{rollout + "batchNodeCount", rollout + "batchPercentage"},
	{"upgradeSettings.blueGreenSettings.standardRolloutPolicy", "upgradeSettings.blueGreenSettings.autoscaledRolloutPolicy"},
	{"networkConfig.acceleratorNetworkProfile", "networkConfig.additionalNodeNetworkConfigs"},
	{script + "gcsUri", script + "gcpSecretManagerSecretUri"},
	{"networkConfig.podRange", "networkConfig.podIpv4CidrBlock"},
	{"nodeConfig.spot", "nodeConfig.preemptible"},
	{"binaryAuthorization.enabled", "binaryAuthorization.evaluationMode"},
	{"enableAutopilot", "enableKubernetesAlpha", "networkingMode", "clusterIpv4Cidr", "ipAllocationPolicy.clusterIpv4CidrBlock", "ipAllocationPolicy.clusterSecondaryRangeName"},
	{"enableAutopilot", "networkingMode", "clusterIpv4Cidr", "ipAllocationPolicy", "defaultMaxPodsPerNode"},
	{"ipAllocationPolicy.clusterIpv4CidrBlock", "ipAllocationPolicy.servicesSecondaryRangeName"},
	{"ipAllocationPolicy.servicesIpv4CidrBlock", "ipAllocationPolicy.clusterSecondaryRangeName"},
	{"ipAllocationPolicy.servicesIpv4CidrBlock", "ipAllocationPolicy.servicesSecondaryRangeName"},
	{"maintenancePolicy.dailyMaintenanceWindow", "maintenancePolicy.recurringWindow", "maintenancePolicy.recurringMaintenanceWindow"},
	{"privateClusterConfig.masterIpv4CidrBlock", "privateClusterConfig.privateEndpointSubnetwork"},
	{"subnetwork", "ipAllocationPolicy.createSubnetwork"},
	{provisioned + "standardRolloutPolicy", provisioned + "autoscaledRolloutPolicy"},
	{
		swap + "bootDiskProfile.swapSizeGib", swap + "bootDiskProfile.swapSizePercent", swap + "dedicatedLocalSsdProfile",
		swap + "ephemeralLocalSsdProfile.swapSizeGib", swap + "ephemeralLocalSsdProfile.swapSizePercent",
	},
}

// A Bundle is samples that share a resource, for tests in which each resource is costly.
type Bundle struct {
	Samples []Sample
	// First and Second are the specs with every sample at that value.
	First, Second fields.Doc
}

// Pack puts each sample in the first Bundle that it fits, and whose first sample may be with it.
func Pack(samples []Sample, together func(a, b Sample) bool) []*Bundle {
	var bundles []*Bundle
	for _, s := range samples {
		if !slices.ContainsFunc(bundles, func(b *Bundle) bool { return together(b.Samples[0], s) && b.take(s) }) {
			bundles = append(bundles, &Bundle{[]Sample{s}, s.Spec(s.First), s.Spec(s.Second)})
		}
	}
	return bundles
}

// Alike reports whether two samples have the same setting and expected outcome.
func Alike(a, b Sample) bool { return a.Call == b.Call && reflect.DeepEqual(a.with, b.with) }

func (b *Bundle) take(s Sample) bool {
	// Turning a block off would undo the other samples in it.
	if s.Row.Presence || b.Samples[0].Row.Presence {
		return false
	}
	second := s.addTo(b.Second, s.Second)
	for _, paths := range exclusive {
		if set := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return second.Get(path) == nil }); len(set) > 1 {
			return false
		}
	}
	if contradicts(second) && !contradicts(b.Second) {
		return false
	}
	b.Samples, b.First, b.Second = append(b.Samples, s), s.addTo(b.First, s.First), second
	return true
}

// contradicts reports whether one sample's value has undone the setting that another needs.
func contradicts(spec fields.Doc) bool {
	pool := fields.NodePool()
	return spec.Get("nodeConfig.nodeImageConfig") != nil && !strings.HasPrefix(spec.Text("nodeConfig.imageType"), "CUSTOM") ||
		len(manifest.Problems(pool, manifest.NewSpec(pool, spec, nil))) > 0
}

// addTo returns spec with the field at value, and with what the sample needs in its gaps.
func (s Sample) addTo(spec fields.Doc, value any) fields.Doc {
	spec = manifest.Spec{For: spec, Init: s.with}.AtCreation()
	Put(spec, s.Row.Path, fields.CloneValue(value))
	return spec
}
