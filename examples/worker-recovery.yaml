# Check that an OpenShift cluster replaces deleted workers: as many new Machines, each with a Ready Node.
# The controller needs --cross-namespace.
#
#   watch=$(oc create -o name -f worker-recovery.yaml)
#   oc wait "$watch" --for=condition=StableBeforeStarting --timeout=5m
#   oc delete machines.machine.openshift.io -n openshift-machine-api --wait=false NAME...
#   oc wait "$watch" --for=condition=Done --timeout=50m
#   oc wait "$watch" --for=condition=Error=False --timeout=0
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutWatch
metadata:
  generateName: worker-recovery-
spec:
  target:
    apiVersion: machine.openshift.io/v1beta1
    kind: MachineSet
    namespace: openshift-machine-api
    selector: {}
    # Each of these Nodes must be Ready and belong to a Machine, so one that is left behind holds the run.
    nodeSelector:
      matchExpressions:
        - {key: node-role.kubernetes.io/worker, operator: Exists}
        - {key: node-role.kubernetes.io/master, operator: DoesNotExist}
  startTimeout: 5m
  timeout: 45m
  ttlSecondsAfterFinished: 86400
