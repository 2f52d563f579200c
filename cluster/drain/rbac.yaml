# Lets the provider move the pods off a pool of one cluster. Apply it to that GKE
# cluster, along with ../workloads/rbac.yaml, with your service account's address
# in the binding. See docs/drain.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: provider-gke-drainer
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
# These tell a scale-down from a pod that cannot be created again.
- apiGroups: [apps]
  resources: [deployments, statefulsets]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: provider-gke-drainer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: provider-gke-drainer
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: User
  name: provider-gke@my-project.iam.gserviceaccount.com
