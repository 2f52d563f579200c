# What every lab starts with.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "lab:unrestricted"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "lab:unrestricted"}]
---
# All that the scheduler and the controllers do, but for recording events.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "lab:without-events"}
rules:
- {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch, delete, deletecollection]}
- {apiGroups: [apps, batch, policy], resources: ["*"], verbs: ["*"]}
- {apiGroups: [""], resources: [pods, pods/binding, nodes, persistentvolumes, persistentvolumeclaims, namespaces/finalize, "*/status"], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "lab:without-events"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "lab:without-events"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "lab:without-events"}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: standard-rwo
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: pd.csi.storage.gke.io
parameters: {type: pd-balanced}
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: hyperdisk-balanced}
provisioner: pd.csi.storage.gke.io
parameters: {type: hyperdisk-balanced}
volumeBindingMode: WaitForFirstConsumer
