# Follow a custom resource that has no conditions, together with the objects that it depends on.
# The controller must be able to read the kind: see rbac.extraRules in the chart's values.
#
#   watch=$(kubectl create -o name -f custom-resource.yaml)
#   kubectl wait "$watch" --for=condition=StableBeforeStarting --timeout=5m
#   kubectl patch proxies.example.com/edge --type=merge -p '{"spec": {"backends": ["blue", "green"]}}'
#   kubectl wait "$watch" --for=condition=Done --timeout=15m
#   kubectl wait "$watch" --for=condition=Error=False --timeout=0
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutWatch
metadata:
  generateName: custom-resource-
spec:
  target:
    apiVersion: example.com/v1
    kind: Proxy
    name: edge
    expressions:
      # Its controller omits a count that is 0, hence the ? and orValue.
      current: >-
        status.?activeBackends.orValue(0) == size(spec.backends) &&
        status.?obsoleteBackends.orValue(0) == 0
  # These need not change, but must be stable at the same time as the target.
  requires:
    - {apiVersion: apps/v1, kind: Deployment, name: edge}
    - apiVersion: v1
      kind: Service
      selector:
        matchLabels: {proxy: edge}
  timeout: 10m
  ttlSecondsAfterFinished: 86400
