# Crossplane would name the ServiceAccount after each revision, and no binding could follow it.
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: provider-gke-family
spec:
  serviceAccountTemplate:
    metadata:
      name: provider-gke-family
