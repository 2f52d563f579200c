# A key, or the absolute path of one, in a variable of the provider's pod.
apiVersion: gcp.m.upbound.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: environment
spec:
  projectID: my-project
  credentials:
    source: Environment
    env: {name: GCP_KEY}
