# Two values for every settable field of a NodePool. See Group in ../samples.go.
- call: nodePools.setSize nodeCount
  also: [initialNodeCount]
  values:
    nodeCount: [2, 3]
- call: none
  values:
    initialNodeCount: [2, 3]
    ignoreNodeCountChanges: [true, false]
    networkConfig.createPodRange: [true, false]

- call: nodePools.setAutoscaling autoscaling
  under: autoscaling
  with: {autoscaling: {minNodeCount: 0, maxNodeCount: 5}}
  neededAtCreation: [maxNodeCount]
  values:
    minNodeCount: [1, 2]
    maxNodeCount: [6, 7]
    locationPolicy: [ANY, BALANCED]
- call: nodePools.setAutoscaling autoscaling
  under: autoscaling
  with: {autoscaling: {totalMinNodeCount: 0, totalMaxNodeCount: 5}}
  neededAtCreation: [totalMaxNodeCount]
  values:
    totalMinNodeCount: [1, 2]
    totalMaxNodeCount: [6, 7]

- call: nodePools.setManagement management
  under: management
  values:
    autoRepair: [true, false]
    autoUpgrade: [true, false]

- call: nodePools.update upgradeSettings
  under: upgradeSettings
  with: {upgradeSettings: {maxSurge: 1}}
  values:
    maxSurge: [2, 3]
    maxUnavailable: [1, 2]
- call: nodePools.update upgradeSettings
  with: {upgradeSettings: {maxSurge: 1}}
  also: [upgradeSettings]
  # Without it, maxSurge asks for SURGE; see SurgeImplied in edits_test.go.
  required: [upgradeSettings.strategy]
  values:
    upgradeSettings.strategy: [SURGE, BLUE_GREEN]
- call: nodePools.update upgradeSettings
  under: upgradeSettings.blueGreenSettings
  with: {upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {standardRolloutPolicy: {batchNodeCount: 1}}}}
  values:
    nodePoolSoakDuration: [600s, 900s]
    standardRolloutPolicy.batchNodeCount: [2, 3]
    standardRolloutPolicy.batchSoakDuration: [10s, 20s]
- call: nodePools.update upgradeSettings
  with: {upgradeSettings: {strategy: BLUE_GREEN}}
  values:
    upgradeSettings.blueGreenSettings.standardRolloutPolicy.batchPercentage: [0.25, 0.5]
- call: nodePools.update upgradeSettings
  with: {upgradeSettings: {strategy: BLUE_GREEN}, autoscaling: {maxNodeCount: 5}}
  values:
    upgradeSettings.blueGreenSettings.autoscaledRolloutPolicy.waitForDrainDuration: [3600s, 7200s]

- call: nodePools.update maintenancePolicy
  also: [maintenancePolicy]
  values:
    maintenancePolicy.exclusionUntilEndOfSupport.enabled: [false, true]
- call: nodePools.update nodeDrainConfig
  under: nodeDrainConfig
  values:
    graceTerminationDuration: [60s, 90s]
    pdbTimeoutDuration: [600s, 900s]
    respectPdbDuringNodePoolDeletion: [false, true]

- call: nodePools.update nodeVersion
  with: {management: {autoUpgrade: false}}
  also: [nodeConfig.nodeImageConfig]
  # A pool that is made without it runs a newer version, and a downgrade is held.
  neededAtCreation: [version]
  values:
    version: [1.32.4-gke.100, 1.33.1-gke.1100]
- call: nodePools.update locations
  also: [instanceGroupUrls, managedInstanceGroupUrls]
  values:
    nodeLocations: [[us-central1-a], [us-central1-a, us-central1-b]]
- call: nodePools.update queuedProvisioning
  with: {nodeCount: 0, autoscaling: {maxNodeCount: 2, locationPolicy: ANY}}
  also: [nodeConfig.taint, nodeConfig.effectiveTaints, upgradeSettings]
  values:
    queuedProvisioning.enabled: [false, true]
- call: nodePools.update nodeNetworkConfig
  under: networkConfig
  with: {nodeConfig: {machineType: n2-standard-32, gvnic: {enabled: true}}}
  values:
    enablePrivateNodes: [false, true]
    datapathProvider: [LEGACY_DATAPATH, ADVANCED_DATAPATH]
    networkPerformanceConfig.totalEgressBandwidthTier: [TIER_UNSPECIFIED, TIER_1]

- call: blocked
  values:
    maxPodsPerNode: [32, 64]
    bestEffortProvisioning.enabled: [true, false]
    bestEffortProvisioning.minProvisionNodes: [1, 2]
    networkConfig.network: [projects/example-project/global/networks/a, projects/example-project/global/networks/b]
    networkConfig.podCidrOverprovisionConfig.disabled: [true, false]
    networkConfig.acceleratorNetworkProfile: [auto, other]
    networkConfig.podRange: [pods-a, pods-b]
    networkConfig.subnetwork: [projects/example-project/regions/us-central1/subnetworks/a, projects/example-project/regions/us-central1/subnetworks/b]
    placementPolicy.type: [TYPE_UNSPECIFIED, COMPACT]
- call: blocked
  with: {networkConfig: {createPodRange: true}}
  values:
    networkConfig.podIpv4CidrBlock: [10.96.0.0/20, /19]
- call: blocked
  under: placementPolicy
  with: {placementPolicy: {type: COMPACT}}
  values:
    policyName: [close, closer]
    tpuTopology: [2x2, 2x4]
- call: blocked
  under: networkConfig
  with:
    networkConfig:
      additionalNodeNetworkConfigs: [{network: data, subnetwork: data-a}]
      additionalPodNetworkConfigs: [{subnetwork: data-a, secondaryPodRange: pods, maxPodsPerNode: 8}]
  values:
    additionalNodeNetworkConfigs[].network: [data, storage]
    additionalNodeNetworkConfigs[].subnetwork: [data-a, data-b]
    additionalPodNetworkConfigs[].subnetwork: [data-a, data-b]
    additionalPodNetworkConfigs[].secondaryPodRange: [pods-a, pods-b]
    additionalPodNetworkConfigs[].maxPodsPerNode: [16, 32]
- call: blocked
  values:
    networkConfig.additionalPodNetworkConfigs[].networkAttachment: [attachment-a, attachment-b]

- call: nodePools.update labels
  values:
    nodeConfig.labels: [{team: web, tier: front}, {team: api, example.com/owner: ops}]
- call: nodePools.update taints
  under: nodeConfig
  with: {nodeConfig: {taint: [{key: team, value: web, effect: NO_SCHEDULE}]}}
  also: [nodeConfig.effectiveTaints]
  required: ["taint[].key", "taint[].effect"]
  values:
    taint[].key: [team, tenant]
    taint[].value: [web, api]
    taint[].effect: [NO_SCHEDULE, NO_EXECUTE]
- call: nodePools.update taintConfig
  with: {nodeConfig: {machineType: t2a-standard-1}}
  also: [nodeConfig.taint, nodeConfig.effectiveTaints]
  values:
    nodeConfig.taintConfig.architectureTaintBehavior: [ARM, NONE]
- call: nodePools.update tags
  values:
    nodeConfig.tags: [[web, ssh], [web, api]]
- call: nodePools.update resourceManagerTags
  values:
    nodeConfig.resourceManagerTags: [{tagKeys/1: tagValues/1}, {tagKeys/2: tagValues/2}]
- call: nodePools.update resourceLabels
  values:
    nodeConfig.resourceLabels: [{env: test, team: web}, {env: prod}]

- call: nodePools.update machineType
  values:
    nodeConfig.machineType: [e2-standard-2, e2-standard-4]
- call: nodePools.update diskType
  also: [nodeConfig.bootDisk.diskType]
  values:
    nodeConfig.diskType: [pd-standard, pd-ssd]
- call: nodePools.update diskSizeGb
  also: [nodeConfig.bootDisk.sizeGb]
  values:
    nodeConfig.diskSizeGb: [50, 200]
- call: nodePools.update bootDisk
  under: nodeConfig.bootDisk
  also: [nodeConfig.diskType, nodeConfig.diskSizeGb]
  values:
    diskType: [pd-standard, pd-ssd]
    sizeGb: [50, 200]
- call: nodePools.update bootDisk
  under: nodeConfig.bootDisk
  with: {nodeConfig: {machineType: n4-standard-2, bootDisk: {diskType: hyperdisk-balanced}}}
  values:
    provisionedIops: [3000, 4000]
    provisionedThroughput: [140, 200]
- call: nodePools.update storagePools
  with: {nodeConfig: {machineType: n4-standard-2, diskType: hyperdisk-balanced}}
  values:
    nodeConfig.storagePools: [[projects/example-project/zones/us-central1-a/storagePools/a], [projects/example-project/zones/us-central1-a/storagePools/b]]
- call: nodePools.update imageType
  also: [nodeConfig.nodeImageConfig]
  values:
    nodeConfig.imageType: [cos_containerd, UBUNTU_CONTAINERD]
- call: nodePools.update image imageProject imageType
  under: nodeConfig.nodeImageConfig
  with: {nodeConfig: {imageType: CUSTOM_CONTAINERD, nodeImageConfig: {image: hardened-1, imageProject: images}}}
  neededAtCreation: [image, imageProject]
  values:
    image: [hardened-1, hardened-2]
    imageProject: [images, more-images]

- call: nodePools.update gcfsConfig
  values:
    nodeConfig.gcfsConfig.enabled: [false, true]
- call: nodePools.update gvnic
  values:
    nodeConfig.gvnic.enabled: [false, true]
- call: nodePools.update fastSocket
  with: {nodeConfig: {gvnic: {enabled: true}}}
  values:
    nodeConfig.fastSocket.enabled: [false, true]
- call: nodePools.update confidentialNodes
  also: [nodeConfig.confidentialNodes.confidentialInstanceType]
  under: nodeConfig.confidentialNodes
  with: {nodeConfig: {machineType: n2d-standard-2}}
  values:
    enabled: [false, true]
- call: nodePools.update confidentialNodes
  under: nodeConfig.confidentialNodes
  with: {nodeConfig: {machineType: n2d-standard-2, confidentialNodes: {enabled: true}}}
  values:
    confidentialInstanceType: [SEV, SEV_SNP]
- call: nodePools.update loggingConfig
  values:
    nodeConfig.loggingVariant: [DEFAULT, MAX_THROUGHPUT]
- call: nodePools.update workloadMetadataConfig
  values:
    nodeConfig.workloadMetadataConfig.mode: [GKE_METADATA, GCE_METADATA]
- call: nodePools.update windowsNodeConfig
  with: {nodeConfig: {imageType: WINDOWS_LTSC_CONTAINERD}}
  values:
    nodeConfig.windowsNodeConfig.osversion: [OS_VERSION_LTSC2019, OS_VERSION_LTSC2022]
- call: nodePools.update flexStart
  with: {nodeCount: 0, autoscaling: {maxNodeCount: 2, locationPolicy: ANY}}
  also: [nodeConfig.resourceLabels, upgradeSettings]
  values:
    nodeConfig.flexStart: [false, true]
- call: nodePools.update maxRunDuration
  values:
    nodeConfig.maxRunDuration: [3600s, 7200s]
- call: nodePools.update consolidationDelay
  values:
    nodeConfig.consolidationDelay: [600s, 900s]

- call: nodePools.update accelerators
  under: nodeConfig.guestAccelerator[]
  with: {nodeConfig: {machineType: n1-standard-4, guestAccelerator: [{type: nvidia-tesla-t4, count: 1}]}}
  also: [nodeConfig.resourceLabels]
  values:
    type: [nvidia-tesla-t4, nvidia-tesla-v100]
    count: [1, 2]
    gpuPartitionSize: [1g.5gb, 2g.10gb]
    gpuDriverInstallationConfig.gpuDriverVersion: [DEFAULT, LATEST]
- call: nodePools.update accelerators
  under: nodeConfig.guestAccelerator[].gpuSharingConfig
  with:
    nodeConfig:
      machineType: n1-standard-4
      guestAccelerator: [{type: nvidia-tesla-t4, count: 1, gpuSharingConfig: {gpuSharingStrategy: TIME_SHARING, maxSharedClientsPerGpu: 2}}]
  values:
    gpuSharingStrategy: [TIME_SHARING, MPS]
    maxSharedClientsPerGpu: [2, 4]
- call: nodePools.update accelerators
  under: nodeConfig.guestAccelerator[].gpuDriverInstallationConfig
  with:
    nodeConfig:
      machineType: n1-standard-4
      guestAccelerator: [{type: nvidia-tesla-t4, count: 1, gpuDriverInstallationConfig: {gpuDriverVersion: SPECIFIC}}]
  required: [specificVersion]
  values:
    specificVersion: [535.230.02, 570.124.06]

- call: nodePools.update kubeletConfig
  under: nodeConfig.kubeletConfig
  values:
    allowedUnsafeSysctls: [[net.*], [net.*, kernel.sem]]
    containerLogMaxFiles: [3, 4]
    containerLogMaxSize: [20Mi, 50Mi]
    containerLogMaxWorkers: [2, 3]
    containerLogMonitorInterval: [20s, 30s]
    cpuCfsQuota: [true, false]
    cpuCfsQuotaPeriod: [50ms, 200ms]
    cpuManagerPolicy: [none, static]
    crashLoopBackOff.maxContainerRestartPeriod: [30s, 1m]
    evictionMaxPodGracePeriodSeconds: [30, 60]
    evictionMinimumReclaim.imagefsAvailable: [1%, 2%]
    evictionMinimumReclaim.imagefsInodesFree: [2%, 3%]
    evictionMinimumReclaim.memoryAvailable: [3%, 4%]
    evictionMinimumReclaim.nodefsAvailable: [4%, 5%]
    evictionMinimumReclaim.nodefsInodesFree: [5%, 6%]
    evictionMinimumReclaim.pidAvailable: [6%, 7%]
    evictionSoft.imagefsAvailable: [15%, 20%]
    evictionSoft.imagefsInodesFree: [16%, 21%]
    evictionSoft.memoryAvailable: [200Mi, 300Mi]
    evictionSoft.nodefsAvailable: [17%, 22%]
    evictionSoft.nodefsInodesFree: [18%, 23%]
    evictionSoft.pidAvailable: [19%, 24%]
    evictionSoftGracePeriod.imagefsAvailable: [31s, 1m]
    evictionSoftGracePeriod.imagefsInodesFree: [32s, 2m]
    evictionSoftGracePeriod.memoryAvailable: [33s, 3m]
    evictionSoftGracePeriod.nodefsAvailable: [34s, 4m]
    evictionSoftGracePeriod.nodefsInodesFree: [35s, 5m]
    evictionSoftGracePeriod.pidAvailable: [36s, 90s]
    imageGcHighThresholdPercent: [82, 84]
    imageGcLowThresholdPercent: [50, 60]
    imageMaximumGcAge: [1h, 2h]
    imageMinimumGcAge: [1m, 2m]
    insecureKubeletReadonlyPortEnabled: ["FALSE", "TRUE"]
    maxParallelImagePulls: [4, 5]
    memoryManager.policy: [None, Static]
    podPidsLimit: [1024, 2048]
    reservedSystemCpus: ["0", 0-1]
    singleProcessOomKill: [false, true]
    topologyManager.policy: [best-effort, restricted]
    topologyManager.scope: [container, pod]
- call: nodePools.update kubeletConfig
  under: nodeConfig.kubeletConfig
  with: {nodeConfig: {spot: true, kubeletConfig: {shutdownGracePeriodSeconds: 30}}}
  values:
    shutdownGracePeriodSeconds: [30, 120]
    shutdownGracePeriodCriticalPodsSeconds: [10, 15]
- call: nodePools.update kubeletConfig
  under: nodeConfig.kubeletConfig.reservedResourcesConfig
  also: [nodeConfig.kubeletConfig.reservedResourcesConfig.effectiveCpuReservedMillicore, nodeConfig.kubeletConfig.reservedResourcesConfig.effectiveMemoryReservedMib]
  values:
    cpuReservedMillicore: [100, 200]
    memoryReservedMib: [1200, 1500]

- call: nodePools.update linuxNodeConfig
  under: nodeConfig.linuxNodeConfig
  values:
    sysctls: [{net.core.somaxconn: "2048", vm.max_map_count: "262144"}, {net.core.somaxconn: "4096"}]
    cgroupMode: [CGROUP_MODE_V1, CGROUP_MODE_V2]
    hugepagesConfig.hugepageSize1G: [1, 2]
    hugepagesConfig.hugepageSize2M: [64, 128]
    transparentHugepageEnabled: [TRANSPARENT_HUGEPAGE_ENABLED_ALWAYS, TRANSPARENT_HUGEPAGE_ENABLED_NEVER]
    transparentHugepageDefrag: [TRANSPARENT_HUGEPAGE_DEFRAG_DEFER, TRANSPARENT_HUGEPAGE_DEFRAG_NEVER]
    nodeKernelModuleLoading.policy: [DO_NOT_ENFORCE_SIGNED_MODULES, ENFORCE_SIGNED_MODULES]
    accurateTimeConfig.enablePtpKvmTimeSync: [false, true]
    swapConfig.enabled: [false, true]
    timeZone: [Europe/Stockholm, Asia/Tokyo]
    diskIoScheduler.nodeSystemIoScheduler: [bfq, mq-deadline]
    diskIoScheduler.nodeAttachedDiskIoScheduler: [none, kyber]
    kernelOverrides.kernelCommandlineOverrides.initOnAlloc: [INIT_ON_ALLOC_UNSPECIFIED, INIT_ON_ALLOC_OFF]
    kernelOverrides.kernelCommandlineOverrides.specRstackOverflow: [SPEC_RSTACK_OVERFLOW_UNSPECIFIED, SPEC_RSTACK_OVERFLOW_OFF]
    kernelOverrides.lruGen.enabled: [false, true]
    kernelOverrides.lruGen.minTtlMs: [500, 1000]
    nodeVfioConfig.dmaEntryLimit: [131072, 262144]
    customNodeInit.initScript.gcpSecretManagerSecretUri: [projects/p/secrets/init/versions/1, projects/p/secrets/init/versions/2]
- call: nodePools.update linuxNodeConfig
  under: nodeConfig.linuxNodeConfig.customNodeInit.initScript
  with: {nodeConfig: {linuxNodeConfig: {customNodeInit: {initScript: {gcsUri: "gs://scripts/a.sh", gcsGeneration: 1750000000000001}}}}}
  values:
    gcsUri: ["gs://scripts/a.sh", "gs://scripts/b.sh"]
    gcsGeneration: [1750000000000001, 1750000000000002]
    args: [[--fast], [--fast, --quiet]]
- call: nodePools.update linuxNodeConfig
  under: nodeConfig.linuxNodeConfig
  with:
    nodeConfig:
      linuxNodeConfig:
        additionalEtcHosts: [{ip: 10.0.0.1, host: a.example.com}]
        additionalEtcResolvConf: [{key: search, value: [example.com]}]
        additionalEtcSystemdResolvedConf: [{key: Domains, value: [example.com]}]
  values:
    additionalEtcHosts[].ip: [10.0.0.1, "fd00::1"]
    additionalEtcHosts[].host: [a.example.com, b.example.com]
    additionalEtcResolvConf[].key: [search, domain]
    additionalEtcResolvConf[].value: [[example.com], [example.com, example.org]]
    additionalEtcSystemdResolvedConf[].key: [Domains, DNS]
    additionalEtcSystemdResolvedConf[].value: [[example.com], [example.com, example.org]]
- call: nodePools.update linuxNodeConfig
  under: nodeConfig.linuxNodeConfig.swapConfig
  with: {nodeConfig: {linuxNodeConfig: {swapConfig: {enabled: true}}}}
  values:
    bootDiskProfile.swapSizeGib: [5, 10]
    bootDiskProfile.swapSizePercent: [10, 20]
    dedicatedLocalSsdProfile.diskCount: [1, 2]
    encryptionConfig.disabled: [false, true]
- call: nodePools.update linuxNodeConfig
  under: nodeConfig.linuxNodeConfig.swapConfig.ephemeralLocalSsdProfile
  with: {nodeConfig: {machineType: n2-standard-4, ephemeralStorageLocalSsdConfig: {localSsdCount: 1}, linuxNodeConfig: {swapConfig: {enabled: true}}}}
  values:
    swapSizeGib: [5, 10]
    swapSizePercent: [10, 20]

- call: nodePools.update containerdConfig
  under: nodeConfig.containerdConfig
  values:
    writableCgroups.enabled: [false, true]
    privateRegistryAccessConfig.enabled: [false, true]
- call: nodePools.update containerdConfig
  under: nodeConfig.containerdConfig.privateRegistryAccessConfig.certificateAuthorityDomainConfig[]
  with:
    nodeConfig:
      containerdConfig:
        privateRegistryAccessConfig:
          enabled: true
          certificateAuthorityDomainConfig:
          - {fqdns: [a.example.com], gcpSecretManagerCertificateConfig: {secretUri: projects/p/secrets/ca/versions/1}}
  required: [fqdns, gcpSecretManagerCertificateConfig.secretUri]
  values:
    fqdns: [[a.example.com], [a.example.com, b.example.com]]
    gcpSecretManagerCertificateConfig.secretUri: [projects/p/secrets/ca/versions/1, projects/p/secrets/ca/versions/2]
- call: nodePools.update containerdConfig
  under: nodeConfig.containerdConfig.registryHosts[]
  with:
    nodeConfig:
      containerdConfig:
        registryHosts:
        - server: registry.example.com
          hosts:
          - host: https://a.example.com
            capabilities: [HOST_CAPABILITY_PULL]
            header: [{key: X-Team, value: [web]}]
            ca: [{gcpSecretManagerSecretUri: projects/p/secrets/ca/versions/1}]
            client:
            - cert: {gcpSecretManagerSecretUri: projects/p/secrets/cert/versions/1}
              key: {gcpSecretManagerSecretUri: projects/p/secrets/key/versions/1}
  required: [server, "hosts[].host", "hosts[].capabilities", "hosts[].header[].key", "hosts[].client[].cert.gcpSecretManagerSecretUri"]
  values:
    server: [registry.example.com, images.example.com]
    hosts[].host: ["https://a.example.com", "https://b.example.com"]
    hosts[].capabilities: [[HOST_CAPABILITY_PULL], [HOST_CAPABILITY_PULL, HOST_CAPABILITY_RESOLVE]]
    hosts[].overridePath: [false, true]
    hosts[].dialTimeout: [10s, 15s]
    hosts[].header[].key: [X-Team, X-Tenant]
    hosts[].header[].value: [[web], [web, api]]
    hosts[].ca[].gcpSecretManagerSecretUri: [projects/p/secrets/ca/versions/1, projects/p/secrets/ca/versions/2]
    hosts[].client[].cert.gcpSecretManagerSecretUri: [projects/p/secrets/cert/versions/1, projects/p/secrets/cert/versions/2]
    hosts[].client[].key.gcpSecretManagerSecretUri: [projects/p/secrets/key/versions/1, projects/p/secrets/key/versions/2]

- call: blocked
  under: nodeConfig
  with: {nodeConfig: {machineType: n2-standard-4}}
  values:
    serviceAccount: [a@example.iam.gserviceaccount.com, b@example.iam.gserviceaccount.com]
    oauthScopes: [[logging-write, monitoring], [cloud-platform]]
    metadata: [{owner: a, disable-legacy-endpoints: "true"}, {owner: b, disable-legacy-endpoints: "true"}]
    minCpuPlatform: [Intel Cascade Lake, Intel Ice Lake]
    gpudirectStrategy: [GPU_DIRECT_STRATEGY_UNSPECIFIED, RDMA]
    bootDiskKmsKey: [projects/p/locations/us-central1/keyRings/r/cryptoKeys/a, projects/p/locations/us-central1/keyRings/r/cryptoKeys/b]
    enableConfidentialStorage: [true, false]
    localSsdCount: [1, 2]
    localSsdEncryptionMode: [STANDARD_ENCRYPTION, EPHEMERAL_KEY_ENCRYPTION]
    localNvmeSsdBlockConfig.localSsdCount: [1, 2]
    shieldedInstanceConfig.enableIntegrityMonitoring: [false, true]
    shieldedInstanceConfig.enableSecureBoot: [true, false]
    sandboxConfig.type: [GVISOR, MICROVM]
    spot: [true, false]
    preemptible: [true, false]
    nodeGroup: [hosts-a, hosts-b]
    reservationAffinity.consumeReservationType: [NO_RESERVATION, ANY_RESERVATION]
- call: blocked
  under: nodeConfig
  with:
    nodeConfig:
      machineType: n2-standard-4
      advancedMachineFeatures: {threadsPerCore: 1}
      ephemeralStorageLocalSsdConfig: {localSsdCount: 1}
      reservationAffinity: {consumeReservationType: SPECIFIC_RESERVATION, key: compute.googleapis.com/reservation-name, values: [a]}
      secondaryBootDisks: [{diskImage: global/images/a}]
      soleTenantConfig: {nodeAffinity: [{key: rack, operator: IN, values: [a]}]}
  required: ["soleTenantConfig.nodeAffinity[].key", "soleTenantConfig.nodeAffinity[].operator"]
  values:
    advancedMachineFeatures.threadsPerCore: [1, 2]
    advancedMachineFeatures.enableNestedVirtualization: [true, false]
    advancedMachineFeatures.performanceMonitoringUnit: [STANDARD, ENHANCED]
    ephemeralStorageLocalSsdConfig.localSsdCount: [1, 2]
    ephemeralStorageLocalSsdConfig.ephemeralCapacityGb: [100, 200]
    ephemeralStorageLocalSsdConfig.dataCacheCount: [1, 2]
    reservationAffinity.key: [compute.googleapis.com/reservation-name, team]
    reservationAffinity.values: [[a], [b]]
    secondaryBootDisks[].diskImage: [global/images/a, global/images/b]
    soleTenantConfig.minNodeCpus: [1, 2]
    soleTenantConfig.nodeAffinity[].key: [rack, row]
    soleTenantConfig.nodeAffinity[].operator: [IN, NOT_IN]
    soleTenantConfig.nodeAffinity[].values: [[a], [a, b]]
- call: blocked
  with: {nodeConfig: {secondaryBootDisks: [{diskImage: global/images/a}]}}
  values:
    nodeConfig.secondaryBootDisks[].mode: [MODE_UNSPECIFIED, CONTAINER_IMAGE_CACHE]

- call: blocked
  with: {nodeConfig: {machineType: n2-standard-4, sandboxConfig: {type: GVISOR}}}
  required: [nodeConfig.sandboxConfig.enabled]
  values:
    nodeConfig.sandboxConfig.enabled: [true, false]

- call: refused
  values:
    nodeConfig.hostMaintenancePolicy.maintenanceInterval: [PERIODIC, AS_NEEDED]
