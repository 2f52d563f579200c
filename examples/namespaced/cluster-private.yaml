# Nodes and control plane without public addresses. The nodes need Cloud NAT to reach the internet.
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: Cluster
metadata:
  name: ns-private
  namespace: default
  annotations:
    meta.upbound.io/example-id: container/v1beta1/cluster
    uptest.upbound.io/timeout: "3600"
spec:
  forProvider:
    location: us-central1-a
    deletionProtection: false
    initialNodeCount: 1
    ipAllocationPolicy:
      clusterIpv4CidrBlock: /18
    privateClusterConfig:
      enablePrivateNodes: true
      enablePrivateEndpoint: true
      masterGlobalAccessConfig:
        enabled: true
    masterAuthorizedNetworksConfig:
      cidrBlocks:
        - cidrBlock: 10.0.0.0/8
          displayName: internal
  writeConnectionSecretToRef:
    name: ns-private-kubeconfig
