prometheus-operator-workload:
  - is: stable
    status: {conditions: [Available=True, Reconciled=True], replicas: 2, updatedReplicas: 2, availableReplicas: 2}
  - {is: progressing, says: 1/2 updated, status: {updatedReplicas: 1}}
  - {is: failing, status: {conditions: [Available=True, Reconciled=False]}}
prometheus-operator-configuration:
  - {is: stable}
