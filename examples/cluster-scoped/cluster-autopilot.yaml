# GKE manages the nodes, so there are no NodePools. The control plane is reached by DNS name only.
apiVersion: container.gcp.upbound.io/v1beta2
kind: Cluster
metadata:
  name: autopilot
  annotations:
    meta.upbound.io/example-id: container/v1beta2/cluster
    uptest.upbound.io/timeout: "3600"
spec:
  forProvider:
    location: us-central1
    deletionProtection: false
    enableAutopilot: true
    controlPlaneEndpointsConfig:
      dnsEndpointConfig:
        allowExternalTraffic: true
      ipEndpointsConfig:
        enabled: false
  writeConnectionSecretToRef:
    name: autopilot-kubeconfig
    namespace: default
