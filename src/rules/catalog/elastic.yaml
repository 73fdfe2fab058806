# Elastic Cloud on Kubernetes (elastic/cloud-on-k8s). The rule was not checked against its source.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: elastic-elasticsearch}
spec:
  kinds: [Elasticsearch.elasticsearch.k8s.elastic.co]
  failing:
    - {field: status.phase, values: [Invalid]}
  stable:
    - {field: status.phase, values: [Ready]}
    - {field: status.health, values: [green]}
  replicas: {desired: "spec.nodeSets[].count", ready: status.availableNodes}
