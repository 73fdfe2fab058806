# Roll a StatefulSet out to a few pods first.
#
#   kubectl patch sts/db -p '{"spec": {"updateStrategy": {"rollingUpdate": {"partition": 2}}}}'
#   kubectl apply -f canary.yaml
#   kubectl wait rw/canary --for=condition=StableBeforeStarting --timeout=5m
#   kubectl set image sts/db app=db:2
#   kubectl wait rw/canary --for=condition=Done --timeout=20m
#   kubectl wait rw/canary --for=condition=Error=False --timeout=0
#
# The run ends Partitioned once the pods from the partition up are updated. For the rest, change runID,
# apply and wait as before, and lower the partition to 0 in place of setting the image.
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutWatch
metadata:
  name: canary
spec:
  target: {apiVersion: apps/v1, kind: StatefulSet, name: db}
  runID: step-1
  # How long the canary must hold. A container restart begins the time again.
  stableFor: 2m
  timeout: 15m
