# Watches a pool that exists already, here the cluster's default-pool, and changes nothing.
# status.drift lists what managing it would change; when that is fine, set managementPolicies to ["*"].
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: Cluster
metadata:
  name: ns-imported
  namespace: default
  annotations:
    meta.upbound.io/example-id: container/v1beta1/nodepool
    uptest.upbound.io/timeout: "3600"
spec:
  forProvider:
    location: us-central1-a
    deletionProtection: false
    initialNodeCount: 1
---
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: NodePool
metadata:
  name: ns-imported-nodes
  namespace: default
  annotations:
    meta.upbound.io/example-id: container/v1beta1/nodepool
    uptest.upbound.io/timeout: "3600"
    crossplane.io/external-name: default-pool
spec:
  managementPolicies: [Observe]
  forProvider:
    clusterRef:
      name: ns-imported
    nodeConfig:
      machineType: e2-medium
