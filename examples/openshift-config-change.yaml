# After a change to OpenShift's configuration, wait for the API servers to roll and for every operator to settle.
# The controller needs --cross-namespace, as ClusterOperators are cluster-scoped.
#
#   watch=$(oc create -o name -f openshift-config-change.yaml)
#   oc wait "$watch" --for=condition=StableBeforeStarting --timeout=10m
#   oc patch apiserver/cluster --type=merge -p '{"spec": {"audit": {"profile": "WriteRequestBodies"}}}'
#   oc wait "$watch" --for=condition=Done --timeout=65m
#   oc wait "$watch" --for=condition=Error=False --timeout=0
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutWatch
metadata:
  generateName: openshift-config-change-
spec:
  # The operator that must react to the change.
  target: {apiVersion: config.openshift.io/v1, kind: ClusterOperator, name: kube-apiserver}
  requires:
    - apiVersion: config.openshift.io/v1
      kind: ClusterOperator
      selector: {}
      # Operators that are never healthy in your cluster.
      exclude: [insights]
  # Operators pause between nodes, and some react only after others.
  stableFor: 2m
  startTimeout: 10m
  timeout: 1h
  ttlSecondsAfterFinished: 86400
