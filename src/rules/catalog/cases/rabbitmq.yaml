rabbitmq-cluster:
  - {is: stable, status: {conditions: [AllReplicasReady=True, ClusterAvailable=True, ReconcileSuccess=True]}}
  - {is: progressing, status: {conditions: [AllReplicasReady=False, ClusterAvailable=True, ReconcileSuccess=True]}}
