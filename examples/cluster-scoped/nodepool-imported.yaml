# Watches a pool that exists already, here the cluster's default-pool, and changes nothing.
# status.drift lists what managing it would change; when that is fine, set managementPolicies to ["*"].
apiVersion: container.gcp.upbound.io/v1beta2
kind: Cluster
metadata:
  name: imported
  annotations:
    meta.upbound.io/example-id: container/v1beta2/nodepool
    uptest.upbound.io/timeout: "3600"
spec:
  forProvider:
    location: us-central1-a
    deletionProtection: false
    initialNodeCount: 1
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata:
  name: imported-nodes
  annotations:
    meta.upbound.io/example-id: container/v1beta2/nodepool
    uptest.upbound.io/timeout: "3600"
    crossplane.io/external-name: default-pool
spec:
  managementPolicies: [Observe]
  forProvider:
    clusterRef:
      name: imported
    nodeConfig:
      machineType: e2-medium
