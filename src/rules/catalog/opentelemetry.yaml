# OpenTelemetry Operator (open-telemetry/opentelemetry-operator). The rules were checked against
# internal/status/collector/handle.go and collector.go, and the type InstrumentationStatus.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: opentelemetry-collector}
spec:
  kinds: [OpenTelemetryCollector.opentelemetry.io]
  statusless:
    when: {field: spec.mode, values: [sidecar]}
  waiting:
    # The counts are copied from the workload, which has none when it is new.
    - cel: status.scale.statusReplicas == '0/0' && spec.mode != 'daemonset' && spec.replicas > 0
      message: it has no pods yet
  stable:
    # A failed reconcile puts the new generation on the old counts, and is retried. Older operators lack Ready.
    - {condition: Ready, optional: true}
    - {field: status.scale.statusReplicas}
    - cel: >-
        status.scale.statusReplicas ==
        string(has(status.scale.replicas) ? status.scale.replicas : 0) + '/' +
        string(has(status.scale.replicas) ? status.scale.replicas : 0)
      message: not all of its pods are ready
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: opentelemetry-instrumentation}
spec:
  kinds: [Instrumentation.opentelemetry.io]
  statusless: {}
