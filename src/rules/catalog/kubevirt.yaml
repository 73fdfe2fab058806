# KubeVirt (kubevirt/kubevirt). The rule was not checked against its source.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: kubevirt-virtual-machine}
spec:
  kinds: [VirtualMachine.kubevirt.io]
  failing:
    - {condition: Failure}
    - {field: status.printableStatus, values: [CrashLoopBackOff, ErrImagePull, ImagePullBackOff, DataVolumeError]}
  waiting:
    - {condition: Paused}
    - {condition: RestartRequired}
  stable:
    - {condition: Ready}
    - {field: status.printableStatus, values: [Running], optional: true}
