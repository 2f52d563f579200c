# Nodes must use secure boot. Autopilot nodes always do.
# docs/standards.md says how to try it first.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gke-secure-boot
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
  # The rest say of each spec whether it meets the standard. initProvider counts where forProvider is silent.
  # A NodePool, or a Cluster's default pool.
  - name: pool
    expression: >-
      variables.specs.map(s,
        s.?forProvider.enableAutopilot.or(s.?initProvider.enableAutopilot).orValue(false) ||
        (s.?forProvider.removeDefaultNodePool.or(s.?initProvider.removeDefaultNodePool).orValue(false) && !has(s.forProvider.nodeConfig)) ||
        s.?forProvider.nodeConfig.shieldedInstanceConfig.enableSecureBoot
          .or(s.?initProvider.nodeConfig.shieldedInstanceConfig.enableSecureBoot).orValue(false))
  - name: autoProvisioned
    expression: >-
      variables.specs.map(s,
        s.?forProvider.enableAutopilot.or(s.?initProvider.enableAutopilot).orValue(false) ||
        !s.?forProvider.clusterAutoscaling.enabled.or(s.?initProvider.clusterAutoscaling.enabled).orValue(false) ||
        s.?forProvider.clusterAutoscaling.autoProvisioningDefaults.shieldedInstanceConfig.enableSecureBoot
          .or(s.?initProvider.clusterAutoscaling.autoProvisioningDefaults.shieldedInstanceConfig.enableSecureBoot).orValue(false))
  # What an object broke already it may go on breaking. Otherwise the provider could not even remove its finalizer.
  validations:
  - expression: variables.pool[0] || variables.pool == [false, false]
    message: >-
      set nodeConfig.shieldedInstanceConfig.enableSecureBoot to true
  - expression: variables.autoProvisioned[0] || variables.autoProvisioned == [false, false]
    message: >-
      set clusterAutoscaling.autoProvisioningDefaults.shieldedInstanceConfig.enableSecureBoot to true
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gke-secure-boot
spec:
  policyName: gke-secure-boot
  validationActions: [Deny]
