# Checked against github.com/knative/serving: pkg/apis/serving/v1/{service,configuration,route}_lifecycle.go

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: knative-serving}
spec:
  # Revisions are not under owns, because the Deployment of an old, broken one would hold up its fix.
  kinds: [Service.serving.knative.dev, Configuration.serving.knative.dev, Route.serving.knative.dev]
  failing:
    - {condition: ConfigurationsReady, status: "False", reasons: [RevisionFailed]}
    # The last two say that a name is taken by another object.
    - {condition: Ready, status: "False", reasons: [RevisionFailed, NotOwned, RevisionNameTaken]}
  stable:
    - {condition: Ready}
  # A lapse of its ingress is no rollout. A Route follows a new Revision with no change of its own spec.
  starts:
    fields: [status.traffic]
