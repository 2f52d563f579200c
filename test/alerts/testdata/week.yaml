# Like tests.yaml, for alerts that take a week. Evaluating every rule each minute for that long takes seconds.
rule_files: [../../../examples/monitoring/alerts.yaml]
evaluation_interval: 1h
tests:
- interval: 4m
  input_series:
  - {series: 'provider_gke_node_pool_held{object_name="bad"}', values: '1+0x2600'}
  - {series: 'provider_gke_node_pool_held{object_name="good"}', values: '0+0x2600'}
  promql_expr_test:
  - {eval_time: 6d23h, exp_samples: [], expr: &GKENodePoolHeldForLong 'count by (object_name) (ALERTS{alertname="GKENodePoolHeldForLong", alertstate="firing"})'}
  - {eval_time: 7d1h, exp_samples: [{labels: '{object_name="bad"}', value: 1}], expr: *GKENodePoolHeldForLong}
