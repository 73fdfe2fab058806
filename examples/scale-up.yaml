# Wait for a Deployment to reach 5 available replicas. Create it before or after scaling.
#
#   kubectl scale deploy/web --replicas=5
#   watch=$(kubectl create -o name -f scale-up.yaml)
#   kubectl wait "$watch" --for=condition=Done --timeout=15m
#   kubectl wait "$watch" --for=condition=Error=False --timeout=0
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutWatch
metadata:
  generateName: scale-up-
spec:
  target: {apiVersion: apps/v1, kind: Deployment, name: web}
  # Scaling is no rollout, so there is no start to wait for.
  baseline: None
  # Without this, a watch that arrives first would pass at the old size.
  expect:
    expression: spec.replicas >= 5
  timeout: 10m
  ttlSecondsAfterFinished: 86400
