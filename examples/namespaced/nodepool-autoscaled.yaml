# The pool starts with two nodes. From then on its size is the autoscaler's, whatever else you edit.
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: Cluster
metadata:
  name: ns-autoscaled
  namespace: default
  annotations:
    meta.upbound.io/example-id: container/v1beta1/nodepool
    uptest.upbound.io/timeout: "3600"
spec:
  forProvider:
    location: us-central1-a
    deletionProtection: false
    removeDefaultNodePool: true
---
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: NodePool
metadata:
  name: ns-autoscaled-nodes
  namespace: default
  annotations:
    meta.upbound.io/example-id: container/v1beta1/nodepool
    uptest.upbound.io/timeout: "3600"
    uptest.upbound.io/post-assert-hook: ../hooks/raise-maximum-namespaced.sh
spec:
  initProvider:
    initialNodeCount: 2
  forProvider:
    clusterRef:
      name: ns-autoscaled
    autoscaling:
      minNodeCount: 1
      maxNodeCount: 3
    nodeConfig:
      machineType: e2-standard-2
