# Follow the fix to a Deployment that is already broken.
#
#   watch=$(kubectl create -o name -f fix-broken-workload.yaml)
#   kubectl wait "$watch" --for=condition=StableBeforeStarting --timeout=1m
#   kubectl set image deploy/web app=web:2
#   kubectl wait "$watch" --for=condition=Done --timeout=15m
#   kubectl wait "$watch" --for=condition=Error=False --timeout=0
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutWatch
metadata:
  generateName: fix-broken-workload-
spec:
  target: {apiVersion: apps/v1, kind: Deployment, name: web}
  # The default would wait for a stability that never comes. The old pods' crashes do not fail the run.
  baseline: Immediate
  startTimeout: 5m
  timeout: 10m
  ttlSecondsAfterFinished: 86400
