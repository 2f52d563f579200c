# Makes a Cluster, and a NodePool for each of a TeamCluster's pools. It needs function-go-templating.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: teamcluster-gke
spec:
  compositeTypeRef:
    apiVersion: platform.example.org/v1alpha1
    kind: TeamCluster
  mode: Pipeline
  pipeline:
    - step: render
      functionRef:
        name: function-go-templating
      input:
        apiVersion: gotemplating.fn.crossplane.io/v1beta1
        kind: GoTemplate
        source: Inline
        inline:
          template: |
            {{- $team := getCompositeResource . }}
            {{- $cluster := getComposedResource . "cluster" }}
            ---
            apiVersion: container.gcp.m.upbound.io/v1beta1
            kind: Cluster
            metadata:
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: cluster
                gotemplating.fn.crossplane.io/ready: {{ (getResourceCondition "Ready" $cluster).Status | quote }}
                # The name in GKE, which must be unique in the project and location.
                crossplane.io/external-name: {{ $team.metadata.name | quote }}
            spec:
              forProvider:
                location: {{ $team.spec.location | quote }}
                removeDefaultNodePool: true
                deletionProtection: {{ dig "spec" "deletionProtection" true $team }}

            {{- $nodes := 0 }}
            {{- $known := true }}
            {{- range $team.spec.pools }}
            {{- $pool := getComposedResource $ (print "pool-" .name) }}
            {{- $size := dig "status" "capacity" "nodes" -1 $pool | int }}
            {{- $nodes = add $nodes $size }}
            {{- $known = and $known (ge $size 0) }}
            ---
            apiVersion: container.gcp.m.upbound.io/v1beta1
            kind: NodePool
            metadata:
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: pool-{{ .name }}
                gotemplating.fn.crossplane.io/ready: {{ (getResourceCondition "Ready" $pool).Status | quote }}
                crossplane.io/external-name: {{ .name | quote }}
            spec:
              forProvider:
                # The Cluster of the same TeamCluster.
                clusterSelector:
                  matchControllerRef: true
                # There is no nodeCount: the size is the autoscaler's.
                autoscaling:
                  minNodeCount: {{ int .minNodes }}
                  maxNodeCount: {{ int .maxNodes }}
                nodeConfig:
                  machineType: {{ .machineType | quote }}
                  {{- with .labels }}
                  labels: {{ toJson . }}
                  {{- end }}
            {{- end }}

            {{- if $known }}
            ---
            apiVersion: platform.example.org/v1alpha1
            kind: TeamCluster
            status:
              nodes: {{ $nodes }}
            {{- end }}
