# Keeps a namespace from using a ClusterProviderConfig that its annotation does not name.
# See "Tenants" in docs/credentials.md.
#   kubectl annotate namespace platform provider-gke/cluster-provider-configs=default
#   kubectl apply -f cluster/tenants/
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: provider-gke-cluster-provider-configs
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [container.gcp.m.upbound.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [nodepools, clusters]
  variables:
  # The API server has filled in the default by now, so an object that names no configuration has one too.
  - name: config
    expression: object.spec.providerConfigRef
  - name: allowedNames
    expression: >-
      namespaceObject.metadata.?annotations[?'provider-gke/cluster-provider-configs'].orValue('').split(',').map(name, name.trim())
  - name: allowed
    expression: >-
      variables.config.kind == 'ProviderConfig' || '*' in variables.allowedNames || variables.config.name in variables.allowedNames

  # The rest is for an object that is older than this policy, or whose namespace has lost its annotation.
  # It keeps its resource, and can always be removed. Nobody may ask for anything new with it.
  - name: spec
    expression: dyn(object.spec)
  - name: oldSpec
    expression: dyn(oldObject.spec)
  # [Observe] is the way to remove a protected object and keep its resource.
  - name: sameSpec
    expression: >-
      size(variables.spec) == size(variables.oldSpec) && variables.spec.all(field, field in variables.oldSpec &&
      (variables.spec[field] == variables.oldSpec[field] || (field == 'managementPolicies' && variables.spec[field] == ['Observe'])))
  - name: sameResource
    expression: >-
      ['crossplane.io/external-name', 'provider-gke/pool', 'provider-gke/cluster'].all(key,
      object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key])
  # The provider fills in the project, references and the external name. Its account has no fixed name, so it
  # is known by the role that Crossplane gives it: to update these objects in every namespace, and to delete none.
  # A GitOps tool and Crossplane itself act for tenants, and may delete.
  - name: everywhere
    expression: authorizer.group(request.resource.group).resource(request.resource.resource)
  - name: byProvider
    expression: >-
      variables.everywhere.subresource('status').check('update').allowed() && !variables.everywhere.check('delete').allowed()
  validations:
  - expression: >-
      variables.allowed ||
      (request.operation == 'UPDATE' && ((variables.sameSpec && variables.sameResource) || variables.byProvider))
    reason: Forbidden
    messageExpression: >-
      'namespace ' + request.namespace + ' may not use the ClusterProviderConfig ' + variables.config.name +
      '. Set spec.providerConfigRef to a ProviderConfig of this namespace, or have an administrator add that name to ' +
      'the annotation provider-gke/cluster-provider-configs of the namespace'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: provider-gke-cluster-provider-configs
spec:
  policyName: provider-gke-cluster-provider-configs
  validationActions: [Deny]
