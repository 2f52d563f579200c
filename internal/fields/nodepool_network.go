package fields

import "errors"

func poolNetworkConfigRow() *Field {
	update := &Call{
		Name: "networkConfig", Method: UpdateNodePool,
		// The whole block goes, because GKE does not say whether it merges or replaces it.
		Sends: []Send{{From: "networkConfig", To: "nodeNetworkConfig"}},
		Finish: func(body, _, _ Doc) {
			deleteKeys(body.Object("nodeNetworkConfig"), "networkTierConfig", "podIpv4RangeUtilization")
		},
	}
	return &Field{
		Name: "networkConfig", Type: Block, Doc: "The networks and address ranges of the nodes and their pods.",
		Fields: []*Field{
			{
				Name: "enablePrivateNodes", Type: Bool, Effect: RollsNodes, Reason: ReasonNetwork, Call: update,
				Doc: "Whether the nodes have no public address; by default, as the cluster says.",
			},
			{
				Name: "networkPerformanceConfig", Type: Block, Effect: RollsNodes, Reason: ReasonNetwork, Call: update,
				Doc: "The network bandwidth of the nodes.",
				Fields: []*Field{{
					Name: "totalEgressBandwidthTier", Type: String, Enum: []string{"TIER_UNSPECIFIED", "TIER_1"},
					Compare: orOmitted("TIER_UNSPECIFIED"), Removal: Reset, ResetTo: "TIER_UNSPECIFIED",
					Doc: "TIER_1 raises the limit on a node's outgoing traffic.",
				}},
			},
			{
				Name: "datapathProvider", Type: String, Effect: RollsNodes, Reason: ReasonNetwork, Call: update, Ignore: isUnspecified,
				Enum: []string{"DATAPATH_PROVIDER_UNSPECIFIED", "LEGACY_DATAPATH", "ADVANCED_DATAPATH", "MIGRATE_TO_ADVANCED_DATAPATH", "MIGRATE_TO_LEGACY_DATAPATH"},
				Doc:  "Whether the nodes route pods' traffic with kube-proxy (LEGACY_DATAPATH) or with Dataplane V2 (ADVANCED_DATAPATH).",
			},
			{Name: "createPodRange", Type: Bool, Effect: CreateOnly, Doc: "Whether GKE makes a new secondary range for the pool's pods."},
			{Name: "podRange", Type: String, Effect: Replace, Doc: "The name of the secondary range that pods take their addresses from."},
			{Name: "podIpv4CidrBlock", Type: String, Effect: Replace, Compare: sameCIDR, Doc: "The addresses of a new pod range, as a CIDR block or a size such as /14."},
			{Name: "network", Type: String, Effect: Replace, Compare: sameResource, Doc: "The VPC network of the nodes; by default, that of the cluster."},
			{Name: "subnetwork", Type: String, Effect: Replace, Compare: sameResource, Doc: "The subnetwork of the nodes; by default, GKE picks one of the cluster's."},
			{Name: "acceleratorNetworkProfile", Type: String, Effect: Replace, Doc: "A profile from which GKE sets up the extra networks that accelerators need."},
			{
				Name: "podCidrOverprovisionConfig", Type: Block, Effect: Replace, Doc: "Whether each node reserves twice as many pod addresses as it can run pods.",
				Fields: []*Field{{Name: "disabled", Type: Bool, API: "disable", Doc: "Turns the doubling off."}},
			},
			{
				Name: "additionalNodeNetworkConfigs", Type: List, Effect: Replace, Ignore: isFromNetworkProfile,
				Doc: "Extra network interfaces of each node; beside acceleratorNetworkProfile they are GKE's to choose, and count as unset.",
				Fields: []*Field{
					{Name: "network", Type: String, Compare: sameResource, Doc: "The VPC network of the interface."},
					{Name: "subnetwork", Type: String, Compare: sameResource, Doc: "The subnetwork of the interface."},
				},
			},
			{
				Name: "additionalPodNetworkConfigs", Type: List, Effect: Replace, Check: checkPodNetworks, Doc: "Extra networks that pods can attach to.",
				Fields: []*Field{
					{Name: "subnetwork", Type: String, Compare: sameResource, Doc: "The subnetwork that holds the range."},
					{Name: "secondaryPodRange", Type: String, Doc: "The name of the secondary range for pods on this network."},
					{Name: "networkAttachment", Type: String, Compare: sameResource, Doc: "A Private Service Connect network attachment, in place of a subnetwork and range."},
					{Name: "maxPodsPerNode", Type: Int, API: "maxPodsPerNode.maxPodsPerNode", Ignore: isZero, Doc: "The most pods on one node that may use this network."},
				},
			},
		},
	}
}

// isFromNetworkProfile spots the networks that GKE made for one pool. They are
// deleted with it, so another pool must get its own.
func isFromNetworkProfile(_ any, s Sides) bool {
	const profile = "networkConfig.acceleratorNetworkProfile"
	return s.Spec.Text(profile) != "" || s.Live.Text(profile) != "" && s.Spec.Get("networkConfig.additionalNodeNetworkConfigs") == nil
}

func checkPodNetworks(wanted any) error {
	items, _ := wanted.([]any)
	for _, item := range items {
		if network := AsDoc(item); network["networkAttachment"] != nil && (network["subnetwork"] != nil || network["secondaryPodRange"] != nil) {
			return errors.New("set networkAttachment, or subnetwork and secondaryPodRange, not both")
		}
	}
	return nil
}
