# Refuses to delete a protected NodePool, so that it never becomes Terminating.
#   kubectl apply -f cluster/policies/
#
# It leaves Clusters to the provider. A prune deletes a Cluster and its NodePools one by one, and
# the provider spares the pools only if it sees that their protected Cluster was deleted too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: provider-gke-deletion-protection
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [container.gcp.upbound.io, container.gcp.m.upbound.io]
      apiVersions: ["*"]
      operations: [DELETE]
      resources: [nodepools]
  variables:
  # Make this "true" if the provider runs with --protect-node-pools.
  - name: protectNodePools
    expression: "false"
  - name: protected
    expression: oldObject.spec.?disruption.?deletionProtection.orValue(variables.protectNodePools)
  - name: policies
    expression: oldObject.spec.?managementPolicies.orValue(['*'])
  # No policies at all are a pause, under which the object would stay Terminating.
  - name: deletesResource
    expression: >-
      size(variables.policies) == 0 || 'Delete' in variables.policies ||
      ('*' in variables.policies && oldObject.spec.?deletionPolicy.orValue('Delete') != 'Orphan')
  # An object that has nothing in GKE, that another came before, or that has found a namesake, takes nothing with it.
  - name: hasResource
    expression: >-
      (oldObject.?status.?atProvider.?id.hasValue() ||
      (oldObject.metadata.?finalizers.orValue([]).exists(f, f == 'finalizer.managedresource.crossplane.io') &&
      !oldObject.?status.?findings.orValue([]).exists(f, f.reason == 'WriteRefused'))) &&
      !oldObject.?status.?findings.orValue([]).exists(f, f.reason in ['AlreadyManaged', 'AdoptionDiffers'])
  validations:
  - expression: has(oldObject.metadata.deletionTimestamp) || !(variables.protected && variables.deletesResource && variables.hasResource)
    reason: Forbidden
    messageExpression: >-
      'deletionProtection is on. To keep the resource in GKE and remove only this object, set spec.managementPolicies to [Observe] first. ' +
      (oldObject.?status.?roll.hasValue() ? 'Finish or revert its roll before that, as only this object remembers it. ' : '') +
      'To destroy it, set spec.disruption.deletionProtection to false first'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: provider-gke-deletion-protection
spec:
  policyName: provider-gke-deletion-protection
  validationActions: [Deny]
