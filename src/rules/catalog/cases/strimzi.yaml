strimzi-kafka:
  - {is: stable, status: {conditions: [Ready=True, Warning=True]}}
  - {is: progressing, says: Creating, status: {conditions: [NotReady=True/Creating]}}
  - {is: failing, status: {conditions: [NotReady=True/InvalidResourceException]}}
strimzi-kafka-topic:
  - {is: stable, status: {conditions: [Ready=True, Warning=True]}}
  - {is: progressing, says: Creating, status: {conditions: [NotReady=True/Creating]}}
  - {is: failing, status: {conditions: [NotReady=True/InvalidResourceException]}}
  - {is: failing, says: NotSupported, status: {conditions: [Ready=False/NotSupported]}}
  - {is: failing, says: ResourceConflict, status: {conditions: [Ready=False/ResourceConflict]}}
  - {is: progressing, says: KafkaError, status: {conditions: [Ready=False/KafkaError]}}
