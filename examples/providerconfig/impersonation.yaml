# The pod's identity acts as another service account.
apiVersion: gcp.m.upbound.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: impersonation
spec:
  projectID: my-project
  credentials:
    source: ImpersonateServiceAccount
    impersonateServiceAccount:
      name: pools@my-project.iam.gserviceaccount.com
