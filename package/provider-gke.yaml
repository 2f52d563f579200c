apiVersion: meta.pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-gke
  annotations:
    friendly-name.meta.crossplane.io: Provider GKE
    meta.crossplane.io/maintainer: The provider-gke authors
    meta.crossplane.io/source: github.com/providergke/provider-gke
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: GKE node pools and clusters, with their ProviderConfigs.
    meta.crossplane.io/readme: |
      Manages GKE node pools and clusters through the API of provider-upjet-gcp, and leaves a
      pool's size to its autoscaler. This package is for a control plane that runs no package of
      provider-upjet-gcp. Beside provider-family-gcp, install provider-gke-family instead.
    # This is icon.svg, in base64.
    meta.crossplane.io/iconURI: data:image/svg+xml;base64,PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCA2NCA2NCI+CiAgPHJlY3Qgd2lkdGg9IjY0IiBoZWlnaHQ9IjY0IiByeD0iMTQiIGZpbGw9IiMxMjM0M2IiLz4KICA8cGF0aCBkPSJNMTIgMjZoMTF2MTFIMTJ6TTI2LjUgMjZoMTF2MTFoLTExek00MSAyNmgxMXYxMUg0MXpNMTIgMTJoMTF2MTFIMTJ6TTI2LjUgMTJoMTF2MTFoLTExeiIgZmlsbD0iI2U4ZjRmMiIvPgogIDxwYXRoIGQ9Ik00MiAxM2g5djloLTl6IiBmaWxsPSJub25lIiBzdHJva2U9IiNmZmI0NTQiIHN0cm9rZS13aWR0aD0iMiIvPgogIDxwYXRoIGQ9Ik0xMiA0OHE1LTYgMTAgMHQxMCAwdDEwIDB0MTAgMCIgZmlsbD0ibm9uZSIgc3Ryb2tlPSIjM2ZkMGI5IiBzdHJva2Utd2lkdGg9IjQiIHN0cm9rZS1saW5lY2FwPSJyb3VuZCIvPgo8L3N2Zz4K
spec:
  capabilities:
  - SafeStart
  crossplane:
    version: ">=v2.0.0-0"
