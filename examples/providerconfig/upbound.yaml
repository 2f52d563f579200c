# A control plane that Upbound hosts trades its identity for a service account's.
apiVersion: gcp.m.upbound.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: upbound
spec:
  projectID: my-project
  credentials:
    source: Upbound
    upbound:
      federation:
        providerID: projects/123456789012/locations/global/workloadIdentityPools/upbound/providers/upbound
        serviceAccount: pools@my-project.iam.gserviceaccount.com
