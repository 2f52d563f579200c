# For promtool test rules. Each alert is quiet at first, and later fires for the bad series alone.
rule_files: [../../../examples/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
- interval: 1m
  input_series:
  - {series: 'provider_gke_node_pool_healthy{object_name="bad"}', values: '0+0x10'}
  - {series: 'provider_gke_node_pool_healthy{object_name="good"}', values: '1 0 0 1+0x7'}
  promql_expr_test:
  - {eval_time: 4m, exp_samples: [], expr: &GKENodePoolBroken 'count by (object_name) (ALERTS{alertname="GKENodePoolBroken", alertstate="firing"})'}
  - {eval_time: 6m, exp_samples: [{labels: '{object_name="bad"}', value: 1}], expr: *GKENodePoolBroken}
- interval: 1m
  input_series:
  - {series: 'provider_gke_roll_halted{object_name="bad"}', values: '1+0x20'}
  - {series: 'provider_gke_roll_halted{object_name="good"}', values: '0+0x20'}
  promql_expr_test:
  - {eval_time: 14m, exp_samples: [], expr: &GKERollHalted 'count by (object_name) (ALERTS{alertname="GKERollHalted", alertstate="firing"})'}
  - {eval_time: 16m, exp_samples: [{labels: '{object_name="bad"}', value: 1}], expr: *GKERollHalted}
- interval: 1m
  input_series:
  - {series: 'provider_gke_operation_start_time_seconds{object_name="bad"}', values: '0+0x500'}
  - {series: 'provider_gke_operation_start_time_seconds{object_name="good"}', values: '0+60x500'}
  promql_expr_test:
  - {eval_time: 6h59m, exp_samples: [], expr: &GKEOperationTooLong 'count by (object_name) (ALERTS{alertname="GKEOperationTooLong", alertstate="firing"})'}
  - {eval_time: 7h5m, exp_samples: [{labels: '{object_name="bad"}', value: 1}], expr: *GKEOperationTooLong}
- interval: 1m
  input_series:
  - {series: 'provider_gke_end_of_standard_support_time_seconds{object_name="bad"}', values: '5184600+0x20'}
  - {series: 'provider_gke_end_of_standard_support_time_seconds{object_name="good"}', values: '9000000+0x20'}
  promql_expr_test:
  - {eval_time: 9m, exp_samples: [], expr: &GKESupportEndsSoon 'count by (object_name) (ALERTS{alertname="GKESupportEndsSoon", alertstate="firing"})'}
  - {eval_time: 11m, exp_samples: [{labels: '{object_name="bad"}', value: 1}], expr: *GKESupportEndsSoon}
- name: In the Extended channel only the end of extended support counts.
  interval: 1m
  input_series:
  - {series: 'provider_gke_end_of_standard_support_time_seconds{object_name="bad"}', values: '0+0x20'}
  - {series: 'provider_gke_end_of_extended_support_time_seconds{object_name="bad"}', values: '5184600+0x20'}
  - {series: 'provider_gke_end_of_standard_support_time_seconds{object_name="good"}', values: '0+0x20'}
  - {series: 'provider_gke_end_of_extended_support_time_seconds{object_name="good"}', values: '9000000+0x20'}
  promql_expr_test:
  - {eval_time: 9m, exp_samples: [], expr: *GKESupportEndsSoon}
  - {eval_time: 11m, exp_samples: [{labels: '{object_name="bad"}', value: 1}], expr: *GKESupportEndsSoon}
- interval: 1m
  input_series:
  - {series: 'provider_gke_node_pool_nodes{object_name="bad"}', values: '9+0x20'}
  - {series: 'provider_gke_node_pool_nodes{object_name="good"}', values: '3+0x20'}
  - {series: 'provider_gke_node_pool_max_nodes{object_name="bad"}', values: '10+0x20'}
  - {series: 'provider_gke_node_pool_max_nodes{object_name="good"}', values: '3+0x20'}
  - {series: 'provider_gke_node_pool_min_nodes{object_name="bad"}', values: '1+0x20'}
  - {series: 'provider_gke_node_pool_min_nodes{object_name="good"}', values: '3+0x20'}
  promql_expr_test:
  - {eval_time: 14m, exp_samples: [], expr: &GKENodePoolNearLimit 'count by (object_name) (ALERTS{alertname="GKENodePoolNearLimit", alertstate="firing"})'}
  - {eval_time: 16m, exp_samples: [{labels: '{object_name="bad"}', value: 1}], expr: *GKENodePoolNearLimit}
- interval: 1m
  input_series:
  - {series: 'provider_gke_drifted_fields{object_name="bad"}', values: '1+0x400'}
  - {series: 'provider_gke_drifted_fields{object_name="good"}', values: '1+0x400'}
  - {series: 'provider_gke_node_pool_held{object_name="bad"}', values: '0+0x400'}
  - {series: 'provider_gke_node_pool_held{object_name="good"}', values: '1+0x400'}
  promql_expr_test:
  - {eval_time: 5h59m, exp_samples: [], expr: &GKEDriftedForLong 'count by (object_name) (ALERTS{alertname="GKEDriftedForLong", alertstate="firing"})'}
  - {eval_time: 6h1m, exp_samples: [{labels: '{object_name="bad"}', value: 1}], expr: *GKEDriftedForLong}
- interval: 1m
  input_series:
  - {series: 'provider_gke_not_converging{object_name="bad"}', values: '1+0x20'}
  - {series: 'provider_gke_not_converging{object_name="good"}', values: '0+0x20'}
  promql_expr_test:
  - {eval_time: 14m, exp_samples: [], expr: &GKENotConverging 'count by (object_name) (ALERTS{alertname="GKENotConverging", alertstate="firing"})'}
  - {eval_time: 16m, exp_samples: [{labels: '{object_name="bad"}', value: 1}], expr: *GKENotConverging}
- interval: 1m
  input_series:
  - {series: 'provider_gke_orphaned_node_pools', values: '2+0x70'}
  promql_expr_test:
  - {eval_time: 59m, exp_samples: [], expr: &GKEOrphanedNodePools 'count by (object_name) (ALERTS{alertname="GKEOrphanedNodePools", alertstate="firing"})'}
  - {eval_time: 61m, exp_samples: [{labels: '{}', value: 1}], expr: *GKEOrphanedNodePools}
- interval: 1m
  input_series:
  - {series: 'provider_gke_failed_sweeps_total', values: '0+0x10 1+1x10'}
  promql_expr_test:
  - {eval_time: 12m, exp_samples: [], expr: &GKESweepsFailing 'count by (object_name) (ALERTS{alertname="GKESweepsFailing", alertstate="firing"})'}
  - {eval_time: 20m, exp_samples: [{labels: '{}', value: 1}], expr: *GKESweepsFailing}
- interval: 1m
  input_series:
  - {series: 'provider_gke_unreadable_ledger_entries', values: '1+0x70'}
  promql_expr_test:
  - {eval_time: 59m, exp_samples: [], expr: &GKELedgerUnreadable 'count by (object_name) (ALERTS{alertname="GKELedgerUnreadable", alertstate="firing"})'}
  - {eval_time: 61m, exp_samples: [{labels: '{}', value: 1}], expr: *GKELedgerUnreadable}
- interval: 1m
  input_series:
  - {series: 'provider_gke_api_requests_total', values: '0+10x60'}
  - {series: 'provider_gke_api_errors_total{kind="Busy"}', values: '0+5x60'}
  - {series: 'provider_gke_api_errors_total{kind="Denied"}', values: '0+0x29 5+5x30'}
  promql_expr_test:
  - {eval_time: 30m, exp_samples: [], expr: &GKERequestsFailing 'count by (object_name) (ALERTS{alertname="GKERequestsFailing", alertstate="firing"})'}
  - {eval_time: 55m, exp_samples: [{labels: '{}', value: 1}], expr: *GKERequestsFailing}
- interval: 1m
  input_series:
  - {series: 'provider_gke_rollout_changes{policy="bad", state="Halted"}', values: '1+0x20'}
  - {series: 'provider_gke_rollout_changes{policy="good", state="Halted"}', values: '0+0x20'}
  - {series: 'provider_gke_rollout_changes{policy="good", state="Rolling"}', values: '1+0x20'}
  promql_expr_test:
  - {eval_time: 14m, exp_samples: [], expr: &GKERolloutHalted 'count by (policy) (ALERTS{alertname="GKERolloutHalted", alertstate="firing"})'}
  - {eval_time: 16m, exp_samples: [{labels: '{policy="bad"}', value: 1}], expr: *GKERolloutHalted}
- interval: 4m
  input_series:
  - {series: 'provider_gke_rollout_changes{policy="bad", state="AwaitingApproval"}', values: '1+0x400'}
  - {series: 'provider_gke_rollout_changes{policy="good", state="AwaitingApproval"}', values: '1+0x100 0+0x300'}
  - {series: 'provider_gke_rollout_changes{policy="good", state="Soaking"}', values: '1+0x400'}
  promql_expr_test:
  - {eval_time: 23h59m, exp_samples: [], expr: &GKERolloutAwaitingApproval 'count by (policy) (ALERTS{alertname="GKERolloutAwaitingApproval", alertstate="firing"})'}
  - {eval_time: 24h5m, exp_samples: [{labels: '{policy="bad"}', value: 1}], expr: *GKERolloutAwaitingApproval}
- interval: 1m
  input_series:
  - {series: 'provider_gke_rollout_valid{policy="bad"}', values: '0+0x20'}
  - {series: 'provider_gke_rollout_valid{policy="good"}', values: '1+0x20'}
  promql_expr_test:
  - {eval_time: 14m, exp_samples: [], expr: &GKERolloutPolicyInvalid 'count by (policy) (ALERTS{alertname="GKERolloutPolicyInvalid", alertstate="firing"})'}
  - {eval_time: 16m, exp_samples: [{labels: '{policy="bad"}', value: 1}], expr: *GKERolloutPolicyInvalid}
- interval: 1m
  input_series:
  - {series: 'provider_gke_workloads_hold{object_name="bad"}', values: '1+0x20'}
  - {series: 'provider_gke_workloads_hold{object_name="good"}', values: '1+0x5 stale'}
  promql_expr_test:
  - {eval_time: 14m, exp_samples: [], expr: &GKEHeldForWorkloads 'count by (object_name) (ALERTS{alertname="GKEHeldForWorkloads", alertstate="firing"})'}
  - {eval_time: 16m, exp_samples: [{labels: '{object_name="bad"}', value: 1}], expr: *GKEHeldForWorkloads}
- interval: 1m
  input_series:
  - {series: 'provider_gke_workload_regressions{object_name="bad"}', values: '_x5 1+0x5'}
  promql_expr_test:
  - {eval_time: 4m, exp_samples: [], expr: &GKEWorkloadRegression 'count by (object_name) (ALERTS{alertname="GKEWorkloadRegression", alertstate="firing"})'}
  - {eval_time: 6m, exp_samples: [{labels: '{object_name="bad"}', value: 1}], expr: *GKEWorkloadRegression}
- interval: 1m
  input_series:
  - {series: 'provider_gke_node_pool_drain_stalled{object_name="bad"}', values: '1+0x10'}
  - {series: 'provider_gke_node_pool_drain_stalled{object_name="good"}', values: '1+0x2 stale'}
  promql_expr_test:
  - {eval_time: 4m, exp_samples: [], expr: &GKEDrainStalled 'count by (object_name) (ALERTS{alertname="GKEDrainStalled", alertstate="firing"})'}
  - {eval_time: 6m, exp_samples: [{labels: '{object_name="bad"}', value: 1}], expr: *GKEDrainStalled}
