# Alerts about the controller itself. A failed rollout is its own pipeline's news, so none fires for that.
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
