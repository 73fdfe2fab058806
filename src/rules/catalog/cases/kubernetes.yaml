kubernetes-horizontal-pod-autoscaler:
  - {is: stable, status: {conditions: [AbleToScale=True, ScalingActive=True/ValidMetricFound]}}
  - {is: stable, status: {conditions: [AbleToScale=True, ScalingActive=False/ScalingDisabled]}}
  - {is: progressing, says: NoMetric, status: {conditions: [AbleToScale=True, ScalingActive=False/NoMetric]}}
  - is: progressing
    says: AbleToScale=False
    metadata: {annotations: {autoscaling.alpha.kubernetes.io/conditions: '[{"type":"AbleToScale","status":"False"}]'}}
kubernetes-pod-disruption-budget:
  - {is: stable, status: {observedGeneration: 1, desiredHealthy: 2, currentHealthy: 2}}
  - {is: progressing, says: 1/2 ready, status: {currentHealthy: 1}}
  - {is: failing, status: {conditions: [DisruptionAllowed=False/SyncFailed]}}
kubernetes-volume-snapshot:
  - {is: stable, status: {readyToUse: true}}
  - {is: progressing, says: no space, status: {readyToUse: false, error: {message: no space}}}
kubernetes-volume-snapshot-class:
  - {is: stable}
