# A service account key in a Secret, for cluster-scoped resources.
apiVersion: gcp.upbound.io/v1beta1
kind: ProviderConfig
metadata:
  name: secret
spec:
  projectID: my-project
  credentials:
    source: Secret
    secretRef: {namespace: crossplane-system, name: gcp-credentials, key: key.json}
