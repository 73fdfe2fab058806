# Kubernetes' own kinds that have no built-in code (kubernetes/kubernetes), and volume snapshots
# (kubernetes-csi/external-snapshotter). Of their source, only the type VolumeGroupSnapshotClass was checked.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: kubernetes-horizontal-pod-autoscaler}
spec:
  kinds: [HorizontalPodAutoscaler.autoscaling]
  encodedConditions: metadata.annotations.autoscaling.alpha.kubernetes.io/conditions
  # Metrics are missing for a while after any rollout, so that is no failure.
  stable:
    - {condition: AbleToScale}
    - {condition: ScalingActive, status: "*", reasons: [ValidMetricFound, ScalingDisabled]}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: kubernetes-pod-disruption-budget}
spec:
  kinds: [PodDisruptionBudget.policy]
  failing:
    - {condition: DisruptionAllowed, status: "False", reasons: [SyncFailed]}
  stable:
    - {field: status.observedGeneration}
  # A budget that allows no disruption may be just what was asked for.
  replicas: {desired: status.desiredHealthy, ready: status.currentHealthy}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: kubernetes-volume-snapshot}
spec:
  kinds: [VolumeSnapshot.snapshot.storage.k8s.io, VolumeSnapshotContent.snapshot.storage.k8s.io]
  # The controller retries after status.error.
  message: status.error.message
  stable:
    - {field: status.readyToUse, values: ["true"]}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: kubernetes-volume-snapshot-class}
spec:
  kinds: [VolumeSnapshotClass.snapshot.storage.k8s.io, VolumeGroupSnapshotClass.groupsnapshot.storage.k8s.io]
  statusless: {}
