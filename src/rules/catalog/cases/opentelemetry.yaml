opentelemetry-collector:
  - {is: stable, status: {scale: {replicas: 4, statusReplicas: 4/4}}}
  - {is: progressing, says: not all, status: {scale: {statusReplicas: 3/4}}}
  - {is: stable, status: {conditions: [Ready=True/Reconciled]}}
  - {is: progressing, says: ReconcileError, status: {conditions: [Ready=False/ReconcileError]}}
  - is: progressing
    says: no pods yet
    spec: {mode: deployment, replicas: 1}
    status: {scale: {replicas: null, statusReplicas: 0/0}}
  - {is: stable, spec: {mode: deployment, replicas: 0}, status: {scale: {replicas: null, statusReplicas: 0/0}}}
  - {is: stable, spec: {mode: sidecar}, status: null}
opentelemetry-instrumentation:
  - {is: stable}
