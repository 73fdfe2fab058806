# A chart may bring its own watch, which is then a member of the release.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: rolloutwatch-watch}
spec:
  kinds: [RolloutWatch.rolloutwatch.io, ReleaseWatch.rolloutwatch.io]
  failing:
    - {condition: Stalled}
  stable:
    - {condition: Ready}
