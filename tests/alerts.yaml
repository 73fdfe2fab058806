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
      - {series: 'rolloutwatch_notifications_total{sink="chat",result="delivered"}', values: 0+1x20}
      - {series: 'rolloutwatch_notifications_total{sink="chat",result="retried"}', values: 0+1x20}
      - {series: 'rolloutwatch_notifications_total{sink="chat",result="abandoned"}', values: 0x20}
      - {series: 'rolloutwatch_workload_last_rollout_failed{workload="web"}', values: 0x20}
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
  - name: a failed rollout is one alert across two monitors and a change of leader, until the next success
    interval: 1m
    input_series:
      - series: 'rolloutwatch_workload_last_rollout_failed{pod="a",monitor="all",workload_namespace="shop",kind="Deployment",workload="web"}'
        values: 0x4 1x4 stale
      - series: 'rolloutwatch_workload_last_rollout_failed{pod="a",monitor="team",workload_namespace="shop",kind="Deployment",workload="web"}'
        values: 0x4 1x4 stale
      - series: 'rolloutwatch_workload_last_rollout_failed{pod="b",monitor="all",workload_namespace="shop",kind="Deployment",workload="web"}'
        values: _x12 1x7 0x10
      - series: 'rolloutwatch_workload_last_rollout_failed{pod="b",monitor="all",workload_namespace="shop",kind="Deployment",workload="api"}'
        values: _x12 0x18
    alert_rule_test:
      - {alertname: RolloutWatchRolloutFailed, eval_time: 4m, exp_alerts: []}
      - alertname: RolloutWatchRolloutFailed
        eval_time: 5m
        exp_alerts: &web
          - exp_labels: {severity: warning, workload_namespace: shop, kind: Deployment, workload: web}
            exp_annotations:
              summary: The last rollout of Deployment shop/web failed.
              description: Run `rolloutwatch history -n shop` for the cause.
      - {alertname: RolloutWatchRolloutFailed, eval_time: 11m, exp_alerts: *web}
      - {alertname: RolloutWatchRolloutFailed, eval_time: 19m, exp_alerts: *web}
      - {alertname: RolloutWatchRolloutFailed, eval_time: 24m, exp_alerts: []}
  - name: an abandoned notification fires for a while, even if the first scrape of its pod already counts it
    interval: 1m
    input_series:
      - {series: 'rolloutwatch_notifications_total{pod="a",sink="chat",result="abandoned"}', values: 0x19 1x70}
      - {series: 'rolloutwatch_notifications_total{pod="b",sink="audit",result="abandoned"}', values: _x40 1x50}
      # A gap in the scrapes is not a new pod.
      - {series: 'rolloutwatch_notifications_total{pod="a",sink="old",result="abandoned"}', values: 3x44 _x20 3x25}
    promql_expr_test:
      - expr: &abandoned count by (sink) (ALERTS{alertname="RolloutWatchNotificationsAbandoned",alertstate="firing"})
        eval_time: 19m
        exp_samples: []
      - {expr: *abandoned, eval_time: 21m, exp_samples: [{labels: '{sink="chat"}', value: 1}]}
      - {expr: *abandoned, eval_time: 41m, exp_samples: [{labels: '{sink="audit"}', value: 1}]}
      - {expr: *abandoned, eval_time: 70m, exp_samples: []}
