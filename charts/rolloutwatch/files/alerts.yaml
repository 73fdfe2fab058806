# The first group is about the controller itself. The second is about monitored workloads, and needs workloadMetrics.
groups:
  - name: rolloutwatch
    rules:
      - alert: RolloutWatchNoLeader
        expr: max by (namespace, job) (rolloutwatch_leader) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No replica holds the Lease, so no watch advances.
          description: Read the controller's log, and check its rights on the Lease.
      - alert: RolloutWatchAbsent
        expr: absent(rolloutwatch_leader)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No RolloutWatch controller is being scraped.
          description: Check that its pods run and that Prometheus can reach them.
      - alert: RolloutWatchNotReady
        expr: rolloutwatch_ready == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A replica cannot read the watches or the Lease.
          description: Its log gives the apiserver's answer.
      - alert: RolloutWatchWritesFailing
        expr: sum by (namespace, job) (rate(rolloutwatch_write_errors_total{cause!="conflict"}[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Status writes keep failing, so verdicts are late.
          description: The cause label of rolloutwatch_write_errors_total says how they fail.
      - alert: RolloutWatchStreamsFailing
        expr: sum by (namespace, job) (rolloutwatch_streams{state="failing"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Some targets could not be read for ten minutes.
          description: Watches with the reason Disconnected name the kind and the error.
      - alert: RolloutWatchNotificationsAbandoned
        # A new pod may give up before it is first scraped. The second half finds that, since increase() cannot.
        expr: |-
          sum by (namespace, job, sink) (
            increase(rolloutwatch_notifications_total{result="abandoned"}[15m]) > 0
            or (
              rolloutwatch_notifications_total{result="abandoned"} > 0
              unless last_over_time(rolloutwatch_notifications_total{result="abandoned"}[1d] offset 15m)
            )
          )
        labels:
          severity: warning
        annotations:
          summary: The controller gave up on notifications to the sink {{ $labels.sink }}.
          description: Each watch whose notification was lost has an Event that says why.
  - name: rolloutwatch-workloads
    rules:
      - alert: RolloutWatchRolloutFailed
        # Only the leader exports the gauge, so the range keeps the alert firing while another replica takes over.
        expr: |-
          max by (namespace, job, workload_namespace, kind, workload) (
            max_over_time(rolloutwatch_workload_last_rollout_failed[3m])
          ) == 1
        labels:
          severity: warning
        annotations:
          summary: The last rollout of {{ $labels.kind }} {{ $labels.workload_namespace }}/{{ $labels.workload }} failed.
          description: Run `rolloutwatch history -n {{ $labels.workload_namespace }}` for the cause.
