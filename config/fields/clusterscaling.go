package fields

import "slices"

func clusterScalingRows() []*Field {
	return []*Field{
		clusterAutoscalingRow(),
		clusterSetting("verticalPodAutoscaling", "desiredVerticalPodAutoscaling",
			featureBlock("verticalPodAutoscaling", "The adjusting of pods' requests to what they use.")),
		clusterSetting("podAutoscaling", "desiredPodAutoscaling", &Field{
			Name: "podAutoscaling", Type: Block, Doc: "Settings of horizontal pod autoscaling.",
			Fields: []*Field{enumRow("hpaProfile", "Whether it is tuned for many autoscalers and quick reaction.", "HPA_PROFILE_UNSPECIFIED", "NONE", "PERFORMANCE")},
		}),
	}
}

func clusterAutoscalingRow() *Field {
	return clusterSetting("autoscaling", "desiredClusterAutoscaling", &Field{
		Name: "clusterAutoscaling", Type: Block, Doc: "How the cluster autoscaler behaves, and the pools that it may create.",
		Fields: []*Field{
			{Name: "enabled", Type: Bool, API: "enableNodeAutoprovisioning", Doc: "Whether the autoscaler creates and deletes node pools."},
			whenOmitted("BALANCED", enumRow("autoscalingProfile", "How eagerly idle nodes are removed.", "PROFILE_UNSPECIFIED", "BALANCED", "OPTIMIZE_UTILIZATION")),
			atAPI("defaultComputeClassConfig.enabled",
				offByDefault("defaultComputeClassEnabled", "Applies the compute class named default to pods that select none.")),
			{
				Name: "autoProvisioningLocations", Type: Strings, API: "autoprovisioningLocations", Compare: asSet,
				Doc: "The zones in which it may create pools.",
			},
			{
				Name: "resourceLimits", Type: List, Key: []string{"resourceType"}, Doc: "Bounds on the size of the whole cluster.",
				Fields: []*Field{
					{Name: "resourceType", Type: String, Doc: "What is bounded: cpu, memory or a type of accelerator."},
					{Name: "minimum", Type: Int, Doc: "The lower bound, with memory in GB."},
					{Name: "maximum", Type: Int, Doc: "The upper bound, with memory in GB."},
				},
			},
			autoProvisioningDefaultsRow(),
		},
	})
}

func autoProvisioningDefaultsRow() *Field {
	management := adopted(managementRow())[0]
	management.Fields = append(management.Fields, &Field{
		Name: "upgradeOptions", Type: Block, Listed: true, Effect: Output, Doc: "The automatic upgrade that is about to start.",
		Fields: []*Field{
			{Name: "autoUpgradeStartTime", Type: String, Doc: "Roughly when it starts."},
			{Name: "description", Type: String, Doc: "What it does."},
		},
	})
	scopes := nodeRow("oauthScopes")
	scopes.Compare = sameProvisioningScopes
	account := nodeRow("serviceAccount")
	account.Ref = nil
	return &Field{
		Name: "autoProvisioningDefaults", Type: Block, API: "autoprovisioningNodePoolDefaults", Doc: "The settings of the pools that it creates.",
		Fields: []*Field{
			{Name: "diskSize", Type: Int, API: "diskSizeGb", Ignore: isZero, Doc: "The size of each boot disk, in GB."},
			{Name: "diskType", Type: String, Doc: "The type of each boot disk, such as pd-balanced."},
			{Name: "imageType", Type: String, Compare: anyCase, Doc: "The node image, such as COS_CONTAINERD."},
			immutableRow(nodeRow("bootDiskKmsKey")),
			nodeRow("minCpuPlatform"),
			nodeRow("shieldedInstanceConfig"),
			scopes,
			account,
			management,
			upgradeSettingsRow(),
		},
	}
}

var sameProvisioningScopes = &Comparison{
	Doc: sameScopes.Doc + " and the monitoring.write scope that GKE adds allowed",
	Equal: func(wanted, live any, s Sides) bool {
		scopes, _ := wanted.([]any)
		return sameScopes.Equal(wanted, live, s) || sameScopes.Equal(slices.Concat(scopes, []any{"monitoring-write"}), live, s)
	},
}
