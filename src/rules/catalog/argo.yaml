# Checked against github.com/argoproj:
#   argo-cd: controller/{appcontroller,state,sync}.go, applicationset/controllers/applicationset_controller.go
#   argo-rollouts: rollout/sync.go, utils/rollout/rolloututil.go, pkg/kubectl-argo-rollouts/cmd/promote/promote.go,
#     pkg/apis/rollouts/v1alpha1/analysis_types.go
#   argo-workflows: pkg/apis/workflow/v1alpha1/workflow_phase.go, manifests/base/crds/minimal/argoproj.io_workflows.yaml

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: argo-application}
spec:
  kinds: [Application.argoproj.io]
  message: status.operationState.message
  # It has no observedGeneration, and every write of its status raises its generation.
  comparesSpec: true
  failing:
    # Its conditions have no status.
    - {condition: InvalidSpecError, status: "*"}
    # A sync that is under way may be the fix.
    - cel: "!has(self.operation) && status.health.status == 'Degraded'"
      message: it is Degraded after its last sync
    # A revert may need no sync, and then the failed one stays. So it counts only for the revision that it was of.
    - cel: >-
        !has(self.operation) && status.operationState.phase in ['Failed', 'Error'] &&
        ['revision', 'revisions'].all(key,
          status.operationState.?syncResult[?key].orValue('') in ['', status.?sync[?key].orValue('')]) &&
        ['source', 'sources'].all(key,
          status.operationState.?syncResult[?key].orValue('') in ['', status.?sync.?comparedTo[?key].orValue('')])
      message: its sync failed
  waiting:
    - {cel: has(self.operation), message: a sync is under way}
    - {field: status.operationState.phase, values: [Running, Terminating]}
    - {condition: ComparisonError, status: "*"}
    - {condition: SyncError, status: "*"}
    - {condition: UnknownError, status: "*"}
    # A person may have asked for a revision other than the one that it tracks.
    - cel: >-
        !has(self.operation) && status.operationState.phase in ['Failed', 'Error'] &&
        !status.operationState.operation.initiatedBy.?automated.orValue(false)
      message: it needs another sync, because the last manual one failed
    # Until the refresh that follows a sync, Synced and Healthy may describe what was there before.
    - cel: >-
        !status.operationState.?operation.?sync.?dryRun.orValue(false) &&
        status.reconciledAt < status.operationState.finishedAt
      message: it has not been refreshed since its last sync
  stable:
    - {field: status.sync.status, values: [Synced]}
    - {field: status.health.status, values: [Healthy]}
    # Only one of these two is set, and sources goes first.
    - {field: status.sync.comparedTo.source, equals: spec.source, optional: true}
    - {field: status.sync.comparedTo.sources, equals: spec.sources, optional: true}
    - cel: >-
        size(spec.?sources.orValue([])) > 0 ? size(status.sync.comparedTo.sources) > 0 :
        !has(spec.source) || status.sync.comparedTo.source.repoURL != ''
      message: its source has not been compared yet
    - cel: >-
        !has(status.sync.comparedTo.destination) || ['server', 'name', 'namespace'].all(key,
          spec.?destination[?key].orValue('') in ['', status.sync.comparedTo.destination[?key].orValue('')])
      message: status.sync.comparedTo differs from the destination in its spec
  starts:
    # The history shows a sync that was too short to be seen.
    fields: [status.sync.revision, status.sync.revisions, status.history]
    when:
      # A dry run changes nothing, and an automated sync of only some resources is self-healing.
      - cel: >-
          has(self.operation) && !operation.?sync.?dryRun.orValue(false) &&
          !(operation.?initiatedBy.?automated.orValue(false) && has(operation.sync.resources))
        message: a sync began
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: argo-applicationset}
spec:
  kinds: [ApplicationSet.argoproj.io]
  failing:
    - {condition: ErrorOccurred}
  waiting:
    - {condition: RolloutProgressing}
  stable:
    - {condition: ResourcesUpToDate}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: argo-rollout}
spec:
  kinds: [Rollout.argoproj.io]
  failing:
    - {field: status.phase, values: [Degraded]}
    - {condition: InvalidSpec}
    # A refused ReplicaSet leaves it Healthy at the new generation.
    - condition: Progressing
      status: "False"
      reasons: [ProgressDeadlineExceeded, RolloutAborted, ReplicaSetCreateError]
  waiting:
    - {field: spec.paused, values: ["true"]}
    - {cel: size(status.pauseConditions) > 0, message: it is paused at a step}
    - {cel: status.stableRS != status.currentPodHash, message: the new revision is not promoted yet}
    # Where there is a phase, it allows for old pods that are kept on purpose.
    - {cel: "!has(status.phase) && status.replicas > status.updatedReplicas", message: old pods remain}
    - cel: status.blueGreen.activeSelector != status.currentPodHash
      message: the active Service is on another revision
    - cel: metadata.annotations['rollout.argoproj.io/workload-generation'] != status.workloadObservedGeneration
      message: the workload that it refers to has changed since
  stable:
    - {field: status.phase, values: [Healthy], optional: true}
    - {field: status.currentPodHash}
  replicas: {desired: spec.replicas, updated: status.updatedReplicas, ready: status.availableReplicas}
  starts:
    ignoreScaling: true
    # Promoting and retrying write only the status. A promote during an analysis only moves the step.
    fields: [status.currentPodHash, status.currentStepIndex]
    when:
      - {cel: "size(status.?pauseConditions.orValue([])) == 0", message: its pause ended}
      - {field: status.promoteFull, values: ["true"], message: it was fully promoted}
      - {field: status.abort, values: ["false"], optional: true, message: it was retried}
      # Under workloadRef, nothing else shows a template whose ReplicaSet is refused.
      - {condition: Progressing, status: "False", reasons: [ReplicaSetCreateError]}
  revision:
    field: status.currentPodHash
    when: {field: spec.workloadRef}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: argo-analysis}
spec:
  kinds: [AnalysisRun.argoproj.io, Experiment.argoproj.io]
  # It runs once, so a result is never that of an earlier spec.
  comparesSpec: true
  failing:
    # Inconclusive is final too, and leaves the decision to a person.
    - {field: status.phase, values: [Failed, Error, Inconclusive]}
  stable:
    - {field: status.phase, values: [Successful]}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: argo-workflow}
spec:
  kinds: [Workflow.argoproj.io]
  # It runs once, so a result is never that of an earlier spec.
  comparesSpec: true
  failing:
    - {field: status.phase, values: [Failed, Error]}
  waiting:
    - {field: spec.suspend, values: ["true"]}
  stable:
    - {field: status.phase, values: [Succeeded]}
