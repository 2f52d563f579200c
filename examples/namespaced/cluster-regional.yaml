# A control plane in three zones, upgraded at weekends. Its nodes come from a NodePool.
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: Cluster
metadata:
  name: ns-regional
  namespace: default
  annotations:
    meta.upbound.io/example-id: container/v1beta1/cluster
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
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: NodePool
metadata:
  name: ns-regional-nodes
  namespace: default
  annotations:
    meta.upbound.io/example-id: container/v1beta1/cluster
    uptest.upbound.io/timeout: "3600"
spec:
  forProvider:
    clusterRef:
      name: ns-regional
    # In each zone, so two in all.
    nodeCount: 1
