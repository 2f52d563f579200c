# The older API version, in which every block is a list of one item.
apiVersion: container.gcp.upbound.io/v1beta1
kind: Cluster
metadata:
  name: lists
  annotations:
    meta.upbound.io/example-id: container/v1beta1/nodepool
    uptest.upbound.io/timeout: "3600"
spec:
  forProvider:
    location: us-central1-a
    deletionProtection: false
    removeDefaultNodePool: true
    releaseChannel:
      - channel: REGULAR
---
apiVersion: container.gcp.upbound.io/v1beta1
kind: NodePool
metadata:
  name: lists-nodes
  annotations:
    meta.upbound.io/example-id: container/v1beta1/nodepool
    uptest.upbound.io/timeout: "3600"
spec:
  forProvider:
    clusterRef:
      name: lists
    nodeCount: 1
    management:
      - autoRepair: true
        autoUpgrade: true
    nodeConfig:
      - machineType: e2-standard-2
        shieldedInstanceConfig:
          - enableSecureBoot: true
