apiVersion: meta.pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-gke
  annotations:
    meta.crossplane.io/source: github.com/providergke/provider-gke
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: GKE node pools and clusters, with their ProviderConfigs.
    meta.crossplane.io/readme: |
      Manages GKE node pools and clusters through the API of provider-upjet-gcp, and leaves a
      pool's size to its autoscaler. This package is for a control plane that runs no package of
      provider-upjet-gcp. Beside provider-family-gcp, install provider-gke-family instead.
spec:
  capabilities:
  - SafeStart
  crossplane:
    version: ">=v2.0.0-0"
