# Two values for every settable field of a Cluster. See Group in ../samples.go.
# Rows that a Cluster shares with a NodePool take their values from NodePool.yaml.
- call: none
  values:
    initialNodeCount: [2, 3]
    deletionProtection: [true, false]
    ignoreNodeCountChanges: [true, false]
- call: none
  also: [nodePool]
  values:
    skipNodePoolRefresh: [true, false]
    removeDefaultNodePool: [true, false]
- call: clusters.setResourceLabels labelFingerprint resourceLabels
  also: [effectiveLabels, terraformLabels, labelFingerprint]
  values:
    resourceLabels: [{env: test, team: web}, {env: prod}]
- call: clusters.update update.desiredK8sBetaApis
  values:
    enableK8SBetaApis.enabledApis: [[resource.k8s.io/v1beta1/deviceclasses], [resource.k8s.io/v1beta1/deviceclasses, resource.k8s.io/v1beta1/resourceclaims]]
- call: clusters.update update.desiredFleet
  under: fleet
  with: {fleet: {project: fleet-a}}
  also: [fleet]
  values:
    project: [fleet-a, fleet-b]
    membershipType: [MEMBERSHIP_TYPE_UNSPECIFIED, LIGHTWEIGHT]
- call: clusters.update update.desiredEnterpriseConfig
  also: [enterpriseConfig.clusterTier]
  values:
    enterpriseConfig.desiredTier: [STANDARD, ENTERPRISE]
- call: blocked
  values:
    description: [first, second]
    enableAutopilot: [false, true]
    enableKubernetesAlpha: [false, true]
    enableTpu: [false, true]
    scheduleUpgradeConfig.enabled: [true, false]
- call: blocked
  with: {enableKubernetesAlpha: true}
  values:
    alphaClusterFeatureGates: [[FeatureA=true], [FeatureA=true, FeatureB=false]]

- call: clusters.update update.desiredReleaseChannel
  values:
    releaseChannel.channel: [RAPID, UNSPECIFIED]
- call: clusters.update update.gkeAutoUpgradeConfig
  values:
    gkeAutoUpgradeConfig.patchMode: [PATCH_MODE_UNSPECIFIED, ACCELERATED]
- call: clusters.update update.desiredMasterVersion
  also: [masterVersion]
  values:
    minMasterVersion: [1.32.10-gke.50, 1.33.5-gke.1200]
# These act only along with an upgrade, which TestClusterEdits has.
- call: none
  values:
    rollbackSafeUpgrade.controlPlaneSoakDuration: [21600s, 86400s]
    desiredEmulatedVersion: ["1.32", "1.33"]
# The default pool starts at the control plane's version and is never downgraded.
# TestClusterEdits has the upgrade.
- call: none
  with: {minMasterVersion: 1.33.5-gke.1200}
  values:
    nodeVersion: [1.33.5-gke.1200, 1.32.10-gke.50]
- call: clusters.setMaintenancePolicy maintenancePolicy
  also: [maintenancePolicy.dailyMaintenanceWindow.duration]
  values:
    maintenancePolicy.dailyMaintenanceWindow.startTime: ["03:00", "04:30"]
- call: clusters.setMaintenancePolicy maintenancePolicy
  under: maintenancePolicy.recurringWindow
  with: {maintenancePolicy: {recurringWindow: {startTime: "2027-01-02T02:00:00Z", endTime: "2027-01-02T14:00:00Z", recurrence: FREQ=DAILY}}}
  required: [startTime, endTime, recurrence]
  values:
    startTime: ["2027-01-02T02:00:00Z", "2027-01-02T03:00:00Z"]
    endTime: ["2027-01-02T14:00:00Z", "2027-01-02T16:00:00Z"]
    recurrence: [FREQ=DAILY, "FREQ=WEEKLY;BYDAY=SA,SU"]
- call: clusters.setMaintenancePolicy maintenancePolicy
  under: maintenancePolicy.recurringMaintenanceWindow
  with:
    maintenancePolicy:
      recurringMaintenanceWindow:
        {windowStartTime: {hours: 2, minutes: 15}, windowDuration: 43200s, recurrence: FREQ=DAILY, delayUntil: {year: 2027, month: 1, day: 2}}
  required: [windowDuration, recurrence, delayUntil.year, delayUntil.month, delayUntil.day]
  values:
    windowStartTime.hours: [0, 3]
    windowStartTime.minutes: [0, 30]
    windowStartTime.seconds: [0, 30]
    windowStartTime.nanos: [0, 500]
    windowDuration: [43200s, 50400s]
    recurrence: [FREQ=DAILY, "FREQ=WEEKLY;BYDAY=SA,SU"]
    delayUntil.year: [2027, 2028]
    delayUntil.month: [1, 2]
    delayUntil.day: [2, 3]
- call: clusters.setMaintenancePolicy maintenancePolicy
  under: maintenancePolicy.maintenanceExclusion[]
  with:
    maintenancePolicy:
      dailyMaintenanceWindow: {startTime: "03:00"}
      maintenanceExclusion: [{exclusionName: freeze, startTime: "2027-03-01T00:00:00Z", endTime: "2027-03-10T00:00:00Z"}]
  required: [exclusionName, startTime, endTime]
  values:
    exclusionName: [freeze, holidays]
    startTime: ["2027-03-01T00:00:00Z", "2027-03-02T00:00:00Z"]
    endTime: ["2027-03-10T00:00:00Z", "2027-03-12T00:00:00Z"]
    exclusionOptions.scope: [NO_UPGRADES, NO_MINOR_UPGRADES]
- call: clusters.setMaintenancePolicy maintenancePolicy
  under: maintenancePolicy.maintenanceExclusion[]
  with:
    maintenancePolicy:
      dailyMaintenanceWindow: {startTime: "03:00"}
      maintenanceExclusion:
      - {exclusionName: hold, startTime: "2027-03-01T00:00:00Z", exclusionOptions: {scope: NO_MINOR_UPGRADES}}
  also: ["maintenancePolicy.maintenanceExclusion[].endTime"]
  values:
    exclusionOptions.endTimeBehavior: [END_TIME_BEHAVIOR_UNSPECIFIED, UNTIL_END_OF_SUPPORT]
- call: clusters.setMaintenancePolicy maintenancePolicy
  under: maintenancePolicy.disruptionBudget
  with:
    maintenancePolicy:
      dailyMaintenanceWindow: {startTime: "03:00"}
  values:
    minorVersionDisruptionInterval: [2592000s, 5184000s]
    patchVersionDisruptionInterval: [86400s, 172800s]

- call: clusters.update update.desiredControlPlaneEndpointsConfig
  under: controlPlaneEndpointsConfig.dnsEndpointConfig
  values:
    allowExternalTraffic: [false, true]
    enableK8SCertsViaDns: [false, true]
    enableK8STokensViaDns: [false, true]
- call: clusters.update update.desiredControlPlaneEndpointsConfig
  with: {controlPlaneEndpointsConfig: {dnsEndpointConfig: {allowExternalTraffic: true}}}
  also: [endpoint, privateClusterConfig]
  values:
    controlPlaneEndpointsConfig.ipEndpointsConfig.enabled: [true, false]
- call: refused
  values:
    controlPlaneEndpointsConfig.dnsEndpointConfig.endpoint: [api.example.com, api.example.org]
- call: clusters.update update.desiredControlPlaneEndpointsConfig
  under: masterAuthorizedNetworksConfig
  with: {masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: 10.0.0.0/8}]}}
  required: ["cidrBlocks[].cidrBlock"]
  values:
    cidrBlocks[].cidrBlock: [10.0.0.0/8, 192.168.0.0/16]
    cidrBlocks[].displayName: [office, vpn]
    gcpPublicCidrsAccessEnabled: [true, false]
    privateEndpointEnforcementEnabled: [false, true]
- call: clusters.update update.desiredControlPlaneEndpointsConfig
  under: privateClusterConfig
  with: {privateClusterConfig: {enablePrivateNodes: true}, masterAuthorizedNetworksConfig: {gcpPublicCidrsAccessEnabled: false}}
  also: [endpoint, privateClusterConfig.publicEndpoint]
  values:
    enablePrivateEndpoint: [false, true]
    masterGlobalAccessConfig.enabled: [false, true]
- call: clusters.update update.desiredControlPlaneEgress
  values:
    controlPlaneEgress.mode: [VIA_CONTROL_PLANE, NONE]
- call: clusters.update update.desiredDefaultEnablePrivateNodes
  values:
    privateClusterConfig.enablePrivateNodes: [true, false]
- call: blocked
  under: privateClusterConfig
  with: {privateClusterConfig: {enablePrivateNodes: true}}
  values:
    masterIpv4CidrBlock: [172.16.0.0/28, 172.16.0.16/28]
    privateEndpointSubnetwork: [projects/example-project/regions/us-central1/subnetworks/a, projects/example-project/regions/us-central1/subnetworks/b]

- call: blocked
  values:
    network: [projects/example-project/global/networks/a, projects/example-project/global/networks/b]
    subnetwork: [projects/example-project/regions/us-central1/subnetworks/a, projects/example-project/regions/us-central1/subnetworks/b]
    networkingMode: [ROUTES, VPC_NATIVE]
    clusterIpv4Cidr: [10.96.0.0/14, 10.100.0.0/14]
    defaultMaxPodsPerNode: [32, 64]
    datapathProvider: [ADVANCED_DATAPATH, LEGACY_DATAPATH]
- call: blocked
  under: ipAllocationPolicy
  values:
    clusterIpv4CidrBlock: [10.96.0.0/14, /16]
    servicesIpv4CidrBlock: [10.100.0.0/20, /22]
    clusterSecondaryRangeName: [pods-a, pods-b]
    servicesSecondaryRangeName: [services-a, services-b]
    podCidrOverprovisionConfig.disabled: [true, false]
- call: blocked
  with: {datapathProvider: ADVANCED_DATAPATH}
  values:
    dataplaneOptimizationMode: [SCALE_OPTIMIZED, DISABLED]
- call: blocked
  values:
    ipAllocationPolicy.createSubnetwork: [true, false]
- call: blocked
  under: ipAllocationPolicy
  with: {datapathProvider: ADVANCED_DATAPATH, ipAllocationPolicy: {createSubnetwork: true, stackType: IPV4_IPV6}}
  values:
    subnetworkName: [nodes-a, nodes-b]
    nodeIpv4CidrBlock: [10.4.0.0/22, /20]
    ipv6AccessType: [INTERNAL, EXTERNAL]
- call: clusters.update update.desiredAmbientNetworkingConfig
  with: {datapathProvider: ADVANCED_DATAPATH}
  values:
    ambientNetworkingConfig.enabled: [false, true]
- call: clusters.update update.desiredStackType
  with: {datapathProvider: ADVANCED_DATAPATH}
  values:
    ipAllocationPolicy.stackType: [IPV4, IPV4_IPV6]
- call: clusters.update update.desiredAutoIpamConfig
  values:
    ipAllocationPolicy.autoIpamConfig.enabled: [false, true]
- call: clusters.update update.desiredNetworkTierConfig
  values:
    ipAllocationPolicy.networkTierConfig.networkTier: [NETWORK_TIER_PREMIUM, NETWORK_TIER_STANDARD]
- call: clusters.update update.additionalPodRangesConfig
  values:
    ipAllocationPolicy.additionalPodRangesConfig.podRangeNames: [[more-a], [more-a, more-b]]
- call: clusters.update update.desiredAdditionalIpRangesConfig
  under: ipAllocationPolicy.additionalIpRangesConfig[]
  with: {ipAllocationPolicy: {additionalIpRangesConfig: [{subnetwork: projects/example-project/regions/us-central1/subnetworks/a, podIpv4RangeNames: [pods-a]}]}}
  required: [subnetwork]
  values:
    subnetwork: [projects/example-project/regions/us-central1/subnetworks/a, projects/example-project/regions/us-central1/subnetworks/b]
    podIpv4RangeNames: [[pods-a], [pods-a, pods-b]]
    status: [ACTIVE, DRAINING]
- call: clusters.update update.desiredDnsConfig
  values:
    dnsConfig.clusterDns: [KUBE_DNS, CLOUD_DNS]
- call: clusters.update update.desiredDnsConfig
  under: dnsConfig
  with: {dnsConfig: {clusterDns: CLOUD_DNS}}
  values:
    clusterDnsScope: [DNS_SCOPE_UNSPECIFIED, VPC_SCOPE]
    clusterDnsDomain: [cluster.local, b.internal]
    additiveVpcScopeDnsDomain: [a.example, b.example]
- call: clusters.update update.desiredDefaultSnatStatus
  with: {privateClusterConfig: {enablePrivateNodes: true}}
  values:
    defaultSnatStatus.disabled: [false, true]
- call: clusters.update update.desiredDisableL4LbFirewallReconciliation
  values:
    disableL4LbFirewallReconciliation: [false, true]
- call: clusters.update update.desiredEnableCiliumClusterwideNetworkPolicy
  with: {datapathProvider: ADVANCED_DATAPATH}
  values:
    enableCiliumClusterwideNetworkPolicy: [false, true]
- call: clusters.update update.desiredEnableFqdnNetworkPolicy
  with: {datapathProvider: ADVANCED_DATAPATH}
  values:
    enableFqdnNetworkPolicy: [false, true]
- call: clusters.update update.desiredEnableMultiNetworking
  with: {datapathProvider: ADVANCED_DATAPATH}
  values:
    enableMultiNetworking: [false, true]
- call: clusters.update update.desiredInTransitEncryptionConfig
  with: {datapathProvider: ADVANCED_DATAPATH}
  values:
    inTransitEncryptionConfig: [IN_TRANSIT_ENCRYPTION_DISABLED, IN_TRANSIT_ENCRYPTION_INTER_NODE_TRANSPARENT]
- call: clusters.update update.desiredL4ilbSubsettingConfig
  values:
    enableL4IlbSubsetting: [false, true]
- call: clusters.update update.desiredIntraNodeVisibilityConfig
  values:
    enableIntranodeVisibility: [false, true]
- call: clusters.update update.desiredGatewayApiConfig
  values:
    gatewayApiConfig.channel: [CHANNEL_DISABLED, CHANNEL_STANDARD]
- call: clusters.update update.desiredNetworkPerformanceConfig
  values:
    networkPerformanceConfig.totalEgressBandwidthTier: [TIER_UNSPECIFIED, TIER_1]
- call: clusters.update update.desiredPrivateIpv6GoogleAccess
  values:
    privateIpv6GoogleAccess: [PRIVATE_IPV6_GOOGLE_ACCESS_DISABLED, PRIVATE_IPV6_GOOGLE_ACCESS_TO_GOOGLE]
- call: clusters.update update.desiredServiceExternalIpsConfig
  values:
    serviceExternalIpsConfig.enabled: [false, true]
- call: clusters.setNetworkPolicy networkPolicy
  with: {addonsConfig: {networkPolicyConfig: {disabled: false}}}
  also: [networkPolicy.provider]
  values:
    networkPolicy.enabled: [false, true]
- call: clusters.setNetworkPolicy networkPolicy
  with: {addonsConfig: {networkPolicyConfig: {disabled: false}}, networkPolicy: {enabled: true}}
  values:
    networkPolicy.provider: [PROVIDER_UNSPECIFIED, CALICO]

- call: clusters.update update.desiredAddonsConfig
  under: addonsConfig
  with: {workloadIdentityConfig: {workloadPool: example-project.svc.id.goog}}
  values:
    agentSandboxConfig.enabled: [false, true]
    configConnectorConfig.enabled: [false, true]
    gcpFilestoreCsiDriverConfig.enabled: [false, true]
    gcsFuseCsiDriverConfig.enabled: [false, true]
    gkeBackupAgentConfig.enabled: [false, true]
    highScaleCheckpointingConfig.enabled: [false, true]
    lustreCsiDriverConfig.enabled: [false, true]
    nodeReadinessConfig.enabled: [false, true]
    parallelstoreCsiDriverConfig.enabled: [false, true]
    podSnapshotConfig.enabled: [false, true]
    rayOperatorConfig.enabled: [false, true]
    sliceControllerConfig.enabled: [false, true]
    slurmOperatorConfig.enabled: [false, true]
    statefulHaConfig.enabled: [false, true]
    dnsCacheConfig.enabled: [false, true]
    gcePersistentDiskCsiDriverConfig.enabled: [true, false]
    cloudrunConfig.disabled: [true, false]
    horizontalPodAutoscaling.disabled: [false, true]
    httpLoadBalancing.disabled: [false, true]
    networkPolicyConfig.disabled: [true, false]
- call: clusters.update update.desiredAddonsConfig
  under: addonsConfig
  with: {addonsConfig: {cloudrunConfig: {disabled: false}, lustreCsiDriverConfig: {enabled: true}, rayOperatorConfig: {enabled: true}}}
  values:
    cloudrunConfig.loadBalancerType: [LOAD_BALANCER_TYPE_UNSPECIFIED, LOAD_BALANCER_TYPE_INTERNAL]
    lustreCsiDriverConfig.disableMultiNic: [false, true]
    lustreCsiDriverConfig.enableLegacyLustrePort: [false, true]
    rayOperatorConfig.rayClusterLoggingConfig.enabled: [false, true]
    rayOperatorConfig.rayClusterMonitoringConfig.enabled: [false, true]
- call: clusters.update update.desiredAddonsConfig
  under: addonsConfig.wizSensorConfig
  with: {addonsConfig: {wizSensorConfig: {enabled: true, apiKeySecretUri: projects/example-project/secrets/key/versions/1}}}
  values:
    enabled: [false, true]
    apiKeySecretUri: [projects/example-project/secrets/key/versions/1, projects/example-project/secrets/key/versions/2]
    proxySecretUri: [projects/example-project/secrets/proxy/versions/1, projects/example-project/secrets/proxy/versions/2]
    registrySecretUri: [projects/example-project/secrets/registry/versions/1, projects/example-project/secrets/registry/versions/2]

- call: clusters.setLegacyAbac enabled
  values:
    enableLegacyAbac: [false, true]
- call: clusters.update update.desiredShieldedNodes
  values:
    enableShieldedNodes: [true, false]
- call: blocked
  under: confidentialNodes
  with: {confidentialNodes: {enabled: true}, nodeConfig: {machineType: n2d-standard-2}}
  values:
    enabled: [true, false]
    confidentialInstanceType: [SEV, SEV_SNP]
- call: clusters.update update.desiredBinaryAuthorization
  under: binaryAuthorization
  values:
    enabled: [false, true]
    evaluationMode: [DISABLED, PROJECT_SINGLETON_POLICY_ENFORCE]
- call: clusters.update update.desiredSecurityPostureConfig
  under: securityPostureConfig
  values:
    mode: [DISABLED, ENTERPRISE]
    vulnerabilityMode: [VULNERABILITY_DISABLED, VULNERABILITY_BASIC]
- call: blocked
  values:
    masterAuth.clientCertificateConfig.issueClientCertificate: [true, false]
- call: clusters.update update.desiredWorkloadIdentityConfig
  values:
    workloadIdentityConfig.workloadPool: ["", example-project.svc.id.goog]
- call: clusters.update update.desiredAnonymousAuthenticationConfig
  values:
    anonymousAuthenticationConfig.mode: [LIMITED, ENABLED]
- call: clusters.update update.desiredAuthenticatorGroupsConfig
  values:
    authenticatorGroupsConfig.securityGroup: [gke-security-groups@example.com, gke-security-groups@example.org]
- call: clusters.update update.desiredIdentityServiceConfig
  values:
    identityServiceConfig.enabled: [false, true]
- call: clusters.update update.desiredMeshCertificates
  with: {workloadIdentityConfig: {workloadPool: example-project.svc.id.goog}}
  values:
    meshCertificates.enableCertificates: [false, true]
- call: clusters.update update.desiredNodeCreationConfig
  values:
    nodeCreationConfig.nodeCreationMode: [VIA_KUBELET, VIA_CONTROL_PLANE]
- call: clusters.update update.desiredRbacBindingConfig
  under: rbacBindingConfig
  values:
    enableInsecureBindingSystemAuthenticated: [true, false]
    enableInsecureBindingSystemUnauthenticated: [true, false]
- call: clusters.update update.desiredDatabaseEncryption
  under: databaseEncryption
  with: {databaseEncryption: {state: ENCRYPTED, keyName: projects/example-project/locations/us-central1/keyRings/r/cryptoKeys/a}}
  also: [databaseEncryption.keyName]
  required: [state]
  values:
    state: [ENCRYPTED, DECRYPTED]
    keyName: [projects/example-project/locations/us-central1/keyRings/r/cryptoKeys/a, projects/example-project/locations/us-central1/keyRings/r/cryptoKeys/b]
- call: clusters.update update.desiredSecretManagerConfig
  with: {workloadIdentityConfig: {workloadPool: example-project.svc.id.goog}}
  values:
    secretManagerConfig.enabled: [false, true]
- call: clusters.update update.desiredSecretManagerConfig
  under: secretManagerConfig.rotationConfig
  with: {workloadIdentityConfig: {workloadPool: example-project.svc.id.goog}, secretManagerConfig: {enabled: true, rotationConfig: {enabled: true}}}
  values:
    enabled: [false, true]
    rotationInterval: [120s, 300s]
- call: clusters.update update.desiredSecretSyncConfig
  with: {workloadIdentityConfig: {workloadPool: example-project.svc.id.goog}}
  values:
    secretSyncConfig.enabled: [false, true]
- call: clusters.update update.desiredSecretSyncConfig
  under: secretSyncConfig.rotationConfig
  with: {workloadIdentityConfig: {workloadPool: example-project.svc.id.goog}, secretSyncConfig: {enabled: true, rotationConfig: {enabled: true}}}
  values:
    enabled: [false, true]
    rotationInterval: [120s, 300s]
- call: blocked
  under: userManagedKeysConfig
  values:
    aggregationCa: [projects/example-project/locations/us-central1/caPools/a, projects/example-project/locations/us-central1/caPools/b]
    clusterCa: [projects/example-project/locations/us-central1/caPools/a, projects/example-project/locations/us-central1/caPools/b]
    etcdApiCa: [projects/example-project/locations/us-central1/caPools/a, projects/example-project/locations/us-central1/caPools/b]
    etcdPeerCa: [projects/example-project/locations/us-central1/caPools/a, projects/example-project/locations/us-central1/caPools/b]
- call: clusters.update update.desiredUserManagedKeysConfig
  under: userManagedKeysConfig
  also: [userManagedKeysConfig.controlPlaneDiskEncryptionKeyVersions]
  values:
    controlPlaneDiskEncryptionKey: [projects/example-project/locations/us-central1/keyRings/r/cryptoKeys/a, projects/example-project/locations/us-central1/keyRings/r/cryptoKeys/b]
    gkeopsEtcdBackupEncryptionKey: [projects/example-project/locations/us-central1/keyRings/r/cryptoKeys/a, projects/example-project/locations/us-central1/keyRings/r/cryptoKeys/b]
    serviceAccountSigningKeys: [[projects/example-project/locations/us-central1/keyRings/r/cryptoKeys/a/cryptoKeyVersions/1], [projects/example-project/locations/us-central1/keyRings/r/cryptoKeys/a/cryptoKeyVersions/2]]
    serviceAccountVerificationKeys: [[projects/example-project/locations/us-central1/keyRings/r/cryptoKeys/a/cryptoKeyVersions/1], [projects/example-project/locations/us-central1/keyRings/r/cryptoKeys/a/cryptoKeyVersions/2]]
- call: clusters.update update.desiredAutopilotWorkloadPolicyConfig
  with: {enableAutopilot: true}
  values:
    allowNetAdmin: [false, true]
- call: clusters.update update.desiredAutopilotWorkloadPolicyConfig
  values:
    autopilotCompatibilityAuditingEnabled: [false, true]
- call: clusters.update update.desiredPrivilegedAdmissionConfig
  with: {enableAutopilot: true}
  values:
    autopilotPrivilegedAdmission: [["gs://lists/a/*"], ["gke://*", "gs://lists/b/*"]]
- call: clusters.update update.desiredAutopilotClusterPolicyConfig
  under: autopilotClusterPolicyConfig
  values:
    noStandardNodePools: [false, true]
    noSystemImpersonation: [false, true]
    noSystemMutation: [false, true]
    noUnsafeWebhooks: [false, true]

- call: clusters.update update.desiredLoggingService update.desiredMonitoringService
  also: [loggingConfig, monitoringConfig]
  values:
    loggingService: [logging.googleapis.com/kubernetes, none]
    monitoringService: [monitoring.googleapis.com/kubernetes, none]
- call: clusters.update update.desiredLoggingConfig
  values:
    loggingConfig.enableComponents: [[SYSTEM_COMPONENTS], [SYSTEM_COMPONENTS, APISERVER]]
- call: clusters.update update.desiredMonitoringConfig
  under: monitoringConfig
  with: {datapathProvider: ADVANCED_DATAPATH, monitoringConfig: {enableComponents: [SYSTEM_COMPONENTS], managedPrometheus: {enabled: true},
    advancedDatapathObservabilityConfig: {enableMetrics: false, enableRelay: false}}}
  values:
    enableComponents: [[SYSTEM_COMPONENTS], [SYSTEM_COMPONENTS, APISERVER]]
    managedPrometheus.enabled: [true, false]
    managedPrometheus.autoMonitoringConfig.scope: [NONE, ALL]
    advancedDatapathObservabilityConfig.enableMetrics: [false, true]
    advancedDatapathObservabilityConfig.enableRelay: [false, true]
- call: clusters.update update.desiredCostManagementConfig
  values:
    costManagementConfig.enabled: [false, true]
- call: clusters.update update.desiredManagedOpentelemetryConfig
  values:
    managedOpentelemetryConfig.scope: [NONE, COLLECTION_AND_INSTRUMENTATION_COMPONENTS]
- call: clusters.update update.desiredManagedMachineLearningDiagnosticsConfig
  values:
    managedMachineLearningDiagnosticsConfig.enabled: [false, true]
- call: clusters.update update.desiredNotificationConfig
  under: notificationConfig.pubsub
  with: {notificationConfig: {pubsub: {enabled: true, topic: projects/example-project/topics/a}}}
  required: [topic]
  values:
    enabled: [false, true]
    topic: [projects/example-project/topics/a, projects/example-project/topics/b]
    filter.eventType: [[UPGRADE_EVENT], [UPGRADE_EVENT, SECURITY_BULLETIN_EVENT]]
- call: clusters.update update.desiredResourceUsageExportConfig
  under: resourceUsageExportConfig
  with: {resourceUsageExportConfig: {bigqueryDestination: {datasetId: usage_a}}}
  required: [bigqueryDestination.datasetId]
  values:
    bigqueryDestination.datasetId: [usage_a, usage_b]
    enableNetworkEgressMetering: [false, true]
    enableResourceConsumptionMetering: [true, false]

- call: clusters.update update.desiredClusterAutoscaling
  under: clusterAutoscaling
  values:
    autoscalingProfile: [BALANCED, OPTIMIZE_UTILIZATION]
    defaultComputeClassEnabled: [false, true]
    autopilotGeneralProfile: [NONE, NO_PERFORMANCE]
    autoprovisioningRestrictionConfig.serviceAccountPermissionCheck: [DISABLED, ENABLED]
    autoprovisioningRestrictionConfig.authorizedServiceAccounts: [[a@example-project.iam.gserviceaccount.com], [b@example-project.iam.gserviceaccount.com]]
- call: clusters.update update.desiredClusterAutoscaling
  under: clusterAutoscaling
  with: {clusterAutoscaling: {enabled: true, resourceLimits: [{resourceType: cpu, maximum: 10}, {resourceType: memory, maximum: 40}]}}
  also: [clusterAutoscaling.resourceLimits]
  values:
    enabled: [true, false]
- call: clusters.update update.desiredClusterAutoscaling
  under: clusterAutoscaling
  with: {clusterAutoscaling: {enabled: true, resourceLimits: [{resourceType: cpu, maximum: 10}, {resourceType: memory, maximum: 40}]}}
  values:
    autoProvisioningLocations: [[us-central1-a], [us-central1-a, us-central1-b]]
    resourceLimits[].minimum: [1, 2]
    resourceLimits[].maximum: [20, 30]
- call: clusters.update update.desiredClusterAutoscaling
  with: {clusterAutoscaling: {enabled: true, resourceLimits: [{resourceType: nvidia-l4, maximum: 2}, {resourceType: cpu, maximum: 10}, {resourceType: memory, maximum: 40}]}}
  required: ["clusterAutoscaling.resourceLimits[].resourceType"]
  values:
    clusterAutoscaling.resourceLimits[].resourceType: [nvidia-l4, nvidia-tesla-t4]
- call: clusters.update update.desiredClusterAutoscaling
  under: clusterAutoscaling.autoProvisioningDefaults
  with: {clusterAutoscaling: {enabled: true, resourceLimits: [{resourceType: cpu, maximum: 10}, {resourceType: memory, maximum: 40}]}}
  values:
    diskSize: [50, 200]
    diskType: [pd-standard, pd-ssd]
    imageType: [COS_CONTAINERD, UBUNTU_CONTAINERD]
    minCpuPlatform: [Intel Skylake, Intel Ice Lake]
    oauthScopes: [["https://www.googleapis.com/auth/cloud-platform"], ["https://www.googleapis.com/auth/monitoring"]]
    serviceAccount: [a@example-project.iam.gserviceaccount.com, b@example-project.iam.gserviceaccount.com]
    shieldedInstanceConfig.enableIntegrityMonitoring: [true, false]
    shieldedInstanceConfig.enableSecureBoot: [false, true]
    management.autoRepair: [true, false]
    management.autoUpgrade: [true, false]
    bootDiskKmsKey: [projects/example-project/locations/us-central1/keyRings/r/cryptoKeys/a, projects/example-project/locations/us-central1/keyRings/r/cryptoKeys/b]
- call: clusters.update update.desiredClusterAutoscaling
  under: clusterAutoscaling.autoProvisioningDefaults.upgradeSettings
  with:
    clusterAutoscaling:
      enabled: true
      resourceLimits: [{resourceType: cpu, maximum: 10}, {resourceType: memory, maximum: 40}]
      autoProvisioningDefaults: {upgradeSettings: {strategy: SURGE, maxSurge: 1}}
  values:
    maxSurge: [2, 3]
    maxUnavailable: [1, 2]
- call: clusters.update update.desiredClusterAutoscaling
  under: clusterAutoscaling.autoProvisioningDefaults.upgradeSettings
  with: {clusterAutoscaling: {enabled: true, resourceLimits: [{resourceType: cpu, maximum: 10}, {resourceType: memory, maximum: 40}]}}
  also: [clusterAutoscaling.autoProvisioningDefaults.upgradeSettings]
  values:
    strategy: [SURGE, BLUE_GREEN]
- call: clusters.update update.desiredClusterAutoscaling
  under: clusterAutoscaling.autoProvisioningDefaults.upgradeSettings.blueGreenSettings
  with:
    clusterAutoscaling:
      enabled: true
      resourceLimits: [{resourceType: cpu, maximum: 10}, {resourceType: memory, maximum: 40}]
      autoProvisioningDefaults: {upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {standardRolloutPolicy: {batchNodeCount: 1}}}}
  values:
    nodePoolSoakDuration: [600s, 900s]
    standardRolloutPolicy.batchNodeCount: [2, 3]
    standardRolloutPolicy.batchSoakDuration: [10s, 20s]
- call: clusters.update update.desiredClusterAutoscaling
  under: clusterAutoscaling.autoProvisioningDefaults.upgradeSettings.blueGreenSettings
  with:
    clusterAutoscaling:
      enabled: true
      resourceLimits: [{resourceType: cpu, maximum: 10}, {resourceType: memory, maximum: 40}]
      autoProvisioningDefaults: {upgradeSettings: {strategy: BLUE_GREEN}}
  values:
    standardRolloutPolicy.batchPercentage: [0.25, 0.5]
    autoscaledRolloutPolicy.waitForDrainDuration: [3600s, 7200s]
- call: clusters.update update.desiredVerticalPodAutoscaling
  values:
    verticalPodAutoscaling.enabled: [false, true]
- call: clusters.update update.desiredPodAutoscaling
  values:
    podAutoscaling.hpaProfile: [NONE, PERFORMANCE]

- call: clusters.update update.desiredGcfsConfig
  under: nodePoolDefaults.nodeConfigDefaults
  values:
    gcfsConfig.enabled: [false, true]
- call: clusters.update update.desiredNodeKubeletConfig
  under: nodePoolDefaults.nodeConfigDefaults
  values:
    insecureKubeletReadonlyPortEnabled: ["FALSE", "TRUE"]
- call: clusters.update update.desiredNodePoolLoggingConfig
  under: nodePoolDefaults.nodeConfigDefaults
  values:
    loggingVariant: [DEFAULT, MAX_THROUGHPUT]
- call: clusters.update update.desiredNodePoolAutoConfigLinuxNodeConfig
  under: nodePoolAutoConfig.linuxNodeConfig
  with: {clusterAutoscaling: {enabled: true, resourceLimits: [{resourceType: cpu, maximum: 10}, {resourceType: memory, maximum: 40}]}}
  values:
    cgroupMode: [CGROUP_MODE_V1, CGROUP_MODE_V2]
    nodeKernelModuleLoading.policy: [DO_NOT_ENFORCE_SIGNED_MODULES, ENFORCE_SIGNED_MODULES]
- call: clusters.update update.desiredNodePoolAutoConfigNetworkTags
  under: nodePoolAutoConfig
  with: {clusterAutoscaling: {enabled: true, resourceLimits: [{resourceType: cpu, maximum: 10}, {resourceType: memory, maximum: 40}]}}
  values:
    networkTags.tags: [[web, ssh], [web, api]]
- call: clusters.update update.desiredNodePoolAutoConfigKubeletConfig
  under: nodePoolAutoConfig
  with: {clusterAutoscaling: {enabled: true, resourceLimits: [{resourceType: cpu, maximum: 10}, {resourceType: memory, maximum: 40}]}}
  values:
    nodeKubeletConfig.insecureKubeletReadonlyPortEnabled: ["FALSE", "TRUE"]
- call: clusters.update update.desiredNodePoolAutoConfigResourceManagerTags
  under: nodePoolAutoConfig
  with: {clusterAutoscaling: {enabled: true, resourceLimits: [{resourceType: cpu, maximum: 10}, {resourceType: memory, maximum: 40}]}}
  values:
    resourceManagerTags: [{tagKeys/1: tagValues/1}, {tagKeys/2: tagValues/2}]
- call: clusters.update update.desiredLocations
  also: [nodePool]
  values:
    nodeLocations: [[us-central1-b], [us-central1-b, us-central1-c]]

# Removing one of these from a block that stays turns the block on again; see removal_test.go.
- call: clusters.update update.desiredControlPlaneEndpointsConfig
  with: {masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: 10.0.0.0/8}]}}
  also: [masterAuthorizedNetworksConfig]
  required: [masterAuthorizedNetworksConfig.enabled]
  values:
    masterAuthorizedNetworksConfig.enabled: [true, false]
- call: clusters.update update.desiredWorkloadIdentityConfig
  with: {workloadIdentityConfig: {workloadPool: example-project.svc.id.goog}}
  also: [workloadIdentityConfig]
  required: [workloadIdentityConfig.enabled]
  values:
    workloadIdentityConfig.enabled: [true, false]
- call: clusters.update update.desiredAuthenticatorGroupsConfig
  with: {authenticatorGroupsConfig: {securityGroup: gke-security-groups@example.com}}
  also: [authenticatorGroupsConfig]
  required: [authenticatorGroupsConfig.enabled]
  values:
    authenticatorGroupsConfig.enabled: [true, false]
- call: clusters.setMaintenancePolicy maintenancePolicy
  under: maintenancePolicy.dailyMaintenanceWindow
  with: {maintenancePolicy: {dailyMaintenanceWindow: {startTime: "03:00"}}}
  also: [maintenancePolicy.dailyMaintenanceWindow]
  required: [enabled]
  values:
    enabled: [true, false]
- call: clusters.setMaintenancePolicy maintenancePolicy
  under: maintenancePolicy.recurringWindow
  with: {maintenancePolicy: {recurringWindow: {startTime: "2027-01-02T02:00:00Z", endTime: "2027-01-02T14:00:00Z", recurrence: FREQ=DAILY}}}
  also: [maintenancePolicy.recurringWindow]
  required: [enabled]
  values:
    enabled: [true, false]
- call: clusters.setMaintenancePolicy maintenancePolicy
  under: maintenancePolicy.recurringMaintenanceWindow
  with: {maintenancePolicy: {recurringMaintenanceWindow: {windowStartTime: {hours: 2}, windowDuration: 43200s, recurrence: FREQ=DAILY}}}
  also: [maintenancePolicy.recurringMaintenanceWindow]
  required: [enabled]
  values:
    enabled: [true, false]
- call: clusters.setMaintenancePolicy maintenancePolicy
  under: maintenancePolicy.maintenanceExclusion[]
  with: {maintenancePolicy: {maintenanceExclusion: [{exclusionName: freeze, startTime: "2027-03-01T00:00:00Z", endTime: "2027-03-10T00:00:00Z"}]}}
  also: [maintenancePolicy.maintenanceExclusion]
  required: [enabled]
  values:
    enabled: [true, false]
