# An API for application teams: a cluster with autoscaled pools, in one object.
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: teamclusters.platform.example.org
spec:
  group: platform.example.org
  scope: Namespaced
  names:
    kind: TeamCluster
    plural: teamclusters
  versions:
    - name: v1alpha1
      served: true
      referenceable: true
      additionalPrinterColumns:
        - {name: NODES, type: integer, jsonPath: .status.nodes}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [location, pools]
              properties:
                location:
                  description: The cluster's zone or region.
                  type: string
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: GKE cannot move a cluster}
                deletionProtection:
                  description: >-
                    While it is true, deleting the TeamCluster leaves the cluster and its pools running.
                    Set it to false first to delete them, with everything that runs there.
                  type: boolean
                  default: true
                pools:
                  description: Removing a pool from the list deletes it.
                  type: array
                  maxItems: 20
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, maxNodes]
                    x-kubernetes-validations:
                      - {rule: self.minNodes <= self.maxNodes, message: minNodes must not be above maxNodes}
                    properties:
                      name:
                        description: The pool's name in GKE.
                        type: string
                        maxLength: 40
                        pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                      machineType:
                        description: Changing it rolls the pool's nodes.
                        type: string
                        default: e2-standard-2
                      minNodes:
                        description: The least nodes in each zone. A new pool starts with this many.
                        type: integer
                        minimum: 0
                        default: 1
                      maxNodes:
                        description: The most nodes in each zone.
                        type: integer
                        minimum: 1
                      labels:
                        description: Kubernetes labels for the nodes.
                        type: object
                        additionalProperties: {type: string}
            status:
              type: object
              properties:
                nodes:
                  description: The nodes of all pools. It is absent while a pool's size is unknown.
                  type: integer
