# For `promtool test rules`: each alert fires on its fault, and none on a healthy pair of replicas.
rule_files: [../charts/rolloutwatch/files/alerts.yaml]
tests:
  - name: healthy
    interval: 1m
    input_series:
      - {series: 'rolloutwatch_leader{pod="a"}', values: 1x20}
      - {series: 'rolloutwatch_leader{pod="b"}', values: 0x20}
      - {series: rolloutwatch_ready, values: 1x20}
      - {series: 'rolloutwatch_write_errors_total{cause="conflict"}', values: 0+5x20}
      - {series: 'rolloutwatch_streams{state="refused"}', values: 2x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}
  - name: broken
    interval: 1m
    input_series:
      - {series: rolloutwatch_leader, values: 0x20}
      - {series: rolloutwatch_ready, values: 0x20}
      - {series: 'rolloutwatch_write_errors_total{cause="server"}', values: 0+5x20}
      - {series: 'rolloutwatch_streams{state="failing"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="RolloutWatchNoLeader"}', value: 1}
          - {labels: '{alertname="RolloutWatchNotReady"}', value: 1}
          - {labels: '{alertname="RolloutWatchWritesFailing"}', value: 1}
          - {labels: '{alertname="RolloutWatchStreamsFailing"}', value: 1}
  - name: gone
    interval: 1m
    input_series:
      - {series: up, values: 0x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="RolloutWatchAbsent"}', value: 1}
