# Copy this folder into your repository, and list it under `components`. See "Kustomize" in docs/gitops.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations:
- references.yaml
