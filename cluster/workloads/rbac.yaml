# Lets the provider check changes against the workloads of one cluster. Apply it
# to that GKE cluster, with your service account's address in the binding.
# See docs/workloads.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: provider-gke-workload-viewer
rules:
- apiGroups: [""]
  resources: [nodes, pods, persistentvolumes, persistentvolumeclaims]
  verbs: [list]
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [list]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
- apiGroups: [cloud.google.com]
  resources: [computeclasses]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: provider-gke-workload-viewer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: provider-gke-workload-viewer
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: provider-gke@my-project.iam.gserviceaccount.com
