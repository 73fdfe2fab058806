# Kyverno (kyverno/kyverno). Only PolicyException was checked, against api/kyverno/v2/policy_exception_types.go.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: kyverno-policy}
spec:
  kinds: [Policy.kyverno.io, ClusterPolicy.kyverno.io]
  stable:
    - {condition: Ready}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: kyverno-policy-exception}
spec:
  kinds: [PolicyException.kyverno.io]
  statusless: {}
