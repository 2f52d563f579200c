apiVersion: container.gcp.upbound.io/v1beta1
kind: NodePool
metadata:
  name: nodepool
spec:
  providerConfigRef:
    name: default
  managementPolicies: ["*"]
  initProvider:
    initialNodeCount: 1
  forProvider:
    project: demo-project
    cluster: demo
    location: europe-north1-a
    autoscaling:
    - minNodeCount: 1
      maxNodeCount: 12
    management:
    - autoRepair: true
      autoUpgrade: true
    maxPodsPerNode: 32
    nodeConfig:
    - machineType: e2-medium
