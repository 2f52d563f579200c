# Spot VMs for workloads that tolerate losing their node. The pool finds its Cluster by label.
apiVersion: container.gcp.upbound.io/v1beta2
kind: Cluster
metadata:
  name: spot
  labels:
    example: spot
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
  name: spot-nodes
  annotations:
    meta.upbound.io/example-id: container/v1beta2/nodepool
    uptest.upbound.io/timeout: "3600"
spec:
  forProvider:
    clusterSelector:
      matchLabels:
        example: spot
    autoscaling:
      totalMinNodeCount: 0
      totalMaxNodeCount: 6
      locationPolicy: ANY
    nodeConfig:
      spot: true
      machineType: e2-standard-4
      labels:
        capacity: spot
      taint:
        - key: capacity
          value: spot
          effect: NO_SCHEDULE
