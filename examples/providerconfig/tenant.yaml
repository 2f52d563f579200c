# A team's own key, for the resources of its namespace.
apiVersion: gcp.m.upbound.io/v1beta1
kind: ProviderConfig
metadata:
  name: team
  namespace: default
spec:
  projectID: my-project
  credentials:
    source: Secret
    secretRef: {namespace: default, name: gcp-credentials, key: key.json}
