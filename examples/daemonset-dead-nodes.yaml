# Follow a DaemonSet although one Node may be dead. Pods on dead Nodes count against the DaemonSet's own
# maxUnavailable, so that must be higher than their number, or Kubernetes stops the rollout.
#
#   watch=$(kubectl create -o name -f daemonset-dead-nodes.yaml)
#   kubectl wait "$watch" --for=condition=StableBeforeStarting --timeout=5m
#   kubectl set image ds/agent app=agent:2
#   kubectl wait "$watch" --for=condition=Done --timeout=35m
#   kubectl wait "$watch" --for=condition=Error=False --timeout=0
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutWatch
metadata:
  generateName: daemonset-dead-nodes-
spec:
  target:
    apiVersion: apps/v1
    kind: DaemonSet
    name: agent
    expressions:
      # No old pod still serves, and all Nodes but one have a ready new pod. Raise the 1 to tolerate more.
      # It cannot tell why a pod is missing, so it also tolerates one that is slow on a live Node.
      current: >-
        status.observedGeneration == metadata.generation &&
        pods.all(p, p.updated || !p.ready) &&
        pods.exists(p, p.ready) &&
        size(pods.filter(p, p.ready && !p.terminating)) >= status.desiredNumberScheduled - 1
  ttlSecondsAfterFinished: 86400
