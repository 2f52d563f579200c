# Edits that recreate nodes wait until office hours are over.
# An edit that GKE cannot make in place brings up a new pool before this one goes.
apiVersion: container.gcp.upbound.io/v1beta2
kind: Cluster
metadata:
  name: budgets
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
  name: budgets-nodes
  annotations:
    meta.upbound.io/example-id: container/v1beta2/nodepool
    uptest.upbound.io/timeout: "3600"
spec:
  disruption:
    replacePolicy: CreateBeforeDelete
    budgets:
      - nodes: "0"
        schedule: 0 9 * * mon-fri
        duration: 8h
        timeZone: Europe/Stockholm
      # Replacement is not listed, as it takes out the whole pool.
      - nodes: 34%
        reasons: [Version, Image, MachineType]
  forProvider:
    clusterRef:
      name: budgets
    nodeCount: 3
    upgradeSettings:
      maxSurge: 1
      maxUnavailable: 0
    nodeConfig:
      machineType: e2-standard-2
