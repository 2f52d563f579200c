# What provider-gke-family needs of other packages' kinds. Crossplane shares those only within
# one publisher's family, and a package cannot carry RBAC of its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: provider-gke-family
rules:
- apiGroups: [gcp.upbound.io, gcp.m.upbound.io]
  resources: [providerconfigs, clusterproviderconfigs]
  verbs: [get, list, watch]
- apiGroups: [gcp.upbound.io, gcp.m.upbound.io]
  resources: [providerconfigusages]
  verbs: [get, list, watch, create, update, patch]
# The targets of references and selectors.
- apiGroups: [cloudplatform.gcp.upbound.io, cloudplatform.gcp.m.upbound.io]
  resources: [serviceaccounts]
  verbs: [get, list]
- apiGroups: [compute.gcp.upbound.io, compute.gcp.m.upbound.io]
  resources: [networks, subnetworks]
  verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: provider-gke-family
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: provider-gke-family
subjects:
- kind: ServiceAccount
  name: provider-gke-family
  namespace: crossplane-system
