# A small cluster in one zone that keeps its default pool, with its kubeconfig in a Secret.
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: Cluster
metadata:
  name: ns-zonal
  namespace: default
  annotations:
    meta.upbound.io/example-id: container/v1beta1/cluster
    uptest.upbound.io/timeout: "3600"
spec:
  forProvider:
    location: us-central1-a
    deletionProtection: false
    initialNodeCount: 2
    nodeConfig:
      machineType: e2-standard-2
      diskSizeGb: 50
    resourceLabels:
      environment: test
  writeConnectionSecretToRef:
    name: ns-zonal-kubeconfig
