# RabbitMQ's Cluster Operator (rabbitmq/cluster-operator). The rule was not checked against its source.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: rabbitmq-cluster}
spec:
  kinds: [RabbitmqCluster.rabbitmq.com]
  stable:
    - {condition: AllReplicasReady}
    - {condition: ClusterAvailable}
    - {condition: ReconcileSuccess}
