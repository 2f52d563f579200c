# The fleet of make demo-fleet.
apiVersion: fleet.provider-gke.dev/v1alpha1
kind: RolloutPolicy
metadata:
  name: web
spec:
  selector:
    matchLabels: {demo: fleet}
  budgets:
  - {rolls: "1", per: Cluster}
  stages:
  - {name: canary, selector: {matchLabels: {env: canary}}, soak: 3s}
  - {name: prod}
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata:
  name: canary
  labels: {demo: fleet, env: canary}
spec:
  forProvider:
    project: demo-project
    location: europe-north1-a
    cluster: fleet
    nodeCount: 4
    nodeConfig: {machineType: e2-medium, imageType: COS_CONTAINERD}
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata:
  name: prod-a
  labels: {demo: fleet, env: prod}
spec:
  forProvider:
    project: demo-project
    location: europe-north1-a
    cluster: fleet
    nodeCount: 2
    nodeConfig: {machineType: e2-medium, imageType: COS_CONTAINERD}
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata:
  name: prod-b
  labels: {demo: fleet, env: prod}
spec:
  forProvider:
    project: demo-project
    location: europe-north1-a
    cluster: fleet
    nodeCount: 2
    nodeConfig: {machineType: e2-medium, imageType: COS_CONTAINERD}
