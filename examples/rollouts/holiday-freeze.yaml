# No disruption of any pool or cluster over the holidays. Each Cluster also needs a maintenance
# exclusion for these dates, or GKE may upgrade it by itself. See docs/rollouts.md.
apiVersion: fleet.provider-gke.dev/v1alpha1
kind: RolloutPolicy
metadata:
  name: holidays
spec:
  # Use {} to freeze the whole fleet.
  selector:
    matchLabels: {example.org/freeze: holidays}
  namespaces: ["*"]
  budgets:
  - {rolls: "0", from: "2027-12-20", until: "2028-01-03", timeZone: Europe/Stockholm}
