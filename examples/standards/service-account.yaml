# Nodes must not run as Compute Engine's default service account, which may edit the whole project.
# docs/standards.md says how to try it first.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gke-service-account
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
  # It matches no account at all too.
  - name: defaultAccount
    expression: >-
      r'(?i)^\s*(default|[0-9]+-compute@developer\.gserviceaccount\.com)?\s*$'
  # The specs whose nodeConfig has another account. initProvider counts where forProvider is silent.
  # A reference counts until the provider has filled the account in, unless it may resolve to nothing.
  - name: withOwnAccount
    expression: >-
      variables.specs.filter(s,
        s.?forProvider.nodeConfig.serviceAccount.or(s.?initProvider.nodeConfig.serviceAccount).orValue('') != ''
        ? !s.?forProvider.nodeConfig.serviceAccount.or(s.?initProvider.nodeConfig.serviceAccount).value().matches(variables.defaultAccount)
        : [s.?forProvider.nodeConfig, s.?initProvider.nodeConfig].exists(config,
            (config.serviceAccountRef.hasValue() || config.serviceAccountSelector.hasValue()) &&
            config.serviceAccountRef.policy.resolution.orValue('') != 'Optional' &&
            config.serviceAccountSelector.policy.resolution.orValue('') != 'Optional'))
  # The rest say of each spec whether it meets the standard.
  # A NodePool, or a Cluster's default pool.
  - name: pool
    expression: >-
      variables.specs.map(s,
        s.?forProvider.enableAutopilot.or(s.?initProvider.enableAutopilot).orValue(false) ||
        (s.?forProvider.removeDefaultNodePool.or(s.?initProvider.removeDefaultNodePool).orValue(false) && !has(s.forProvider.nodeConfig)) ||
        s in variables.withOwnAccount)
  # An Autopilot cluster that names no account here is created with that of nodeConfig.
  - name: autoProvisioned
    expression: >-
      variables.specs.map(s,
        s.?forProvider.clusterAutoscaling.autoProvisioningDefaults.serviceAccount
          .or(s.?initProvider.clusterAutoscaling.autoProvisioningDefaults.serviceAccount)
          .optMap(account, !account.matches(variables.defaultAccount))
          .orValue(s.?forProvider.enableAutopilot.or(s.?initProvider.enableAutopilot).orValue(false)
            ? s in variables.withOwnAccount
            : !s.?forProvider.clusterAutoscaling.enabled.or(s.?initProvider.clusterAutoscaling.enabled).orValue(false)))
  # What an object broke already it may go on breaking. Otherwise the provider could not even remove its finalizer.
  validations:
  - expression: variables.pool[0] || variables.pool == [false, false]
    message: >-
      set nodeConfig.serviceAccount, or a reference to one, to an account other than the default
  - expression: variables.autoProvisioned[0] || variables.autoProvisioned == [false, false]
    message: >-
      set clusterAutoscaling.autoProvisioningDefaults.serviceAccount to an account other than the default
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gke-service-account
spec:
  policyName: gke-service-account
  validationActions: [Deny]
