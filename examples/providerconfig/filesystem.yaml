# A key mounted in the provider's pod.
apiVersion: gcp.m.upbound.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: filesystem
spec:
  projectID: my-project
  credentials:
    source: Filesystem
    fs: {path: /etc/gcp/key.json}
