# Grafana Operator (grafana/grafana-operator). The rule was not checked against its source.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: grafana-instance}
spec:
  kinds: [Grafana.grafana.integreatly.org]
  message: status.lastMessage
  failing:
    - {field: status.stageStatus, values: [failed]}
  stable:
    - {field: status.stage, values: [complete]}
    - {field: status.stageStatus, values: [success]}
