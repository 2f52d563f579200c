apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata:
  name: shop
spec:
  forProvider:
    cluster: prod
    location: europe-north1-a
    nodeConfig:
      machineType: e2-standard-4
