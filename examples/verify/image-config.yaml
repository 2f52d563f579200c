# Has Crossplane refuse provider-gke and provider-gke-family unless this repository's release
# workflow signed them. It does nothing unless Crossplane runs with --enable-signature-verification.
apiVersion: pkg.crossplane.io/v1beta1
kind: ImageConfig
metadata:
  name: verify-provider-gke
spec:
  matchImages:
  # Put in your registry. A package that no prefix matches is not verified.
  - type: Prefix
    prefix: registry.example.com/team/provider-gke
  verification:
    provider: Cosign
    cosign:
      authorities:
      - name: release-workflow
        keyless:
          identities:
          - issuer: https://token.actions.githubusercontent.com
            subjectRegExp: ^https://github\.com/providergke/provider-gke/\.github/workflows/publish\.yaml@refs/tags/v.+$
