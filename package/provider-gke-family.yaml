# It declares no dependency on provider-family-gcp, which is published under several names.
# Naming one would install a second copy beside any of the others.
apiVersion: meta.pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-gke-family
  annotations:
    meta.crossplane.io/source: github.com/providergke/provider-gke
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: GKE node pools and clusters, beside provider-family-gcp.
    meta.crossplane.io/readme: |
      Manages GKE node pools and clusters in place of provider-gcp-container, and leaves a pool's
      size to its autoscaler. It uses the ProviderConfigs of provider-family-gcp, so first apply
      the ClusterRole and the runtime config in the source's cluster/family folder.
spec:
  capabilities:
  - SafeStart
  crossplane:
    version: ">=v2.0.0-0"
