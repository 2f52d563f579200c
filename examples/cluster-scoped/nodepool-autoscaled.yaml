# The pool starts with two nodes. From then on its size is the autoscaler's, whatever else you edit.
apiVersion: container.gcp.upbound.io/v1beta2
kind: Cluster
metadata:
  name: autoscaled
  annotations:
    meta.upbound.io/example-id: container/v1beta2/nodepool
    uptest.upbound.io/timeout: "3600"
spec:
  forProvider:
    location: us-central1-a
    deletionProtection: false
    removeDefaultNodePool: true
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata:
  name: autoscaled-nodes
  annotations:
    meta.upbound.io/example-id: container/v1beta2/nodepool
    uptest.upbound.io/timeout: "3600"
    uptest.upbound.io/post-assert-hook: ../hooks/raise-maximum.sh
spec:
  initProvider:
    initialNodeCount: 2
  forProvider:
    clusterRef:
      name: autoscaled
    autoscaling:
      minNodeCount: 1
      maxNodeCount: 3
    nodeConfig:
      machineType: e2-standard-2
