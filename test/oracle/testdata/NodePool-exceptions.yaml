# Every intended difference from OpenTofu. See exception in ../judge_test.go.
- in: [unknown]
  samples:
  - ignoreNodeCountChanges
  - nodeDrainConfig.graceTerminationDuration
  - nodeDrainConfig.pdbTimeoutDuration
  - nodeConfig.gpudirectStrategy
  - nodeConfig.kubeletConfig.crashLoopBackOff
  - nodeConfig.kubeletConfig.shutdownGracePeriodSeconds
  - nodeConfig.kubeletConfig.shutdownGracePeriodCriticalPodsSeconds
  - nodeConfig.nodeImageConfig
  - nodeConfig.taintConfig
  reason: These fields are newer than the release of terraform-provider-google that is compared.
- in: [unknown]
  samples:
  - bestEffortProvisioning
  - maintenancePolicy
  - "networkConfig.additionalPodNetworkConfigs[].networkAttachment"
  - networkConfig.datapathProvider
  - networkConfig.network
  - upgradeSettings.blueGreenSettings.autoscaledRolloutPolicy
  - nodeConfig.consolidationDelay
  - nodeConfig.ephemeralStorageLocalSsdConfig.ephemeralCapacityGb
  - "nodeConfig.guestAccelerator[].gpuDriverInstallationConfig.specificVersion"
  - nodeConfig.kubeletConfig.containerLogMaxWorkers
  - nodeConfig.kubeletConfig.containerLogMonitorInterval
  - nodeConfig.kubeletConfig.reservedResourcesConfig
  - nodeConfig.kubeletConfig.reservedSystemCpus
  - nodeConfig.linuxNodeConfig.additionalEtcHosts
  - nodeConfig.linuxNodeConfig.additionalEtcResolvConf
  - nodeConfig.linuxNodeConfig.additionalEtcSystemdResolvedConf
  - nodeConfig.linuxNodeConfig.customNodeInit
  - nodeConfig.linuxNodeConfig.diskIoScheduler
  - nodeConfig.linuxNodeConfig.kernelOverrides
  - nodeConfig.linuxNodeConfig.nodeVfioConfig
  - nodeConfig.linuxNodeConfig.timeZone
  reason: That release does not serve these fields of GKE's v1 API either.
- in: [uneditable]
  samples: [nodeConfig.sandboxConfig.type]
  reason: Terraform takes no sandbox but GVISOR.
- in: [result]
  at: [etag, instanceGroupUrls, kubeletCertInfo]
  reason: GKE makes these up for each pool.

- in: [request]
  at: [config.oauthScopes]
  onlyTheirs: true
  reason: Without a nodeConfig, Terraform spells out the six scopes that GKE picks by itself.
- in: [request]
  at: [config.kubeletConfig.insecureKubeletReadonlyPortEnabled]
  onlyTheirs: true
  reason: Terraform sends false with any kubeletConfig. Unset is not false, so we leave it to the cluster.
- in: [request, result]
  at: [networkConfig.enablePrivateNodes]
  onlyTheirs: true
  reason: Terraform sends false with any networkConfig, which would give a private cluster public nodes.
- in: [request, result]
  samples: [autoscaling.minNodeCount, autoscaling.totalMinNodeCount]
  at: [initialNodeCount]
  reason: Without a starting size we start at the minimum, since GKE does not grow a pool to it. Terraform starts at 0.
- in: [request]
  samples: [placementPolicy.type, "nodeConfig.secondaryBootDisks[].mode"]
  at: [placementPolicy.type, "config.secondaryBootDisks[].mode"]
  onlyTheirs: true
  reason: An UNSPECIFIED value means unset, so we do not send it.
- in: [planned]
  samples: [placementPolicy.type, networkConfig.networkPerformanceConfig]
  reason: The simulator does not echo an UNSPECIFIED value, which Terraform then sees as a difference.
- in: [planned]
  samples: [nodeConfig.hostMaintenancePolicy]
  reason: Terraform accepts the field and never sends it, so its plan is never empty. We refuse the field.

- in: [replacement]
  samples:
  - queuedProvisioning
  - nodeConfig.guestAccelerator
  - nodeConfig.flexStart
  - nodeConfig.maxRunDuration
  - nodeConfig.confidentialNodes.confidentialInstanceType
  reason: GKE's update request has these fields, so we update the pool where Terraform replaces it.
- in: [replacement]
  samples: [initialNodeCount]
  reason: Terraform replaces the pool for a number that GKE itself rewrites. Like provider-upjet-gcp, we never compare it.
- in: [replacement]
  samples: [placementPolicy.type]
  reason: Terraform accepts the edit and sends nothing. We report it as blocked.
- in: [result]
  samples: [nodeConfig.kubeletConfig.cpuCfsQuota]
  at: [config.kubeletConfig.cpuCfsQuota]
  reason: Terraform leaves false out of an update, so GKE goes back to true.
- in: [planned]
  samples: [upgradeSettings.strategy]
  reason: The sample keeps its maxSurge under BLUE_GREEN. Terraform sees that as a difference, and we as unset.
- in: [replacement]
  samples: [networkConfig.createPodRange]
  reason: GKE never returns this field, so we use it at creation only. Terraform compares it with its own state.
- in: [unknown]
  samples:
  - nodeConfig.sandboxConfig.enabled
  reason: Removing a protection leaves it on here, so it needs a switch that Terraform lacks.
