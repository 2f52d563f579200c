# Prometheus alerting rules. Load this file with rule_files, or put its groups
# under the spec of a PrometheusRule.
groups:
- name: provider-gke
  rules:
  - alert: GKENodePoolBroken
    expr: provider_gke_node_pool_healthy == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: GKE reports NodePool {{ $labels.object_namespace }}/{{ $labels.object_name }} in an error state.
      description: The Ready condition gives the cause, and what to try.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkenodepoolbroken
  - alert: GKEWorkloadRegression
    expr: provider_gke_workload_regressions > 0
    labels: {severity: critical}
    annotations:
      summary: A change to {{ $labels.kind }} {{ $labels.object_namespace }}/{{ $labels.object_name }} has made workloads worse.
      description: The Stalled condition names the workloads and their nodes, and says whether the change has been undone.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkeworkloadregression
  - alert: GKERollHalted
    expr: provider_gke_roll_halted == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The roll of {{ $labels.kind }} {{ $labels.object_namespace }}/{{ $labels.object_name }} is halted.
      description: Its nodes may be of two kinds. Resume it, or revert the edit.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkerollhalted
  - alert: GKEHeldForWorkloads
    expr: provider_gke_workloads_hold == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A change to {{ $labels.kind }} {{ $labels.object_namespace }}/{{ $labels.object_name }} is held for the sake of its workloads.
      description: It would strand pods, or the cluster cannot be read. The Stalled condition says which.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkeheldforworkloads
  - alert: GKEDrainStalled
    expr: provider_gke_node_pool_drain_stalled == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The drain of NodePool {{ $labels.object_namespace }}/{{ $labels.object_name }} needs a person.
      description: Some of its Nodes take no new pods. The Stalled condition says what the drain waits for.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkedrainstalled
  - alert: GKEOperationTooLong
    expr: time() - provider_gke_operation_start_time_seconds > 6 * 3600
    # A blue-green roll comes out of a long soak with only its last phase to go.
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: An operation on {{ $labels.kind }} {{ $labels.object_namespace }}/{{ $labels.object_name }} has run for over 7 hours.
      description: status.operation shows how far it has got.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkeoperationtoolong
  - alert: GKESupportEndsSoon
    # Only objects in the Extended channel have the first series, and GKE waits for that date there.
    expr: (provider_gke_end_of_extended_support_time_seconds or provider_gke_end_of_standard_support_time_seconds) - time() < 60 * 86400
    labels: {severity: warning}
    annotations:
      summary: Support for the version of {{ $labels.kind }} {{ $labels.object_namespace }}/{{ $labels.object_name }} ends within 60 days.
      description: GKE then upgrades it, even with auto-upgrade off. status.upgrade has the date.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkesupportendssoon
  - alert: GKENodePoolNearLimit
    # A pool whose limits are equal is meant to be at its limit.
    expr: |
      provider_gke_node_pool_nodes / provider_gke_node_pool_max_nodes >= 0.9
      and provider_gke_node_pool_max_nodes > provider_gke_node_pool_min_nodes
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: NodePool {{ $labels.object_namespace }}/{{ $labels.object_name }} is near its autoscaling limit.
      description: It has {{ $value | humanizePercentage }} of the nodes it may have. Raise the limit before pods stay pending.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkenodepoolnearlimit
  - alert: GKEDriftedForLong
    expr: provider_gke_drifted_fields > 0 unless provider_gke_node_pool_held == 1
    for: 6h
    labels: {severity: warning}
    annotations:
      summary: '{{ $labels.kind }} {{ $labels.object_namespace }}/{{ $labels.object_name }} has differed from GKE for 6 hours.'
      description: The Drifted condition says why, and status.drift lists the fields.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkedriftedforlong
  - alert: GKENodePoolHeldForLong
    expr: provider_gke_node_pool_held == 1
    for: 7d
    labels: {severity: info}
    annotations:
      summary: A budget or a RolloutPolicy has held a change to {{ $labels.kind }} {{ $labels.object_namespace }}/{{ $labels.object_name }} for a week.
      description: If the object is Stalled, waiting will not help. The Drifted condition says what holds it.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkenodepoolheldforlong
  - alert: GKENotConverging
    expr: provider_gke_not_converging == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Updates do not bring {{ $labels.kind }} {{ $labels.object_namespace }}/{{ $labels.object_name }} in line with its spec.
      description: The Synced condition names the fields. Editing the spec makes the provider try again.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkenotconverging
  - alert: GKEOrphanedNodePools
    expr: max(provider_gke_orphaned_node_pools) > 0
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: '{{ $value }} node pools have lost their object and still run.'
      description: They are the ConfigMaps labelled provider-gke/orphaned in the provider's namespace. Adopt, delete or dismiss each.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkeorphanednodepools
  - alert: GKESweepsFailing
    expr: sum(increase(provider_gke_failed_sweeps_total[6h])) > 4
    labels: {severity: warning}
    annotations:
      summary: The search for orphaned node pools keeps failing.
      description: The provider's log gives the cause.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkesweepsfailing
  - alert: GKELedgerUnreadable
    expr: max(provider_gke_unreadable_ledger_entries) > 0
    for: 1h
    labels: {severity: info}
    annotations:
      summary: '{{ $value }} ledger entries are damaged or of a newer format.'
      description: Events with reason UnreadableLedgerEntry in the provider's namespace name them.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkeledgerunreadable
  - alert: GKERequestsFailing
    expr: |
      sum(rate(provider_gke_api_errors_total{kind=~"Denied|Unauthenticated|Unavailable|Throttled"}[10m]))
      / sum(rate(provider_gke_api_requests_total[10m])) > 0.1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: '{{ $value | humanizePercentage }} of calls to GKE and Compute fail.'
      description: provider_gke_api_errors_total gives the method and the kind of error.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkerequestsfailing
  - alert: GKERolloutHalted
    expr: provider_gke_rollout_changes{state="Halted"} > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: RolloutPolicy {{ $labels.policy }} has halted a change.
      description: A member failed at it. The policy's status.changes names that member.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkerollouthalted
  - alert: GKERolloutAwaitingApproval
    expr: provider_gke_rollout_changes{state="AwaitingApproval"} > 0
    for: 24h
    labels: {severity: info}
    annotations:
      summary: RolloutPolicy {{ $labels.policy }} has awaited an approval for a day.
      description: The policy's status.changes says why, and gives the command.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkerolloutawaitingapproval
  - alert: GKERolloutPolicyInvalid
    expr: provider_gke_rollout_valid == 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: RolloutPolicy {{ $labels.policy }} cannot be applied, and holds its members.
      description: Its Stalled condition names the field.
      runbook_url: https://github.com/providergke/provider-gke/blob/main/docs/runbook.md#gkerolloutpolicyinvalid
