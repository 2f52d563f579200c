# Tells kustomize which fields name other objects, so that they follow a namePrefix, a nameSuffix
# or the hash of a generated Secret. Each entry is a kind, and the fields that refer to it.
nameReference:

# The cluster-scoped kinds.
- group: container.gcp.upbound.io
  kind: Cluster
  fieldSpecs:
  - {group: container.gcp.upbound.io, kind: NodePool, path: spec/forProvider/clusterRef/name}
- group: gcp.upbound.io
  kind: ProviderConfig
  fieldSpecs:
  - {group: container.gcp.upbound.io, kind: Cluster, path: spec/providerConfigRef/name}
  - {group: container.gcp.upbound.io, kind: NodePool, path: spec/providerConfigRef/name}
- group: cloudplatform.gcp.upbound.io
  kind: ServiceAccount
  fieldSpecs:
  - {group: container.gcp.upbound.io, kind: Cluster, path: spec/forProvider/nodeConfig/serviceAccountRef/name}
  - {group: container.gcp.upbound.io, kind: Cluster, path: spec/initProvider/nodeConfig/serviceAccountRef/name}
  - {group: container.gcp.upbound.io, kind: NodePool, path: spec/forProvider/nodeConfig/serviceAccountRef/name}
  - {group: container.gcp.upbound.io, kind: NodePool, path: spec/initProvider/nodeConfig/serviceAccountRef/name}
- group: compute.gcp.upbound.io
  kind: Network
  fieldSpecs:
  - {group: container.gcp.upbound.io, kind: Cluster, path: spec/forProvider/networkRef/name}
  - {group: container.gcp.upbound.io, kind: Cluster, path: spec/initProvider/networkRef/name}
- group: compute.gcp.upbound.io
  kind: Subnetwork
  fieldSpecs:
  - {group: container.gcp.upbound.io, kind: Cluster, path: spec/forProvider/subnetworkRef/name}
  - {group: container.gcp.upbound.io, kind: Cluster, path: spec/initProvider/subnetworkRef/name}
  - {group: container.gcp.upbound.io, kind: Cluster, path: spec/forProvider/privateClusterConfig/privateEndpointSubnetworkRef/name}
  - {group: container.gcp.upbound.io, kind: Cluster, path: spec/initProvider/privateClusterConfig/privateEndpointSubnetworkRef/name}

# The namespaced kinds.
- group: container.gcp.m.upbound.io
  kind: Cluster
  fieldSpecs:
  - {group: container.gcp.m.upbound.io, kind: NodePool, path: spec/forProvider/clusterRef/name}
- group: gcp.m.upbound.io
  kind: ProviderConfig
  fieldSpecs:
  - {group: container.gcp.m.upbound.io, kind: Cluster, path: spec/providerConfigRef/name}
  - {group: container.gcp.m.upbound.io, kind: NodePool, path: spec/providerConfigRef/name}
- group: gcp.m.upbound.io
  kind: ClusterProviderConfig
  fieldSpecs:
  - {group: container.gcp.m.upbound.io, kind: Cluster, path: spec/providerConfigRef/name}
  - {group: container.gcp.m.upbound.io, kind: NodePool, path: spec/providerConfigRef/name}
- group: cloudplatform.gcp.m.upbound.io
  kind: ServiceAccount
  fieldSpecs:
  - {group: container.gcp.m.upbound.io, kind: Cluster, path: spec/forProvider/nodeConfig/serviceAccountRef/name}
  - {group: container.gcp.m.upbound.io, kind: Cluster, path: spec/initProvider/nodeConfig/serviceAccountRef/name}
  - {group: container.gcp.m.upbound.io, kind: NodePool, path: spec/forProvider/nodeConfig/serviceAccountRef/name}
  - {group: container.gcp.m.upbound.io, kind: NodePool, path: spec/initProvider/nodeConfig/serviceAccountRef/name}
- group: compute.gcp.m.upbound.io
  kind: Network
  fieldSpecs:
  - {group: container.gcp.m.upbound.io, kind: Cluster, path: spec/forProvider/networkRef/name}
  - {group: container.gcp.m.upbound.io, kind: Cluster, path: spec/initProvider/networkRef/name}
- group: compute.gcp.m.upbound.io
  kind: Subnetwork
  fieldSpecs:
  - {group: container.gcp.m.upbound.io, kind: Cluster, path: spec/forProvider/subnetworkRef/name}
  - {group: container.gcp.m.upbound.io, kind: Cluster, path: spec/initProvider/subnetworkRef/name}
  - {group: container.gcp.m.upbound.io, kind: Cluster, path: spec/forProvider/privateClusterConfig/privateEndpointSubnetworkRef/name}
  - {group: container.gcp.m.upbound.io, kind: Cluster, path: spec/initProvider/privateClusterConfig/privateEndpointSubnetworkRef/name}

# Credentials.
- version: v1
  kind: Secret
  fieldSpecs:
  - {group: gcp.upbound.io, kind: ProviderConfig, path: spec/credentials/secretRef/name}
  - {group: gcp.m.upbound.io, kind: ProviderConfig, path: spec/credentials/secretRef/name}
  - {group: gcp.m.upbound.io, kind: ClusterProviderConfig, path: spec/credentials/secretRef/name}
