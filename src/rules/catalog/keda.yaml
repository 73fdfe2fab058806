# KEDA (kedacore/keda). The rule was not checked against its source.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: keda-scaled-object}
spec:
  kinds: [ScaledObject.keda.sh, ScaledJob.keda.sh]
  waiting:
    - {condition: Paused}
    - {condition: Fallback}
  stable:
    - {condition: Ready}
