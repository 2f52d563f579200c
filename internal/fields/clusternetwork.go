package fields

import (
	"errors"
	"regexp"
	"strings"
)

const (
	vpcNative = "VPC_NATIVE"
	routes    = "ROUTES"
)

func computeRef(kind string) *Reference {
	return &Reference{Group: "compute", Kind: kind, From: "status.atProvider.selfLink"}
}

// relativeLink turns a selfLink into the projects/... path that GKE takes.
func relativeLink(link any) any { return resourcePath(asText(link)) }

func clusterNetworkRows() []*Field {
	// The top-level field has the short name only, and networkConfig the path.
	attachment := func(name, kind, doc string) *Field {
		return &Field{
			Name: name, Type: String, Effect: Replace, Compare: sameResource, ToAPI: relativeLink, Ref: computeRef(kind), Doc: doc,
			Read: func(api Doc) any {
				if path := api.Get("networkConfig." + name); path != nil {
					return path
				}
				return api[name]
			},
		}
	}
	return append([]*Field{
		attachment("network", "Network", "The VPC network, by name, path or link."),
		attachment("subnetwork", "Subnetwork", "The subnetwork of the nodes, by name, path or link."),
		{
			Name: "networkingMode", Type: String, API: "ipAllocationPolicy.useIpAliases", Effect: Replace, Enum: []string{vpcNative, routes},
			Doc:   "Whether pods get alias IP addresses or routes.",
			ToAPI: func(mode any) any { return mode == vpcNative },
			Read: func(api Doc) any {
				if api.Flag("ipAllocationPolicy.useIpAliases") {
					return vpcNative
				}
				return routes
			},
		},
		{
			Name: "clusterIpv4Cidr", Type: String, Effect: Replace, Compare: sameCIDR,
			Doc: "The address range of pods, which makes the cluster routes-based unless networkingMode or ipAllocationPolicy is set.",
		},
		{
			Name: "defaultMaxPodsPerNode", Type: Int, API: "defaultMaxPodsConstraint.maxPodsPerNode", Effect: Replace, Ignore: isZero,
			Doc: "The most pods that a node may run, unless its pool says otherwise.",
		},
		ipAllocationRow(),
		clusterDNSRow(),
	}, dataplaneRows()...)
}

func dataplaneRows() []*Field {
	setting := func(api, desired string, f *Field) *Field { return clusterSetting("networkConfig."+api, desired, f) }
	return []*Field{
		immutableRow(atAPI("networkConfig.datapathProvider", whenOmitted("LEGACY_DATAPATH",
			enumRow("datapathProvider", "What forwards traffic on the nodes; ADVANCED_DATAPATH is Dataplane V2.",
				"DATAPATH_PROVIDER_UNSPECIFIED", "LEGACY_DATAPATH", "ADVANCED_DATAPATH")))),
		immutableRow(atAPI("networkConfig.dataplaneV2Config.scalabilityMode",
			enumRow("dataplaneOptimizationMode", "Whether Dataplane V2 is tuned for very large clusters.",
				"SCALABILITY_MODE_UNSPECIFIED", "DISABLED", "SCALE_OPTIMIZED"))),
		setting("ambientNetworkingConfig", "desiredAmbientNetworkingConfig",
			recreatingNodes(ReasonNetwork, featureBlock("ambientNetworkingConfig", "Service mesh features that run on the nodes, with no sidecar in pods."))),
		setting("defaultSnatStatus", "desiredDefaultSnatStatus", &Field{
			Name: "defaultSnatStatus", Type: Block, Doc: "The rewriting of pod addresses on traffic that leaves the cluster.",
			Fields: []*Field{{Name: "disabled", Type: Bool, Doc: "Whether it is off."}},
		}),
		setting("disableL4LbFirewallReconciliation", "desiredDisableL4LbFirewallReconciliation",
			protection(&Field{Name: "disableL4LbFirewallReconciliation", Type: Bool, Doc: "Leaves the firewall rules of LoadBalancer Services to you."})),
		setting("enableCiliumClusterwideNetworkPolicy", "desiredEnableCiliumClusterwideNetworkPolicy",
			protection(&Field{Name: "enableCiliumClusterwideNetworkPolicy", Type: Bool, Doc: "Enforces CiliumClusterwideNetworkPolicy objects."})),
		setting("enableFqdnNetworkPolicy", "desiredEnableFqdnNetworkPolicy",
			protection(&Field{Name: "enableFqdnNetworkPolicy", Type: Bool, Doc: "Enforces network policies that name domains."})),
		setting("enableMultiNetworking", "desiredEnableMultiNetworking",
			recreatingNodes(ReasonNetwork, offByDefault("enableMultiNetworking", "Lets pods have more than one network interface."))),
		setting("enableL4ilbSubsetting", "desiredL4ilbSubsettingConfig.enabled", &Field{
			Name: "enableL4IlbSubsetting", Type: Bool, Doc: "Backs internal load balancers with a subset of nodes.",
			Caveats: []Caveat{{Kind: Irreversible, Doc: "GKE cannot turn subsetting off again.", Applies: turnsOn}},
		}),
		setting("enableIntraNodeVisibility", "desiredIntraNodeVisibilityConfig.enabled", recreatingNodes(ReasonNetwork, &Field{
			Name: "enableIntranodeVisibility", Type: Bool, Doc: "Sends traffic between pods of one node through the VPC network.",
		})),
		setting("gatewayApiConfig", "desiredGatewayApiConfig", &Field{
			Name: "gatewayApiConfig", Type: Block, Doc: "The Gateway API.",
			Fields: []*Field{whenOmitted("CHANNEL_DISABLED", enumRow("channel", "Which set of its kinds is installed.",
				"CHANNEL_UNSPECIFIED", "CHANNEL_DISABLED", "CHANNEL_EXPERIMENTAL", "CHANNEL_STANDARD"))},
		}),
		setting("inTransitEncryptionConfig", "desiredInTransitEncryptionConfig", recreatingNodes(ReasonNetwork, whenOmitted("IN_TRANSIT_ENCRYPTION_DISABLED",
			enumRow("inTransitEncryptionConfig", "Whether pod traffic between nodes is encrypted.",
				"IN_TRANSIT_ENCRYPTION_CONFIG_UNSPECIFIED", "IN_TRANSIT_ENCRYPTION_DISABLED", "IN_TRANSIT_ENCRYPTION_INTER_NODE_TRANSPARENT")))),
		setting("networkPerformanceConfig", "desiredNetworkPerformanceConfig", recreatingNodes(ReasonNetwork, &Field{
			Name: "networkPerformanceConfig", Type: Block, Removal: Clear, Doc: "The network bandwidth of node pools that do not set their own.",
			Fields: []*Field{enumRow("totalEgressBandwidthTier", "The tier of outgoing bandwidth.", "TIER_UNSPECIFIED", "TIER_1")},
		})),
		setting("privateIpv6GoogleAccess", "desiredPrivateIpv6GoogleAccess", recreatingNodes(ReasonNetwork,
			enumRow("privateIpv6GoogleAccess", "The directions in which pods and Google's services may talk over private IPv6.",
				"PRIVATE_IPV6_GOOGLE_ACCESS_UNSPECIFIED", "PRIVATE_IPV6_GOOGLE_ACCESS_DISABLED",
				"PRIVATE_IPV6_GOOGLE_ACCESS_TO_GOOGLE", "PRIVATE_IPV6_GOOGLE_ACCESS_BIDIRECTIONAL"))),
		setting("serviceExternalIpsConfig", "desiredServiceExternalIpsConfig",
			featureBlock("serviceExternalIpsConfig", "The use of externalIPs in Services.")),
	}
}

// generatedRange matches the secondary ranges that GKE makes and deletes with a cluster.
var generatedRange = regexp.MustCompile(`^gke-.+-(pods|services)-[0-9a-f]{8}$`)

func ipAllocationRow() *Field {
	rangeName := func(name, block, doc string) *Field {
		return &Field{Name: name, Type: String, Effect: Replace, Doc: doc, Ignore: func(wanted any, s Sides) bool {
			return generatedRange.MatchString(asText(wanted)) && s.Spec.Text("ipAllocationPolicy."+block) != ""
		}}
	}
	setting := func(api, desired string, f *Field) *Field {
		return clusterSetting("/ipAllocationPolicy."+api, desired, f)
	}
	return &Field{
		Name: "ipAllocationPolicy", Type: Block, Doc: "The addresses of pods and Services in a VPC-native cluster.",
		Fields: []*Field{
			{Name: "clusterIpv4CidrBlock", Type: String, Effect: Replace, Compare: sameCIDR, Doc: "The range to make for pods, or only its size, such as /14."},
			{Name: "servicesIpv4CidrBlock", Type: String, Effect: Replace, Compare: sameCIDR, Doc: "The range to make for Services, or only its size, such as /20."},
			rangeName("clusterSecondaryRangeName", "clusterIpv4CidrBlock", "An existing secondary range of the subnetwork to use for pods."),
			rangeName("servicesSecondaryRangeName", "servicesIpv4CidrBlock", "An existing secondary range of the subnetwork to use for Services."),
			notAlwaysShown(&Field{Name: "createSubnetwork", Type: Bool, Conflict: twoSubnetworks, Doc: "Has GKE make a subnetwork for the cluster, in place of subnetwork."}),
			notAlwaysShown(&Field{Name: "subnetworkName", Type: String, Doc: "The name of the subnetwork that createSubnetwork makes."}),
			notAlwaysShown(&Field{Name: "nodeIpv4CidrBlock", Type: String, Compare: sameCIDR, Doc: "The range of the nodes in that subnetwork, or only its size, such as /22."}),
			notAlwaysShown(enumRow("ipv6AccessType", "Whether that subnetwork's IPv6 addresses can be reached from the internet.",
				"IPV6_ACCESS_TYPE_UNSPECIFIED", "INTERNAL", "EXTERNAL")),
			{
				Name: "podCidrOverprovisionConfig", Type: Block, Effect: Replace, Doc: "The doubling of each node's pod range.",
				Fields: []*Field{{Name: "disabled", Type: Bool, API: "disable", Doc: "Whether it is off."}},
			},
			setting("stackType", "desiredStackType", recreatingNodes(ReasonNetwork, whenOmitted("IPV4",
				enumRow("stackType", "Whether the cluster has IPv6 as well as IPv4.", "STACK_TYPE_UNSPECIFIED", "IPV4", "IPV4_IPV6")))),
			setting("autoIpamConfig", "desiredAutoIpamConfig", featureBlock("autoIpamConfig", "The adding of subnetworks and ranges by GKE as the cluster grows.")),
			setting("networkTierConfig", "desiredNetworkTierConfig", &Field{
				Name: "networkTierConfig", Type: Block, Doc: "The network service tier of nodes and load balancers.",
				Fields: []*Field{enumRow("networkTier", "The tier.",
					"NETWORK_TIER_UNSPECIFIED", "NETWORK_TIER_DEFAULT", "NETWORK_TIER_PREMIUM", "NETWORK_TIER_STANDARD")},
			}),
			finishing(podRangeChanges, setting("additionalPodRangesConfig", "additionalPodRangesConfig", &Field{
				Name: "additionalPodRangesConfig", Type: Block, Removal: Clear, AfterCreation: true,
				Doc:    "More pod ranges in the cluster's subnetwork, added once it runs.",
				Fields: []*Field{{Name: "podRangeNames", Type: Strings, Shared: true, Doc: "The names of the secondary ranges."}},
			})),
			finishing(qualifyAdditionalSubnetworks, setting("additionalIpRangesConfigs", additionalSubnetworks, &Field{
				Name: "additionalIpRangesConfig", Type: List, Removal: Clear, AfterCreation: true,
				Doc: "More subnetworks for nodes and pods, added once the cluster runs.",
				Fields: []*Field{
					{Name: "subnetwork", Type: String, Compare: sameResource, ToAPI: relativeLink, Doc: "The subnetwork, by name, path or link."},
					{Name: "podIpv4RangeNames", Type: Strings, Compare: asSet, Doc: "Its secondary ranges to use for pods."},
					whenOmitted("ACTIVE", enumRow("status", "Whether new node pools may use it.", "STATUS_UNSPECIFIED", "ACTIVE", "DRAINING")),
				},
			})),
		},
	}
}

func twoSubnetworks(spec Doc) error {
	if spec.Flag("ipAllocationPolicy.createSubnetwork") && spec["subnetwork"] != nil {
		return errors.New("set this or subnetwork, not both")
	}
	return nil
}

// podRangeChanges sends what to add and what to remove, as GKE takes no whole list.
func podRangeChanges(body, live, desired Doc) {
	const names = "ipAllocationPolicy.additionalPodRangesConfig.podRangeNames"
	body.Delete("update.additionalPodRangesConfig")
	if added := stringsExcept(desired.Get(names), live.Get(names)); len(added) > 0 {
		body.Set("update.additionalPodRangesConfig.podRangeNames", added)
	}
	if removed := stringsExcept(live.Get(names), desired.Get(names)); len(removed) > 0 {
		body.Set("update.removedAdditionalPodRangesConfig.podRangeNames", removed)
	}
}

const additionalSubnetworks = "desiredAdditionalIpRangesConfig.additionalIpRangesConfigs"

// qualifyAdditionalSubnetworks puts bare names beside the cluster's own subnetwork,
// as GKE takes only paths here.
func qualifyAdditionalSubnetworks(body, live, _ Doc) {
	own := live.Text("networkConfig.subnetwork")
	collection := own[:strings.LastIndexByte(own, '/')+1]
	for _, item := range body.Items("update." + additionalSubnetworks) {
		if name := AsDoc(item).Text("subnetwork"); name != "" && !strings.Contains(name, "/") {
			AsDoc(item)["subnetwork"] = collection + name
		}
	}
}
