# An access token that something else keeps fresh.
apiVersion: gcp.m.upbound.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: access-token
spec:
  projectID: my-project
  credentials:
    source: AccessToken
    secretRef: {namespace: crossplane-system, name: gcp-token, key: token}
