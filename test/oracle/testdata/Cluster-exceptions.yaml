# Every intended difference from OpenTofu. See exception in ../judge_test.go.
- in: [invalid]
  samples: [fleet.membershipType, addonsConfig.cloudrunConfig.loadBalancerType, "maintenancePolicy.maintenanceExclusion[].exclusionOptions.endTimeBehavior"]
  reason: Terraform takes one value here, and not the UNSPECIFIED that the sample starts with.
- in: [invalid]
  samples: [controlPlaneEndpointsConfig.dnsEndpointConfig.endpoint]
  reason: GKE chooses this name. Terraform accepts another and drops it, and we refuse it.
- in: [result]
  at:
  - etag
  - id
  - createTime
  - endpoint
  - instanceGroupUrls
  - masterAuth.clusterCaCertificate
  - masterAuth.clientCertificate
  - controlPlaneEndpointsConfig.dnsEndpointConfig.endpoint
  - controlPlaneEndpointsConfig.ipEndpointsConfig.publicEndpoint
  - privateClusterConfig.publicEndpoint
  - ipAllocationPolicy.clusterSecondaryRangeName
  - "nodePools[].etag"
  - "nodePools[].instanceGroupUrls"
  - "nodePools[].kubeletCertInfo"
  - "nodePools[].networkConfig.podRange"
  reason: GKE makes these up for each cluster.
- in: [request]
  at: [nodeConfig.oauthScopes, network, shieldedNodes.enabled, ipAllocationPolicy.stackType,
    controlPlaneEndpointsConfig.ipEndpointsConfig.enabled, controlPlaneEndpointsConfig.ipEndpointsConfig.enablePublicEndpoint]
  onlyTheirs: true
  reason: Terraform spells out defaults that GKE applies by itself.
- in: [request]
  at: [ipAllocationPolicy.useIpAliases]
  reason: We always say that a cluster is VPC-native. Terraform often leaves that to GKE's default.
- in: [replacement]
  samples: [initialNodeCount]
  reason: It is input to creation, so we never compare it. Terraform replaces the cluster.
- in: [replacement]
  samples: [clusterAutoscaling.autoProvisioningDefaults.bootDiskKmsKey]
  reason: A recording shows GKE updating it. Terraform replaces the cluster.
- in: [unknown]
  samples:
  - addonsConfig.highScaleCheckpointingConfig
  - addonsConfig.nodeReadinessConfig
  - addonsConfig.wizSensorConfig
  - alphaClusterFeatureGates
  - ambientNetworkingConfig
  - autopilotCompatibilityAuditingEnabled
  - clusterAutoscaling.autoProvisioningDefaults.upgradeSettings.blueGreenSettings.autoscaledRolloutPolicy
  - clusterAutoscaling.autopilotGeneralProfile
  - clusterAutoscaling.autoprovisioningRestrictionConfig
  - controlPlaneEgress
  - desiredEmulatedVersion
  - ipAllocationPolicy.createSubnetwork
  - ipAllocationPolicy.ipv6AccessType
  - ipAllocationPolicy.nodeIpv4CidrBlock
  - ipAllocationPolicy.subnetworkName
  - maintenancePolicy.recurringMaintenanceWindow
  - managedMachineLearningDiagnosticsConfig
  - managedOpentelemetryConfig
  - rollbackSafeUpgrade
  - scheduleUpgradeConfig
  reason: The release that is compared lacks these parts of GKE's API.
- in: [unknown]
  samples:
  - addonsConfig.agentSandboxConfig
  - addonsConfig.slurmOperatorConfig
  - dataplaneOptimizationMode
  - ignoreNodeCountChanges
  - nodeCreationConfig
  - skipNodePoolRefresh
  reason: These fields are newer than the release of terraform-provider-google that is compared.
- in: [request]
  at:
  - autoscaling.autoscalingProfile
  - autoscaling.autoprovisioningNodePoolDefaults.imageType
  - autoscaling.autoprovisioningNodePoolDefaults.minCpuPlatform
  - autoscaling.autoprovisioningNodePoolDefaults.serviceAccount
  - nodePoolDefaults.nodeConfigDefaults.nodeKubeletConfig.insecureKubeletReadonlyPortEnabled
  onlyTheirs: true
  reason: Terraform fills the gaps of a block with the values that GKE picks by itself.
- in: [request, result]
  at:
  - autoscaling.autoprovisioningNodePoolDefaults.diskSizeGb
  - autoscaling.autoprovisioningNodePoolDefaults.diskType
  - autoscaling.autoprovisioningNodePoolDefaults.upgradeSettings.strategy
  - autoscaling.autoprovisioningNodePoolDefaults.upgradeSettings.blueGreenSettings.standardRolloutPolicy.batchSoakDuration
  onlyTheirs: true
  reason: Terraform has defaults of its own for auto-provisioned pools, and sends an empty upgradeSettings. We leave these to GKE.
- in: [request]
  at: [autoscaling.autoprovisioningNodePoolDefaults.upgradeSettings.maxSurge]
  reason: With strategy SURGE alone we keep GKE's default of one extra node. Terraform sends none.
- in: [request]
  at: [gkeAutoUpgradeConfig.patchMode, networkConfig.networkPerformanceConfig.totalEgressBandwidthTier]
  onlyTheirs: true
  reason: We treat an UNSPECIFIED value as unset, as GKE does.
- in: [request, result]
  samples: [enableAutopilot, allowNetAdmin, autopilotPrivilegedAdmission]
  at: [initialNodeCount, currentNodeCount, "nodePools[].initialNodeCount", networkConfig.enableIntraNodeVisibility]
  onlyTheirs: true
  reason: For Autopilot we send no node count, which this test always gives Terraform, and leave intranode visibility to GKE.
- in: [request]
  at: [nodeConfig.resourceLabels.provider-gke-bootstrap]
  reason: The label is our proof that default-pool came with the cluster and may be removed.
- in: [request]
  at: [nodePoolAutoConfig.linuxNodeConfig.cgroupMode]
  reason: Terraform accepts this field and leaves it out of its create request.
- in: [result]
  at: [databaseEncryption.keyName]
  onlyTheirs: true
  reason: We send no key with state DECRYPTED.
- in: [unknown]
  samples:
  - authenticatorGroupsConfig.enabled
  - maintenancePolicy.dailyMaintenanceWindow.enabled
  - "maintenancePolicy.maintenanceExclusion[].enabled"
  - maintenancePolicy.recurringWindow.enabled
  - masterAuthorizedNetworksConfig.enabled
  - workloadIdentityConfig.enabled
  reason: Removing a protection leaves it on here, so it needs a switch that Terraform lacks.
- in: [uneditable]
  samples: [clusterAutoscaling.enabled]
  reason: Terraform sends the limits while it turns auto-provisioning off, a pair that GKE refuses. We leave them out.
