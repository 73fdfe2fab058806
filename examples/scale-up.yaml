# Wait for a Deployment to reach 5 available replicas. Apply it before or after scaling.
#
#   kubectl scale deploy/web --replicas=5
#   kubectl apply -f scale-up.yaml
#   kubectl wait rw/scale-up --for=condition=Done --timeout=15m
#   kubectl wait rw/scale-up --for=condition=Error=False --timeout=0
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutWatch
metadata:
  name: scale-up
spec:
  target: {apiVersion: apps/v1, kind: Deployment, name: web}
  # Scaling is no rollout, so there is no start to wait for.
  baseline: None
  # Without this, a watch that arrives first would pass at the old size.
  expect:
    expression: spec.replicas >= 5
  timeout: 10m
