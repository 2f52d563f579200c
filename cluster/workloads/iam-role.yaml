# A custom IAM role that lets the provider, or the plugin, check changes against
# the workloads of every cluster in a project. See docs/workloads.md.
#
#   gcloud iam roles create gkeWorkloadViewer --project my-project --file cluster/workloads/iam-role.yaml
title: GKE workload viewer
description: Lists what decides where pods can run. It reads no Secret or ConfigMap, and changes nothing.
stage: GA
includedPermissions:
- container.clusters.connect
- container.clusters.get
- container.daemonSets.list
- container.nodes.list
- container.operations.list
- container.persistentVolumeClaims.list
- container.persistentVolumes.list
- container.podDisruptionBudgets.list
- container.pods.list
