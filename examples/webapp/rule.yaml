# Teaches RolloutWatch the kind WebApp. To try it, from this directory:
#
#   rolloutwatch check -f samples.yaml --rules rule.yaml
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata:
  name: webapps
spec:
  kinds: [WebApp.example.com]
  stable:
    - {field: status.stage, values: [Live]}
    - {field: status.version, equals: spec.version}
  waiting:
    - {field: spec.paused, values: ["true"], message: it is paused}
  failing:
    - {condition: Accepted, status: "False", reasons: [InvalidSpec]}
