# Checked against github.com/fluxcd:
#   kustomize-controller: internal/controller/kustomization_controller.go
#   helm-controller: internal/controller/helmrelease_controller.go, internal/reconcile/{atomic_release,release}.go,
#     api/v2/condition_types.go
#   source-controller: internal/controller/{gitrepository,helmrepository}_controller.go

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: flux-kustomization}
spec:
  kinds: [Kustomization.kustomize.toolkit.fluxcd.io]
  failing:
    - {condition: Stalled}
    # Flux retries these for ever without setting Stalled. Its other errors often clear by themselves.
    - {condition: Ready, status: "False", reasons: [BuildFailed, HealthCheckFailed]}
  waiting:
    - {field: spec.suspend, values: ["true"]}
  # Reconciling turns True at every interval, even when nothing has changed.
  reconciling:
    - {condition: Reconciling}
  stable:
    - {condition: Ready}
  starts:
    fields: [status.lastAttemptedRevision]
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: flux-helmrelease}
spec:
  kinds: [HelmRelease.helm.toolkit.fluxcd.io]
  failing:
    - {condition: Stalled}
    # Stalled is not set while retries remain. After a remediation, Ready gives its outcome instead of the failure.
    - condition: Ready
      status: "False"
      reasons:
        [InstallFailed, UpgradeFailed, TestFailed, RollbackSucceeded, RollbackFailed, UninstallSucceeded,
         UninstallFailed]
  waiting:
    - {field: spec.suspend, values: ["true"]}
  # Reconciling turns True at every interval, even when nothing has changed.
  reconciling:
    - {condition: Reconciling}
  stable:
    - {condition: Ready}
  starts:
    fields:
      - status.lastAttemptedRevision
      - status.lastAttemptedRevisionDigest
      - status.lastAttemptedConfigDigest
      # A forced upgrade changes neither the chart nor the values.
      - status.lastHandledForceAt
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: flux-sources}
spec:
  kinds:
    - GitRepository.source.toolkit.fluxcd.io
    - OCIRepository.source.toolkit.fluxcd.io
    - HelmChart.source.toolkit.fluxcd.io
    - Bucket.source.toolkit.fluxcd.io
  failing:
    - {condition: Stalled}
  waiting:
    - {field: spec.suspend, values: ["true"]}
    - {condition: FetchFailed}
  # Reconciling turns True whenever a reconcile is requested, even if it finds nothing new.
  reconciling:
    - {condition: Reconciling}
  stable:
    - {condition: Ready}
  starts:
    # A change in an included repository shows only in the digest.
    fields: [status.artifact.revision, status.artifact.digest]
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: flux-helmrepository}
spec:
  kinds: [HelmRepository.source.toolkit.fluxcd.io]
  statusless:
    when: {field: spec.type, values: [oci]}
  failing:
    - {condition: Stalled}
  waiting:
    - {field: spec.suspend, values: ["true"]}
    - {condition: FetchFailed}
  reconciling:
    - {condition: Reconciling}
  stable:
    - {condition: Ready}
  starts:
    fields: [status.artifact.revision]
