package fields

import "cmp"

const networkPolicyAddonOff = "addonsConfig.networkPolicyConfig.disabled"

func addonsRow() *Field {
	onUnlessDisabled := func(name, doc string, more ...*Field) *Field {
		return &Field{
			Name: name, Type: Block, Doc: doc,
			Fields: append([]*Field{{Name: "disabled", Type: Bool, Doc: "Whether the add-on is off."}}, more...),
		}
	}
	// Unlike the others of its shape, this add-on is off when GKE omits it.
	cloudRun := atAPI("cloudRunConfig", onUnlessDisabled("cloudrunConfig", "Cloud Run on the cluster.",
		enumRow("loadBalancerType", "Which kind of load balancer fronts its services.",
			"LOAD_BALANCER_TYPE_UNSPECIFIED", "LOAD_BALANCER_TYPE_EXTERNAL", "LOAD_BALANCER_TYPE_INTERNAL")))
	cloudRun.Child("disabled").Read = func(api Doc) any {
		addon := api.Object("addonsConfig.cloudRunConfig")
		return addon == nil || addon.Flag("disabled")
	}
	ray := featureBlock("rayOperatorConfig", "The operator that runs Ray clusters.",
		featureBlock("rayClusterLoggingConfig", "Log collection for Ray clusters."),
		featureBlock("rayClusterMonitoringConfig", "Metric collection for Ray clusters."))
	ray.Listed = true

	addons := []*Field{
		featureBlock("agentSandboxConfig", "The controller for sandboxes that run AI agents."),
		cloudRun,
		featureBlock("configConnectorConfig", "Config Connector, which manages Google Cloud resources from the cluster."),
		featureBlock("gcePersistentDiskCsiDriverConfig", "The storage driver for Compute Engine persistent disks."),
		featureBlock("gcpFilestoreCsiDriverConfig", "The storage driver for Filestore."),
		featureBlock("gcsFuseCsiDriverConfig", "The storage driver that mounts Cloud Storage buckets."),
		featureBlock("gkeBackupAgentConfig", "The agent of Backup for GKE."),
		onUnlessDisabled("horizontalPodAutoscaling", "The metrics that horizontal pod autoscalers act on."),
		onUnlessDisabled("httpLoadBalancing", "The controller that gives each Ingress a load balancer."),
		featureBlock("highScaleCheckpointingConfig", "The driver that keeps checkpoints of large training jobs in several tiers."),
		// It needs kernel modules on the nodes.
		recreatingNodes(ReasonNodeConfig, featureBlock("lustreCsiDriverConfig", "The storage driver for Managed Lustre.",
			offWithinBlock("disableMultiNic", "Keeps Lustre traffic on one network interface."),
			offWithinBlock("enableLegacyLustrePort", "Talks to Lustre on port 6988, as older instances need."))),
		featureBlock("nodeReadinessConfig", "The controller that keeps pods off a node until it meets your conditions."),
		featureBlock("parallelstoreCsiDriverConfig", "The storage driver for Parallelstore."),
		featureBlock("podSnapshotConfig", "Snapshots of running pods."),
		ray,
		featureBlock("sliceControllerConfig", "The controller that forms TPU slices."),
		featureBlock("slurmOperatorConfig", "The operator that runs Slurm."),
		featureBlock("statefulHaConfig", "The controller that speeds up failover of StatefulSets."),
		featureBlock("wizSensorConfig", "Wiz's security sensor.",
			&Field{Name: "apiKeySecretUri", Type: String, Doc: "The Secret Manager version that holds its API key."},
			&Field{Name: "proxySecretUri", Type: String, Removal: Clear, Doc: "The Secret Manager version that holds its proxy settings."},
			&Field{Name: "registrySecretUri", Type: String, Doc: "The Secret Manager version that holds the login to Wiz's registry."}),
		recreatingNodes(ReasonNetwork, featureBlock("dnsCacheConfig", "A DNS cache on every node.")),
		recreatingNodes(ReasonNetwork, onUnlessDisabled("networkPolicyConfig", "The control plane's part of network policy, which networkPolicy needs.")),
	}
	// GKE leaves alone the add-ons that a request does not name, and one that it
	// refuses must not hold up the others.
	for _, addon := range addons {
		api := cmp.Or(addon.API, addon.Name)
		clusterSetting("/addonsConfig."+api, "desiredAddonsConfig."+api, addon)
	}
	return &Field{Name: "addonsConfig", Type: Block, Doc: "Components that GKE installs and maintains in the cluster.", Fields: addons}
}

func networkPolicyRow() *Field {
	provider := enumRow("provider", "What enforces the policies.", "PROVIDER_UNSPECIFIED", "CALICO")
	provider.Ignore = func(wanted any, s Sides) bool {
		return isUnspecified(wanted, s) || saysNo(s.Spec, "networkPolicy.enabled")
	}
	row := recreatingNodes(ReasonNetwork, featureBlock("networkPolicy", "Enforcement of NetworkPolicy objects on the nodes.", provider))
	// GKE refuses enforcement until the add-on is on, so that change goes first.
	row.Ignore = func(_ any, s Sides) bool {
		return s.Live.Flag(networkPolicyAddonOff) && saysNo(s.Spec, networkPolicyAddonOff)
	}
	row.Call = &Call{
		Name: "cluster.networkPolicy", Method: SetNetworkPolicy,
		Sends: []Send{{From: "networkPolicy", To: "networkPolicy"}},
		Finish: func(body, _, _ Doc) {
			if !body.Flag("networkPolicy.enabled") {
				body.Set("networkPolicy", Doc{"enabled": false})
			}
		},
	}
	return protection(row)
}
