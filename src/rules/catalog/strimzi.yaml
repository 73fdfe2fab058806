# Strimzi (strimzi/strimzi-kafka-operator). Only KafkaTopic was checked, against the Topic Operator's
# BatchingTopicController.java and TopicOperatorException.java.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: strimzi-kafka}
spec:
  kinds:
    - Kafka.kafka.strimzi.io
    - KafkaConnect.kafka.strimzi.io
    - KafkaConnector.kafka.strimzi.io
    - KafkaBridge.kafka.strimzi.io
    - KafkaMirrorMaker2.kafka.strimzi.io
    - KafkaUser.kafka.strimzi.io
  failing:
    - {condition: NotReady, reasons: [InvalidResourceException, InvalidConfigurationException]}
  waiting:
    - {condition: NotReady}
    - {condition: ReconciliationPaused}
  stable:
    - {condition: Ready}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: strimzi-kafka-topic}
spec:
  kinds: [KafkaTopic.kafka.strimzi.io]
  failing:
    # The other reasons, KafkaError and InternalError, may pass with a retry.
    - {condition: Ready, status: "False", reasons: [NotSupported, ResourceConflict]}
    # The older Topic Operator reports as the Cluster Operator does.
    - {condition: NotReady, reasons: [InvalidResourceException, InvalidConfigurationException]}
  waiting:
    - {condition: NotReady}
    - {condition: ReconciliationPaused}
  stable:
    - {condition: Ready}
