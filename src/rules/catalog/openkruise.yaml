# Checked against github.com/openkruise/kruise: apis/apps/v1beta1/{cloneset,statefulset,daemonset}_types.go,
#   apis/apps/v1alpha1/cloneset_conversion.go, and in pkg/controller, cloneset/cloneset_status.go,
#   statefulset/stateful_update_utils.go and daemonset/daemonset_update.go

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: openkruise-cloneset}
spec:
  kinds: [CloneSet.apps.kruise.io]
  observedGeneration: status.observedGeneration
  failing:
    - {condition: Progressing, status: "False", reasons: [ProgressDeadlineExceeded]}
  waiting:
    # The settings of an update are under rollingUpdate in v1beta1, but not in v1alpha1.
    - {field: spec.updateStrategy.paused, values: ["true"]}
    - {field: spec.updateStrategy.rollingUpdate.paused, values: ["true"]}
    - {condition: FailedScale}
    - {condition: FailedUpdate}
    - {cel: "status.availableReplicas < spec.?replicas.orValue(1)", message: not all of its pods are available}
    - {cel: "status.replicas > spec.?replicas.orValue(1)", message: surplus pods remain}
    # Older controllers do not report expectedUpdatedReplicas.
    - cel: >-
        !has(status.expectedUpdatedReplicas) && status.updatedReplicas < spec.?replicas.orValue(1) &&
        spec.?updateStrategy.?partition.orValue(0) in [0, '0%'] &&
        spec.?updateStrategy.?rollingUpdate.?partition.orValue(0) in [0, '0%']
      message: old pods remain
  # The controller subtracts the partition, which may be a percentage.
  replicas:
    {desired: status.expectedUpdatedReplicas, updated: status.updatedReplicas, ready: status.updatedReadyReplicas}
  starts: {ignoreScaling: true}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: openkruise-statefulset}
spec:
  kinds: [StatefulSet.apps.kruise.io]
  observedGeneration: status.observedGeneration
  waiting:
    - {field: spec.updateStrategy.rollingUpdate.paused, values: ["true"]}
    - {condition: FailedCreatePod}
    - {condition: FailedUpdatePod}
    - cel: spec.updateStrategy.type == 'OnDelete' && status.updatedReplicas < status.replicas
      message: under OnDelete, its old pods must be deleted
  stable:
    - cel: >-
        status.?updatedReplicas.orValue(0) >=
        spec.?replicas.orValue(1) - spec.?updateStrategy.?rollingUpdate.?partition.orValue(0)
      message: not all of the pods that its partition allows are updated
  replicas: {desired: spec.replicas, ready: status.availableReplicas, total: status.replicas}
  starts: {ignoreScaling: true}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: openkruise-daemonset}
spec:
  kinds: [DaemonSet.apps.kruise.io]
  observedGeneration: status.observedGeneration
  waiting:
    - {field: spec.updateStrategy.rollingUpdate.paused, values: ["true"]}
    - cel: spec.updateStrategy.type == 'OnDelete' && status.updatedNumberScheduled < status.desiredNumberScheduled
      message: under OnDelete, its old pods must be deleted
    # Its status does not say how many nodes the selector matches.
    - cel: >-
        has(spec.updateStrategy.rollingUpdate.selector) && status.updatedNumberScheduled < status.desiredNumberScheduled
      message: it updates only the nodes that its selector matches, and old pods remain
  stable:
    # In v1beta1 the partition may be a percentage. It is rounded up here, as a CloneSet's is.
    - cel: >-
        [spec.?updateStrategy.?rollingUpdate.?partition.orValue(0)].all(partition,
          status.desiredNumberScheduled - status.?updatedNumberScheduled.orValue(0) <=
          (string(partition).endsWith('%') ?
            (status.desiredNumberScheduled * int(partition.replace('%', '')) + 99) / 100 : partition))
      message: not all of the pods that its partition allows are updated
  replicas: {desired: status.desiredNumberScheduled, ready: status.numberAvailable}
  # A node that joins, or a pod that dies, is no rollout.
  starts: {}
