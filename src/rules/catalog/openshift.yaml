# OpenShift. ControlPlaneMachineSet was checked against status.go, consts.go and controller.go in
# pkg/controllers/controlplanemachineset of openshift/cluster-control-plane-machine-set-operator. NodePool was checked
# against api/hypershift/v1beta1/nodepool_conditions.go and hypershift-operator/controllers/nodepool/conditions.go of
# openshift/hypershift. The other rules were not checked against their controllers' source.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: openshift-deployment-config}
spec:
  kinds: [DeploymentConfig.apps.openshift.io]
  failing:
    - {condition: Progressing, status: "False", reasons: [ProgressDeadlineExceeded, RolloutCancelled]}
  waiting:
    - {field: spec.paused, values: ["true"]}
    - {condition: ReplicaFailure}
  stable:
    - {condition: Progressing, reasons: [NewReplicationControllerAvailable]}
  replicas: {desired: spec.replicas, ready: status.availableReplicas, total: status.replicas}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: openshift-route}
spec:
  kinds: [Route.route.openshift.io]
  each:
    of: status.ingress
    name: routerName
    stable:
      - {condition: Admitted}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: openshift-ingress-controller}
spec:
  kinds: [IngressController.operator.openshift.io]
  failing:
    - {condition: Admitted, status: "False"}
  waiting:
    - {condition: Degraded}
    - {condition: Progressing}
    - {condition: DeploymentRollingOut}
  stable:
    - {condition: Available}
    - {condition: DeploymentReplicasAllAvailable, optional: true}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: openshift-control-plane-machine-set}
spec:
  kinds: [ControlPlaneMachineSet.machine.openshift.io]
  # The operator stops for these until a person acts. Its other reasons, such as an unmanaged Node, may pass.
  failing:
    - {condition: Degraded, reasons: [FailedReplacement, InvalidStrategy]}
  waiting:
    - cel: spec.state == 'Inactive' && status.?updatedReplicas.orValue(0) < spec.replicas
      message: it is Inactive, so it replaces no Machine
    - cel: spec.strategy.type == 'OnDelete' && status.?updatedReplicas.orValue(0) < spec.replicas
      message: its strategy is OnDelete, so it replaces only the Machines that are deleted
    - {condition: Degraded}
    - {condition: Progressing}
  stable:
    - {condition: Available}
  replicas:
    desired: spec.replicas
    updated: status.updatedReplicas
    ready: status.readyReplicas
    total: status.replicas
  owns: [Machine.machine.openshift.io]
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: openshift-hypershift-node-pool}
spec:
  kinds: [NodePool.hypershift.openshift.io]
  # An update in place that fails turns its condition False, as one that ends well does.
  failing:
    - {condition: UpdatingVersion, status: "False", reasons: [InplaceUpgradeFailed]}
    - {condition: UpdatingConfig, status: "False", reasons: [InplaceUpgradeFailed]}
  waiting:
    - {condition: ReconciliationActive, status: "False"}
    # A refused input ends the reconcile before Ready is renewed. A failed look-up, which is retried, reads the same.
    - {condition: UpdateManagementEnabled, status: "False"}
    - {condition: ValidReleaseImage, status: "False"}
    - {condition: ValidArchPlatform, status: "False"}
    - {condition: ValidPlatformImage, status: "False"}
    - {condition: ValidMachineConfig, status: "False"}
    - {condition: ValidTuningConfig, status: "False"}
    - {condition: ValidMachineTemplate, status: "False"}
    - {condition: ValidGeneratedPayload, status: "False"}
    - {condition: UpdatingVersion}
    - {condition: UpdatingConfig}
    - {condition: UpdatingPlatformMachineTemplate}
    # These are False in a pool without Machines too, where the count decides.
    - {condition: AllMachinesReady, status: "False", exceptReasons: [AsExpected, NotFound]}
    - {condition: AllNodesHealthy, status: "False", exceptReasons: [AsExpected, NotFound]}
  stable:
    - {condition: Ready}
    # status.replicas counts the available Nodes. An autoscaled pool has no spec.replicas.
    - cel: >-
        has(spec.autoScaling)
        ? status.?replicas.orValue(0) >= spec.autoScaling.?min.orValue(0) &&
        status.?replicas.orValue(0) <= spec.autoScaling.max
        : status.?replicas.orValue(0) == spec.?replicas.orValue(0)
      message: it does not have the desired number of available Nodes
