# Pods must get GKE's metadata server, which hides the node's credentials. On Autopilot they always do.
# docs/standards.md says how to try it first.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gke-metadata-server
spec:
  failurePolicy: Fail
  matchConstraints:
    # The API server converts other versions to these, so blocks are never one-item lists here.
    matchPolicy: Equivalent
    resourceRules:
    - apiGroups: [container.gcp.upbound.io]
      apiVersions: [v1beta2]
      resources: [nodepools, clusters]
      operations: [CREATE, UPDATE]
    - apiGroups: [container.gcp.m.upbound.io]
      apiVersions: [v1beta1]
      resources: [nodepools, clusters]
      operations: [CREATE, UPDATE]
  matchConditions:
  - name: may-build-nodes
    expression: >-
      object.spec.?managementPolicies.orValue([]) == [] ||
      object.spec.managementPolicies.exists(p, p in ['*', 'Create', 'Update'])
  variables:
  # The new spec, then the old one if there is one. An old spec that could only observe has never been checked.
  - name: specs
    expression: >-
      (oldObject == null ? [object.spec] : [object.spec, oldObject.spec]).filter(s,
        s.?managementPolicies.orValue([]) == [] || s.managementPolicies.exists(p, p in ['*', 'Create', 'Update']))
  - name: isPool
    expression: object.kind == 'NodePool'
  # The rest say of each spec whether it meets the standard. initProvider counts where forProvider is silent.
  # A NodePool cannot see its cluster, so it must name the mode. A default pool gets it from Workload Identity.
  - name: pool
    expression: >-
      variables.specs.map(s,
        s.?forProvider.enableAutopilot.or(s.?initProvider.enableAutopilot).orValue(false) ||
        (s.?forProvider.removeDefaultNodePool.or(s.?initProvider.removeDefaultNodePool).orValue(false) && !has(s.forProvider.nodeConfig)) ||
        s.?forProvider.nodeConfig.workloadMetadataConfig.mode
          .or(s.?initProvider.nodeConfig.workloadMetadataConfig.mode).orValue(variables.isPool ? '' : 'GKE_METADATA')
          .upperAscii() == 'GKE_METADATA')
  - name: cluster
    expression: >-
      variables.specs.map(s,
        variables.isPool ||
        s.?forProvider.enableAutopilot.or(s.?initProvider.enableAutopilot).orValue(false) ||
        (s.?forProvider.workloadIdentityConfig.enabled.or(s.?initProvider.workloadIdentityConfig.enabled).orValue(true) &&
        s.?forProvider.workloadIdentityConfig.workloadPool
          .or(s.?initProvider.workloadIdentityConfig.workloadPool).orValue('') != ''))
  # What an object broke already it may go on breaking. Otherwise the provider could not even remove its finalizer.
  validations:
  - expression: variables.pool[0] || variables.pool == [false, false]
    message: >-
      set nodeConfig.workloadMetadataConfig.mode to GKE_METADATA
  - expression: variables.cluster[0] || variables.cluster == [false, false]
    message: >-
      turn Workload Identity on, with workloadIdentityConfig.workloadPool
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gke-metadata-server
spec:
  policyName: gke-metadata-server
  validationActions: [Deny]
