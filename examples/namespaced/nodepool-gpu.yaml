# GPU nodes that exist only while pods ask for them. GKE adds the nvidia.com/gpu taint itself.
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: Cluster
metadata:
  name: ns-gpu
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
  name: ns-gpu-nodes
  namespace: default
  annotations:
    meta.upbound.io/example-id: container/v1beta1/nodepool
    uptest.upbound.io/timeout: "3600"
spec:
  forProvider:
    clusterRef:
      name: ns-gpu
    autoscaling:
      minNodeCount: 0
      maxNodeCount: 2
    nodeConfig:
      machineType: g2-standard-4
      guestAccelerator:
        - type: nvidia-l4
          count: 1
          gpuDriverInstallationConfig:
            gpuDriverVersion: DEFAULT
