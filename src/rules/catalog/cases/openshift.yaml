openshift-deployment-config:
  - is: stable
    status: {replicas: 1, availableReplicas: 1, conditions: [Progressing=True/NewReplicationControllerAvailable]}
  - {is: progressing, says: surplus, status: {replicas: 2}}
  - {is: progressing, status: {conditions: [Progressing=True/ReplicationControllerUpdated]}}
openshift-route:
  - {is: stable, status: {ingress: [{conditions: [Admitted=True]}]}}
  - {is: progressing, says: edge, status: {ingress: [{routerName: edge, conditions: [Admitted=False]}]}}
openshift-ingress-controller:
  - {is: stable, status: {conditions: [Available=True]}}
  - {is: progressing, status: {conditions: [Available=True, Degraded=True]}}
openshift-control-plane-machine-set:
  - is: stable
    spec: {replicas: 3, state: Active, strategy: {type: RollingUpdate}}
    status: {replicas: 3, readyReplicas: 3, updatedReplicas: 3, conditions: [Available=True, Progressing=False]}
  - {is: stable, spec: {state: Inactive}}
  - {is: progressing, says: 1/3 updated, status: {updatedReplicas: 1}}
  - {is: progressing, says: surplus, status: {replicas: 4}}
  - {is: progressing, says: Progressing, status: {conditions: [Available=True, Progressing=True]}}
  - {is: progressing, says: Inactive, spec: {state: Inactive}, status: {updatedReplicas: null}}
  - {is: progressing, says: OnDelete, spec: {strategy: {type: OnDelete}}, status: {updatedReplicas: 2}}
  - {is: progressing, says: UnmanagedNodes, status: {conditions: [Available=True, Degraded=True/UnmanagedNodes]}}
  - {is: failing, status: {conditions: [Available=True, Degraded=True/FailedReplacement]}}
openshift-hypershift-node-pool:
  - {is: stable, spec: {replicas: 2}, status: {replicas: 2, conditions: [Ready=True, UpdatingVersion=False]}}
  - {is: progressing, says: desired number, spec: {replicas: 3}}
  - {is: stable, spec: {replicas: null, autoScaling: {min: 1, max: 4}}}
  - {is: progressing, says: desired number, spec: {replicas: null, autoScaling: {min: 3, max: 4}}}
  - {is: stable, spec: {replicas: 0}, status: {replicas: 0, conditions: [Ready=True, AllNodesHealthy=False/AsExpected]}}
  - {is: progressing, says: AllNodesHealthy, status: {conditions: [Ready=True, AllNodesHealthy=False/NodeProvisioning]}}
  - {is: progressing, says: UpdatingConfig, status: {conditions: [Ready=True, UpdatingConfig=True]}}
  - {is: progressing, says: ValidReleaseImage, status: {conditions: [Ready=True@0, ValidReleaseImage=False]}}
  - {is: failing, status: {conditions: [Ready=True, UpdatingVersion=False/InplaceUpgradeFailed]}}
