openkruise-cloneset:
  - is: stable
    spec: {replicas: 4}
    status:
      observedGeneration: 1
      replicas: 4
      availableReplicas: 4
      expectedUpdatedReplicas: 4
      updatedReplicas: 4
      updatedReadyReplicas: 4
  - {is: progressing, says: 2/4 updated, status: {updatedReplicas: 2, updatedReadyReplicas: 2}}
  - is: stable
    spec: {updateStrategy: {partition: 50%}}
    status: {expectedUpdatedReplicas: 2, updatedReplicas: 2, updatedReadyReplicas: 2}
  - {is: stable, spec: {updateStrategy: {partition: 3}}, status: {expectedUpdatedReplicas: 1}}
  - is: stable
    spec: {updateStrategy: {rollingUpdate: {partition: 100%}}}
    status: {expectedUpdatedReplicas: null, updatedReplicas: 0, updatedReadyReplicas: 0}
  - {is: progressing, says: old pods, status: {expectedUpdatedReplicas: null, updatedReplicas: 1}}
  - {is: progressing, says: not all of its pods, status: {availableReplicas: 3}}
  - {is: progressing, says: surplus, status: {replicas: 5}}
  - {is: progressing, says: paused, spec: {updateStrategy: {paused: true}}}
  - {is: progressing, says: paused, spec: {updateStrategy: {rollingUpdate: {paused: true}}}}
  - {is: progressing, says: FailedScale, status: {conditions: [FailedScale=True]}}
  - {is: progressing, status: {observedGeneration: 0}}
  - {is: failing, status: {conditions: [Progressing=False/ProgressDeadlineExceeded]}}
openkruise-statefulset:
  - is: stable
    spec: {replicas: 3}
    status: {observedGeneration: 1, replicas: 3, availableReplicas: 3, updatedReplicas: 3}
  - {is: progressing, says: are updated, status: {updatedReplicas: 2}}
  - {is: stable, spec: {updateStrategy: {rollingUpdate: {partition: 2}}}, status: {updatedReplicas: 1}}
  - {is: progressing, spec: {updateStrategy: {rollingUpdate: {partition: 1}}}, status: {updatedReplicas: 1}}
  - {is: progressing, says: 2/3 ready, status: {availableReplicas: 2}}
  - {is: progressing, says: OnDelete, spec: {updateStrategy: {type: OnDelete}}, status: {updatedReplicas: 0}}
  - {is: progressing, says: FailedCreatePod, status: {conditions: [FailedCreatePod=True]}}
openkruise-daemonset:
  - is: stable
    spec: {updateStrategy: {type: RollingUpdate}}
    status: {observedGeneration: 1, desiredNumberScheduled: 5, updatedNumberScheduled: 5, numberAvailable: 5}
  - {is: progressing, says: are updated, status: {updatedNumberScheduled: 4}}
  - {is: progressing, says: 4/5 ready, status: {numberAvailable: 4}}
  - {is: stable, spec: {updateStrategy: {rollingUpdate: {partition: 2}}}, status: {updatedNumberScheduled: 3}}
  - {is: stable, spec: {updateStrategy: {rollingUpdate: {partition: 50%}}}, status: {updatedNumberScheduled: 2}}
  - {is: progressing, spec: {updateStrategy: {rollingUpdate: {partition: 50%}}}, status: {updatedNumberScheduled: 1}}
  - is: progressing
    says: its selector
    spec: {updateStrategy: {rollingUpdate: {selector: {matchLabels: {zone: a}}}}}
    status: {updatedNumberScheduled: 1}
