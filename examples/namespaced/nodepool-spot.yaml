# Spot VMs for workloads that tolerate losing their node. The pool finds its Cluster by label.
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: Cluster
metadata:
  name: ns-spot
  namespace: default
  labels:
    example: spot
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
  name: ns-spot-nodes
  namespace: default
  annotations:
    meta.upbound.io/example-id: container/v1beta1/nodepool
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
