# Prometheus Operator (prometheus-operator/prometheus-operator). Only ServiceMonitor was checked, against
# pkg/apis/monitoring/v1/servicemonitor_types.go.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: prometheus-operator-workload}
spec:
  kinds:
    - Prometheus.monitoring.coreos.com
    - PrometheusAgent.monitoring.coreos.com
    - Alertmanager.monitoring.coreos.com
    - ThanosRuler.monitoring.coreos.com
  failing:
    - {condition: Reconciled, status: "False"}
  waiting:
    - {field: spec.paused, values: ["true"]}
  stable:
    - {condition: Available}
    - {condition: Reconciled}
  # spec.replicas is for each shard.
  replicas: {desired: status.replicas, updated: status.updatedReplicas, ready: status.availableReplicas}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: prometheus-operator-configuration}
spec:
  kinds:
    - AlertmanagerConfig.monitoring.coreos.com
    - PodMonitor.monitoring.coreos.com
    - Probe.monitoring.coreos.com
    - PrometheusRule.monitoring.coreos.com
    - ScrapeConfig.monitoring.coreos.com
    - ServiceMonitor.monitoring.coreos.com
  # The operator writes a status to these only behind a feature gate.
  statusless: {}
