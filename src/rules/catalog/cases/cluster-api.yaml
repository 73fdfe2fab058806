cluster-api-cluster:
  - {is: stable, status: {phase: Provisioned, conditions: [Available=True]}}
  - {is: progressing, says: no Ready or Available, status: {conditions: []}}
  - {is: progressing, status: {conditions: [Available=True, RollingOut=True]}}
  - {is: stable, status: {conditions: [Ready=True], v1beta2: {conditions: [Available=True, RollingOut=False]}}}
  - is: progressing
    says: RollingOut
    status: {conditions: [Ready=True], v1beta2: {conditions: [Available=True, RollingOut=True]}}
  - {is: progressing, says: UpToDate, status: {conditions: [Available=True, WorkerMachinesUpToDate=False]}}
  - {is: progressing, says: MachinesReady, status: {conditions: [Available=True, WorkerMachinesReady=False]}}
  - {is: failing, says: no quota, status: {phase: Failed, failureMessage: no quota}}
  - is: failing
    says: provider reports a failure
    status: {conditions: [Available=False], deprecated: {v1beta1: {failureMessage: no quota}}}
  - {is: stable, status: {conditions: [Available=True], deprecated: {v1beta1: {failureReason: CreateError}}}}
cluster-api-kubeadm-control-plane:
  - is: stable
    spec: {replicas: 3}
    status: {observedGeneration: 1, replicas: 3, readyReplicas: 3, upToDateReplicas: 3, conditions: [Available=True]}
  - {is: stable, status: {upToDateReplicas: null, updatedReplicas: 3, conditions: [Ready=True, Available=True]}}
  - {is: progressing, says: up to date, status: {upToDateReplicas: 2}}
  - {is: progressing, says: up to date, status: {upToDateReplicas: null, updatedReplicas: 2}}
  - {is: progressing, says: are ready, status: {readyReplicas: 2}}
  - {is: progressing, says: surplus, status: {replicas: 4}}
  - {is: progressing, says: ScalingUp, status: {v1beta2: {conditions: [ScalingUp=True]}}}
  - {is: progressing, says: generation 1, metadata: {generation: 2}, status: {conditions: [Available=True@2]}}
  - {is: failing, says: bad config, status: {failureMessage: bad config}}
cluster-api-template:
  - {is: stable}
