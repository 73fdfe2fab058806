# Checked against github.com/fluxcd/flagger: pkg/controller/scheduler.go, pkg/canary/status.go

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: flagger-canary}
spec:
  kinds: [Canary.flagger.app]
  failing:
    - {field: status.phase, values: [Failed]}
  waiting:
    - {field: spec.suspend, values: ["true"]}
  stable:
    - {condition: Promoted, optional: true}
    - {field: status.phase, values: [Succeeded, Initialized]}
  # A release edits the target, not the Canary. The scaling of the primary workload, which it owns, is no release.
  starts:
    fields: [status.lastAppliedSpec]
    when:
      # A change of a ConfigMap or a Secret leaves lastAppliedSpec as it was.
      - {condition: Promoted, status: Unknown, message: a release began}
  # Flagger analyses an undone edit as it would any other, and ends in Succeeded.
  revision: {field: status.lastAppliedSpec}
