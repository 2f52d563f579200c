package fields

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
	return finishing(finishScaling, clusterSetting("autoscaling", "desiredClusterAutoscaling", &Field{
		Name: "clusterAutoscaling", Type: Block, Doc: "How the cluster autoscaler behaves, and the pools that it may create.",
		Fields: []*Field{
			autopilotDecides(&Field{Name: "enabled", Type: Bool, API: provisioningEnabled, Doc: "Whether the autoscaler creates and deletes node pools."}),
			autopilotDecides(whenOmitted("BALANCED",
				enumRow("autoscalingProfile", "How eagerly idle nodes are removed.", "PROFILE_UNSPECIFIED", "BALANCED", "OPTIMIZE_UTILIZATION"))),
			atAPI("defaultComputeClassConfig.enabled",
				offByDefault("defaultComputeClassEnabled", "Applies the compute class named default to pods that select none.")),
			{
				Name: "autoProvisioningLocations", Type: Strings, API: "autoprovisioningLocations", Compare: asSet,
				Doc: "The zones in which it may create pools.",
			},
			needsProvisioning(autopilotDecides(&Field{
				Name: "resourceLimits", Type: List, Key: []string{"resourceType"}, Doc: "Bounds on the size of the whole cluster, while enabled is true.",
				Fields: []*Field{
					{Name: "resourceType", Type: String, Doc: "What is bounded: cpu, memory or a type of accelerator."},
					{Name: "minimum", Type: Int, Doc: "The lower bound, with memory in GB."},
					{Name: "maximum", Type: Int, Doc: "The upper bound, with memory in GB."},
				},
			})),
			enumRow("autopilotGeneralProfile", "Which machines run general-purpose Autopilot pods.", "AUTOPILOT_GENERAL_PROFILE_UNSPECIFIED", "NO_PERFORMANCE", "NONE"),
			{
				Name: "autoprovisioningRestrictionConfig", Type: Block, Doc: "Limits on the service accounts of the pools that it creates.",
				Fields: []*Field{
					protection(&Field{Name: "authorizedServiceAccounts", Type: Strings, Compare: asSet, Doc: "The accounts that those pools and compute classes may use."}),
					enumRow("serviceAccountPermissionCheck", "Whether GKE checks the account before it creates a pool.", "PERMISSION_CHECK_MODE_UNSPECIFIED", "DISABLED", "ENABLED"),
				},
			},
			autoProvisioningDefaultsRow(),
		},
	}))
}

const provisioningEnabled = "enableNodeAutoprovisioning"

func finishScaling(body, live, desired Doc) {
	withoutAutopilotScaling(body, live, desired)
	dropUnusedLimits(body.Object("update.desiredClusterAutoscaling"))
}

// dropUnusedLimits takes the limits out of a request in which auto-provisioning is off. GKE refuses that pair.
func dropUnusedLimits(autoscaling Doc) {
	if !autoscaling.Flag(provisioningEnabled) {
		delete(autoscaling, "resourceLimits")
	}
}

// needsProvisioning excuses a row while auto-provisioning is off, or is being turned off.
func needsProvisioning(f *Field) *Field {
	byAutopilot := f.Excuse
	f.Excuse = func(live any, s Sides) string {
		if why := byAutopilot(live, s); why != "" {
			return why
		}
		on, inSpec := s.Spec.Get("clusterAutoscaling.enabled").(bool)
		if !inSpec {
			on = s.Live.Flag("autoscaling." + provisioningEnabled)
		}
		if on {
			return ""
		}
		return "has no effect unless clusterAutoscaling.enabled is true"
	}
	return f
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
	account := nodeRow("serviceAccount")
	account.Ref = nil
	return &Field{
		Name: "autoProvisioningDefaults", Type: Block, API: provisioningDefaults, Doc: "The settings of the pools that it creates.",
		Fields: []*Field{
			autopilotDecides(&Field{Name: "diskSize", Type: Int, API: "diskSizeGb", Ignore: isZero, Doc: "The size of each boot disk, in GB."}),
			autopilotDecides(&Field{Name: "diskType", Type: String, Doc: "The type of each boot disk, such as pd-balanced."}),
			autopilotDecides(&Field{Name: "imageType", Type: String, Compare: anyCase, Doc: "The node image, such as COS_CONTAINERD."}),
			nodeRow("bootDiskKmsKey"),
			nodeRow("minCpuPlatform"),
			nodeRow("shieldedInstanceConfig"),
			nodeRow("oauthScopes"),
			account,
			management,
			upgradeSettingsRow(),
		},
	}
}
