# Each comment that starts with "api" or "provider" is a problem on its line, and says who
# refuses the value. test/e2e sends the same objects to a real API server.
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata: {name: good, namespace: ignored}
spec:
  disruption:
    budgets: [{nodes: 10%, schedule: 0 9 * * mon-fri, duration: 8h, timeZone: Europe/Stockholm, reasons: [version]}]
  forProvider:
    cluster: projects/p/locations/us-central1/clusters/c
    version: "1.33"
    nodeCount: null
    nodeConfig: {spot: yes, preemptible: off, taint: [{key: a, value: b, effect: no_schedule}]}
status: {poolName: 3}
---
apiVersion: container.gcp.upbound.io/v1beta1
kind: NodePool
metadata: {name: good-lists}
spec:
  forProvider: {clusterRef: {name: c}, nodeConfig: [{machineType: e2-small}]}
---
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: Cluster
metadata: {generateName: good-}
spec:
  forProvider: {location: US-CENTRAL1}
---
apiVersion: gcp.upbound.io/v1beta1
kind: ProviderConfig
metadata: {name: good}
spec: {projectID: p, credentials: {source: InjectedIdentity}}
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata:
  name: misspelt
  lables: {a: b} # api metadata.lables: unknown field; did you mean "labels"?
spec:
  forProvider:
    clusterRef: {name: c}
    node_count: 3 # api spec.forProvider.node_count: unknown field; did you mean "nodeCount"?
    machineType: e2-small # api spec.forProvider.machineType: unknown field; did you mean spec.forProvider.nodeConfig.machineType?
    zzz: 1 # api spec.forProvider.zzz: unknown field
    nodeConfig:
      machinType: e2-small # api spec.forProvider.nodeConfig.machinType: unknown field; did you mean "machineType"?
      taint:
      - {key: a, value: b, effect: NO_SCHEDULE}
      - key: c
        value: d
        effect: NoSchedule # api spec.forProvider.nodeConfig.taint[1].effect: "NoSchedule" is not one of NO_SCHEDULE, PREFER_NO_SCHEDULE, NO_EXECUTE; did you mean "NO_SCHEDULE"?
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata: {name: types}
spec:
  deletionPolicy: orphan # api spec.deletionPolicy: "orphan" is not one of Orphan, Delete; did you mean "Orphan"?
  forProvider:
    version: 1.30 # api spec.forProvider.version: must be of type string, not number; put the value in quotes
    nodeCount: "3" # api spec.forProvider.nodeCount: must be of type number, not string; write the value without quotes
    autoscaling: # api spec.forProvider.autoscaling: must be of type object, not array; remove the dash
    - minNodeCount: 1
    nodeConfig:
      labels:
        example.com/on: yes # api spec.forProvider.nodeConfig.labels.example.com/on: must be of type string, not boolean
---
apiVersion: container.gcp.upbound.io/v1beta1
kind: NodePool
metadata: {name: not-a-list}
spec:
  forProvider:
    nodeConfig: {spot: true} # api spec.forProvider.nodeConfig: must be of type array, not object; in this version a block is a list of one
---
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: NodePool
metadata: {name: rules}
spec:
  forProvider:
    clusterRef: {name: c}
    nodeCount: 1.5 # api spec.forProvider.nodeCount: must be a whole number
    autoscaling: {minNodeCount: 3, maxNodeCount: 1} # api spec.forProvider.autoscaling: minNodeCount
---
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: NodePool
metadata: {name: negative}
spec:
  forProvider:
    clusterRef: {name: c}
    nodeCount: -1 # api spec.forProvider.nodeCount: should be greater than or equal to 0
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata: {name: duration}
spec:
  forProvider: {clusterRef: {name: c}}
  disruption:
    budgets:
    - nodes: "0"
      schedule: 0 9 * * *
      duration: 1 day # api spec.disruption.budgets[0].duration: Invalid value: "1 day"
---
apiVersion: container.gcp.upbound.io/v1beta2 # api spec: Required value
kind: Cluster
metadata: {name: no-spec}
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: Cluster
metadata: {name: Bad_Name} # api metadata.name: Invalid value: "Bad_Name": a lowercase RFC 1123 subdomain
spec: {forProvider: {location: us-central1}}
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: Cluster
metadata:
  name: number-label
  labels:
    example.com/tier: 1 # api metadata.labels.example.com/tier: must be of type string; put the value in quotes
spec: {forProvider: {location: us-central1}}
---
apiVersion: gcp.m.upbound.io/v1beta1
kind: ClusterProviderConfig
metadata: {name: config}
spec:
  projectID: p
  credentials:
    source: Secrets # api spec.credentials.source: did you mean "Secret"?
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata: {name: admitted}
spec:
  managementPolicies: [Create] # provider spec.managementPolicies: not supported
  disruption:
    budgets:
    - nodes: "1"
    - nodes: "0"
      schedule: 0 9 * * *
      duration: 8h
      timeZone: Europe/Stokholm # provider spec.disruption.budgets[1].timeZone: "Europe/Stokholm" is not an IANA zone
    - nodes: "0"
      schedule: 0 0 31 2 * # provider spec.disruption.budgets[2].schedule: it never fires
      duration: 8h
  forProvider:
    cluster: c
    project: My Project # provider spec.forProvider.project: "My Project" is not a valid project
    location: Iowa # provider spec.forProvider.location: is not a valid location
    version: v1.33 # provider spec.forProvider.version: must not start with v
    upgradeSettings:
      blueGreenSettings:
        nodePoolSoakDuration: an hour # provider spec.forProvider.upgradeSettings.blueGreenSettings.nodePoolSoakDuration: an hour
    nodeConfig:
      spot: true
      preemptible: true # provider spec.forProvider.nodeConfig.preemptible: both spot and preemptible
---
apiVersion: container.gcp.upbound.io/v1beta1
kind: NodePool
metadata:
  name: web.prod # provider metadata.name: is not a valid node pool name
spec:
  forProvider: # provider spec.forProvider.cluster: is not set
    nodeConfig:
    - spot: true
  initProvider:
    version: newest # provider spec.initProvider.version: must look like 1.33
    nodeConfig:
    - diskSizeGb: 100
      preemptible: true # provider spec.initProvider.nodeConfig.preemptible: both spot and preemptible
---
apiVersion: container.gcp.m.upbound.io/v1beta1
kind: Cluster
metadata:
  name: admitted
  annotations:
    crossplane.io/external-name: Prod # provider metadata.annotations.crossplane.io/external-name: is not a valid cluster name
spec:
  disruption:
    budgets: [{nodes: "0", schedule: "@daily", duration: 1h, timeZone: Mars/Olympus}] # provider spec.disruption.budgets[0].timeZone: is not an IANA zone
  forProvider:
    location: us-central1
    minMasterVersion: 1.33.x # provider spec.forProvider.minMasterVersion: must look like 1.33
---
apiVersion: fleet.provider-gke.dev/v1alpha1
kind: RolloutPolicy
metadata: {name: refused}
spec:
  selector: {}
  budgets:
  - rolls: one # api spec.budgets[0].rolls: count
  stages: # api spec.stages: a name of its own
  - name: canary
    soak: 2 hours # api spec.stages[0].soak: must be a duration
  - name: canary
---
apiVersion: fleet.provider-gke.dev/v1alpha1
kind: RolloutPolicy
metadata: {name: admitted}
spec:
  selector: {}
  budgets:
  - {rolls: "1"}
  - {rolls: "0", schedule: "@daily", duration: 1h, timeZone: Mars/Olympus} # provider spec.budgets[1].timeZone: is not an IANA zone
  stages: [{name: prod}]
  approved:
  - {stage: " Prod", change: 3F9C1A2B}
  - {stage: prd, change: 3f9c1a2b} # provider spec.approved[1].stage: the stages are prod
  - {stage: prod, change: machineType} # provider spec.approved[2].change: is not a change's ID
---
apiVersion: fleet.provider-gke.dev/v1alpha1
kind: RolloutPolicy
metadata: {name: skips}
spec:
  selector: {}
  stages: [{name: canary}, {name: staging}, {name: prod}]
  approved:
  - {stage: prod, change: 3f9c1a2b, skip: [Canary, staging]}
  - {stage: staging, change: 3f9c1a2b, skip: [canary, prod]} # provider spec.approved[1].skip[1]: the stages before staging are canary
  - {stage: canary, change: 3f9c1a2b, skip: [canary]} # provider spec.approved[2].skip[0]: no stage comes before canary
  resumed:
  - {change: 3f9c1a2b, haltedAt: "2027-01-04T10:00:00+01:00"}
  - {change: machineType, haltedAt: "2027-01-04T09:00:00Z"} # provider spec.resumed[1].change: is not a change's ID
---
apiVersion: fleet.provider-gke.dev/v1alpha1
kind: RolloutPolicy
metadata: {name: undated}
spec:
  selector: {}
  resumed:
  - {change: 3f9c1a2b, haltedAt: yesterday} # api spec.resumed[0].haltedAt: date-time
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata: {name: pasted}
spec:
  forProvider:
    cluster: projects/p/locations/us-central1/clusters/c
    nodeLocations: [us-central1-b, europe-west1-b] # provider spec.forProvider.nodeLocations: "europe-west1-b" is not a zone of the cluster's region, us-central1
    nodeConfig:
      machineType: “e2-standard-4” # provider spec.forProvider.nodeConfig.machineType: "“e2-standard-4”" is not a valid machine type
      linuxNodeConfig:
        timeZone: Europe/Stokholm # provider spec.forProvider.nodeConfig.linuxNodeConfig.timeZone: "Europe/Stokholm" is not an IANA zone
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata: {name: own-range}
spec:
  disruption:
    rollBy: Replacement
  forProvider:
    clusterRef: {name: c}
    networkConfig: {createPodRange: true, podIpv4CidrBlock: /20}
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata: {name: fixed-range}
spec:
  disruption:
    rollBy: Replacement # provider spec.disruption.rollBy: names a fixed range
  forProvider:
    clusterRef: {name: c}
    networkConfig: {createPodRange: true, podIpv4CidrBlock: 10.8.0.0/20}
---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata: {name: misspelt-roll-by}
spec:
  disruption:
    rollBy: Replace # api spec.disruption.rollBy: Replacement
  forProvider:
    clusterRef: {name: c}
