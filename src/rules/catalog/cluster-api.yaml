# Cluster API (kubernetes-sigs/cluster-api), in v1beta1 and v1beta2. Machines and their sets have built-in code. The
# rules were checked against the Cluster's cluster_controller_status.go and cluster_controller_phases.go, the control
# plane's status.go, controller.go and kubeadm_control_plane_types.go, and the types of the templates.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: cluster-api-cluster}
spec:
  kinds: [Cluster.cluster.x-k8s.io]
  message: status.failureMessage
  # v1beta1 keeps the newer conditions here.
  moreConditions: status.v1beta2.conditions
  failing:
    - {field: status.phase, values: [Failed]}
    # v1beta2 keeps a provider's terminal failure here, even after the provider has recovered.
    - cel: >-
        (has(status.deprecated.v1beta1.failureMessage) || has(status.deprecated.v1beta1.failureReason)) &&
        !status.?conditions.orValue([]).exists(c, c.type == 'Available' && c.status == 'True')
      message: its provider reports a failure in status.deprecated.v1beta1
  waiting:
    - {field: spec.paused, values: ["true"]}
    - {condition: Paused}
    - {condition: RollingOut}
    - {condition: ScalingUp}
    - {condition: ScalingDown}
    - {condition: Remediating}
  stable:
    - {field: status.phase, values: [Provisioned]}
    # v1beta1 has Ready, and v1beta2 has Available.
    - {condition: Ready, optional: true}
    - {condition: Available, optional: true}
    - {condition: TopologyReconciled, optional: true}
    - cel: status.conditions.exists(c, c.type in ['Ready', 'Available'])
      message: it has no Ready or Available condition yet
    # A Cluster is Available throughout a rollout. These turn before RollingOut does, and cover its last Machine.
    - {condition: ControlPlaneMachinesUpToDate, optional: true}
    - {condition: WorkerMachinesUpToDate, optional: true}
    - {condition: ControlPlaneMachinesReady, optional: true}
    - {condition: WorkerMachinesReady, optional: true}
  # An edit of the topology passes through several controllers before the Cluster's conditions show a rollout.
  stableFor: 5s
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: cluster-api-kubeadm-control-plane}
spec:
  kinds: [KubeadmControlPlane.controlplane.cluster.x-k8s.io]
  # The conditions get the new generation even from a reconcile that fails before it looks at the Machines.
  observedGeneration: status.observedGeneration
  # v1beta1 keeps the newer conditions here.
  moreConditions: status.v1beta2.conditions
  failing:
    - {field: status.failureMessage}
    - {field: status.failureReason}
    - {field: status.deprecated.v1beta1.failureMessage}
    - {field: status.deprecated.v1beta1.failureReason}
  # ScalingUp and ScalingDown name the preflight check or the missing template that holds it up.
  waiting:
    - {condition: Paused}
    - {condition: RollingOut}
    - {condition: ScalingUp}
    - {condition: ScalingDown}
    - {condition: Remediating}
  stable:
    - {condition: Available}
    - {condition: Ready, optional: true}
    - {condition: MachinesUpToDate, optional: true}
    - {condition: MachinesReady, optional: true}
    # The two versions name this count differently, so `replicas` cannot give its path.
    - cel: status.?upToDateReplicas.orValue(status.?updatedReplicas.orValue(0)) >= spec.?replicas.orValue(1)
      message: not all of its Machines are up to date
    - cel: status.?readyReplicas.orValue(0) >= spec.?replicas.orValue(1)
      message: not all of its Machines are ready
    - cel: status.?replicas.orValue(0) <= spec.?replicas.orValue(1)
      message: old or surplus Machines remain
  owns: [Machine.cluster.x-k8s.io]
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: cluster-api-template}
spec:
  kinds:
    - KubeadmConfigTemplate.bootstrap.cluster.x-k8s.io
    - KubeadmControlPlaneTemplate.controlplane.cluster.x-k8s.io
  statusless: {}
