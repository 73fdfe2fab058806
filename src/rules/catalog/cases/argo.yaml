argo-application:
  - is: stable
    spec: {source: {repoURL: git, path: web}, destination: {name: east, namespace: web}}
    status:
      reconciledAt: "2026-01-01T00:00:05Z"
      health: {status: Healthy}
      sync:
        status: Synced
        revision: b
        comparedTo: {source: {repoURL: git, path: web}, destination: {name: east, namespace: web}}
      operationState:
        phase: Succeeded
        finishedAt: "2026-01-01T00:00:04Z"
        operation: {initiatedBy: {automated: true}}
        syncResult: {revision: b, source: {repoURL: git, path: web}}
  - {is: stable, status: {operationState: null}}
  - {is: progressing, says: not Synced, status: {sync: {status: OutOfSync}}}
  - {is: progressing, says: not Healthy, status: {health: {status: Progressing}}}
  - {is: progressing, says: differs from spec.source, spec: {source: {path: api}}}
  - {is: progressing, says: differs from the destination, spec: {destination: {namespace: api}}}
  - {is: progressing, says: not been compared, spec: {sources: [{path: web}, {path: api}]}}
  - {is: stable, spec: {sources: [{path: api}]}, status: {sync: {comparedTo: {source: null, sources: [{path: api}]}}}}
  - {is: stable, spec: {source: {helm: {skipCrds: false}}}}
  - {is: progressing, says: under way, operation: {sync: {revision: c}}}
  - {is: progressing, says: Terminating, status: {operationState: {phase: Terminating}}}
  - {is: progressing, says: not been refreshed, status: {reconciledAt: "2026-01-01T00:00:01Z"}}
  - is: stable
    status: {reconciledAt: "2026-01-01T00:00:01Z", operationState: {operation: {sync: {dryRun: true}}}}
  - is: progressing
    says: ComparisonError
    status: {sync: {status: Unknown}, conditions: [ComparisonError=Unknown]}
  - {is: failing, says: InvalidSpecError, status: {conditions: [InvalidSpecError=Unknown]}}
  - {is: failing, says: Degraded, status: {health: {status: Degraded}}}
  - {is: failing, says: a hook failed, status: {operationState: {phase: Failed, message: a hook failed}}}
  - {is: failing, says: its sync failed, status: {operationState: {phase: Error, syncResult: null}}}
  # A fix is being applied.
  - {is: progressing, operation: {sync: {revision: c}}, status: {health: {status: Degraded}}}
  - {is: progressing, operation: {sync: {revision: c}}, status: {operationState: {phase: Failed}}}
  # The failed sync was of another revision or source.
  - {is: stable, status: {operationState: {phase: Failed, syncResult: {revision: a}}}}
  - {is: stable, status: {operationState: {phase: Failed, syncResult: {source: {path: wbe}}}}}
  - is: progressing
    says: the last manual one failed
    status:
      operationState:
        {phase: Failed, syncResult: {revision: a}, operation: {initiatedBy: {automated: null, username: admin}}}
argo-applicationset:
  - {is: stable, status: {conditions: [ResourcesUpToDate=True]}}
  - {is: progressing, status: {conditions: [ResourcesUpToDate=True, RolloutProgressing=True]}}
  - {is: failing, status: {conditions: [ResourcesUpToDate=False, ErrorOccurred=True]}}
argo-rollout:
  - is: stable
    spec: {replicas: 2}
    status: {phase: Healthy, currentPodHash: b, stableRS: b, replicas: 2, updatedReplicas: 2, availableReplicas: 2}
  - {is: progressing, says: not promoted, status: {stableRS: a}}
  - {is: progressing, says: paused at a step, status: {phase: Paused, pauseConditions: [{reason: Step}]}}
  - {is: progressing, says: old pods, status: {phase: null, replicas: 3}}
  - {is: progressing, says: generation 0, status: {phase: Degraded, observedGeneration: "0"}}
  - {is: failing, says: aborted, status: {phase: Degraded, message: aborted}}
  - {is: failing, says: ReplicaSetCreateError, status: {conditions: [Progressing=False/ReplicaSetCreateError]}}
argo-analysis:
  - {is: stable, status: {phase: Successful}}
  - {is: progressing, says: not Successful, status: {phase: Running}}
  - {is: failing, status: {phase: Error}}
  - {is: failing, says: Inconclusive, status: {phase: Inconclusive}}
argo-workflow:
  - {is: stable, status: {phase: Succeeded}}
  - {is: progressing, says: not Succeeded, status: {phase: Running}}
  - {is: progressing, says: suspend, spec: {suspend: true}, status: {phase: Running}}
  - {is: failing, says: a step failed, status: {phase: Failed, message: a step failed}}
