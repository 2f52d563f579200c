# Settable fields of the API's Cluster that have no row, and why. A path stands for all that is below it.
name: It is the object's external name.
etag: The provider sends the one that it read.
labelFingerprint: The provider sends the one that it read.
maintenancePolicy.resourceVersion: The provider sends the one that it read.
conditions: GKE reports these, though the API does not mark them as output.
nodePools: Each pool is a NodePool object.
nodeConfig: The Cluster's nodeConfig has the rows of a NodePool's, and is sent here at creation.
parentProductConfig: Only Google's own products set it.

authenticatorGroupsConfig.enabled: It follows from securityGroup.
ipAllocationPolicy.useRoutes: It follows from networkingMode.
maintenancePolicy.window.recurringWindow.window.maintenanceExclusionOptions: It belongs to exclusions, which share their type with this window.

autoscaling.autoprovisioningNodePoolDefaults.insecureKubeletReadonlyPortEnabled: It is the old form of nodePoolAutoConfig.nodeKubeletConfig.
ipAllocationPolicy.clusterIpv4Cidr: It is the old form of clusterIpv4CidrBlock.
ipAllocationPolicy.nodeIpv4Cidr: It is the old form of nodeIpv4CidrBlock.
ipAllocationPolicy.servicesIpv4Cidr: It is the old form of servicesIpv4CidrBlock.
masterAuthorizedNetworksConfig: The block of this name is sent in controlPlaneEndpointsConfig, its new place.
privateClusterConfig.enablePrivateEndpoint: The field of this name is sent in controlPlaneEndpointsConfig, its new place.
privateClusterConfig.masterGlobalAccessConfig: The block of this name is sent in controlPlaneEndpointsConfig, its new place.
privateClusterConfig.privateEndpointSubnetwork: The field of this name is sent in controlPlaneEndpointsConfig, its new place.
privateClusterConfig.enablePrivateNodes: The field of this name is sent in networkConfig, its new place.
monitoringConfig.advancedDatapathObservabilityConfig.relayMode: It is the old form of enableRelay, and GKE refuses the pair.
rollbackSafeUpgrade: The block of this name is sent with each upgrade, and is no lasting setting.

addonsConfig.kubernetesDashboard: GKE dropped the add-on in 1.15.
masterAuth.username: GKE dropped basic authentication in 1.19.
masterAuth.password: GKE dropped basic authentication in 1.19.
compliancePostureConfig: Google has withdrawn the feature.
ipAllocationPolicy.tpuIpv4CidrBlock: It is deprecated, along with the TPU integration that used it.
nodePoolAutoConfig.nodeKubeletConfig: GKE takes only the read-only port here, which has a row.
nodePoolDefaults.nodeConfigDefaults.nodeKubeletConfig: GKE takes only the read-only port here, which has a row.
