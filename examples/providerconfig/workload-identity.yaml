# The pod's own identity. API quota is charged to another project, and retries are slower.
apiVersion: gcp.m.upbound.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: workload-identity
spec:
  projectID: my-project
  credentials:
    source: InjectedIdentity
  userProjectOverride: true
  billingProject: my-billing-project
  reconciliationPolicy:
    exponentialFailureRateLimiter: {baseDelay: 5s, maxDelay: 5m}
