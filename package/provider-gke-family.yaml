# It declares no dependency on provider-family-gcp, which is published under several names.
# Naming one would install a second copy beside any of the others.
apiVersion: meta.pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-gke-family
  annotations:
    friendly-name.meta.crossplane.io: Provider GKE (GCP family)
    meta.crossplane.io/maintainer: The provider-gke authors
    meta.crossplane.io/source: github.com/providergke/provider-gke
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: GKE node pools and clusters, beside provider-family-gcp.
    meta.crossplane.io/readme: |
      Manages GKE node pools and clusters in place of provider-gcp-container, and leaves a pool's
      size to its autoscaler. It uses the ProviderConfigs of provider-family-gcp, so first apply
      the ClusterRole and the runtime config in the source's cluster/family folder.
    # This is icon.svg, in base64.
    meta.crossplane.io/iconURI: data:image/svg+xml;base64,PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCA2NCA2NCI+CiAgPHJlY3Qgd2lkdGg9IjY0IiBoZWlnaHQ9IjY0IiByeD0iMTQiIGZpbGw9IiMxMjM0M2IiLz4KICA8cGF0aCBkPSJNMTIgMjZoMTF2MTFIMTJ6TTI2LjUgMjZoMTF2MTFoLTExek00MSAyNmgxMXYxMUg0MXpNMTIgMTJoMTF2MTFIMTJ6TTI2LjUgMTJoMTF2MTFoLTExeiIgZmlsbD0iI2U4ZjRmMiIvPgogIDxwYXRoIGQ9Ik00MiAxM2g5djloLTl6IiBmaWxsPSJub25lIiBzdHJva2U9IiNmZmI0NTQiIHN0cm9rZS13aWR0aD0iMiIvPgogIDxwYXRoIGQ9Ik0xMiA0OHE1LTYgMTAgMHQxMCAwdDEwIDB0MTAgMCIgZmlsbD0ibm9uZSIgc3Ryb2tlPSIjM2ZkMGI5IiBzdHJva2Utd2lkdGg9IjQiIHN0cm9rZS1saW5lY2FwPSJyb3VuZCIvPgo8L3N2Zz4K
spec:
  capabilities:
  - SafeStart
  crossplane:
    version: ">=v2.0.0-0"
