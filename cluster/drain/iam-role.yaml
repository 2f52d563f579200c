# A custom IAM role that lets the provider move the pods off a pool, in every
# cluster of a project. It goes with the role in ../workloads. See docs/drain.md.
#
#   gcloud iam roles create gkePoolDrainer --project my-project --file cluster/drain/iam-role.yaml
title: GKE pool drainer
description: Cordons Nodes and evicts pods. It reads no Secret or ConfigMap.
stage: GA
includedPermissions:
- container.deployments.list
- container.nodes.update
- container.pods.evict
- container.statefulSets.list
