# A control plane in three zones, upgraded at weekends. Its nodes come from a NodePool.
apiVersion: container.gcp.upbound.io/v1beta2
kind: Cluster
metadata:
  name: regional
  annotations:
    meta.upbound.io/example-id: container/v1beta2/cluster
    uptest.upbound.io/timeout: "3600"
spec:
  forProvider:
    location: us-central1
    deletionProtection: false
    removeDefaultNodePool: true
    nodeLocations: [us-central1-a, us-central1-b]
    datapathProvider: ADVANCED_DATAPATH
    releaseChannel:
      channel: REGULAR
    maintenancePolicy:
      recurringWindow:
        startTime: "2026-01-03T02:00:00Z"
        endTime: "2026-01-03T14:00:00Z"
        recurrence: FREQ=WEEKLY;BYDAY=SA,SU
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata:
  name: regional-nodes
  annotations:
    meta.upbound.io/example-id: container/v1beta2/cluster
    uptest.upbound.io/timeout: "3600"
spec:
  forProvider:
    clusterRef:
      name: regional
    # In each zone, so two in all.
    nodeCount: 1
