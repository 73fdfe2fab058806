# Roll a StatefulSet out to a few pods first.
#
#   kubectl patch sts/db -p '{"spec": {"updateStrategy": {"rollingUpdate": {"partition": 2}}}}'
#   watch=$(kubectl create -o name -f canary.yaml)
#   kubectl wait "$watch" --for=condition=StableBeforeStarting --timeout=5m
#   kubectl set image sts/db app=db:2
#   kubectl wait "$watch" --for=condition=Done --timeout=20m
#   kubectl wait "$watch" --for=condition=Error=False --timeout=0
#
# The run ends Partitioned once the pods from the partition up are updated. For the rest, create
# another watch, and lower the partition to 0 in place of setting the image.
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutWatch
metadata:
  generateName: canary-
spec:
  target: {apiVersion: apps/v1, kind: StatefulSet, name: db}
  # How long the canary must hold. A container restart begins the time again.
  stableFor: 2m
  timeout: 15m
  ttlSecondsAfterFinished: 86400
