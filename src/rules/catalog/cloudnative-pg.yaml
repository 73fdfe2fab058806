# CloudNativePG (cloudnative-pg/cloudnative-pg). The failing phases were checked against api/v1/cluster_types.go and
# internal/controller/cluster_controller.go and cluster_image.go, and the catalogs against their types in api/v1.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: cloudnative-pg-cluster}
spec:
  kinds: [Cluster.postgresql.cnpg.io]
  message: status.phaseReason
  # The operator retries after a plugin's error, a full disk or an object that it cannot create, so those only block.
  failing:
    - field: status.phase
      values:
        - Cluster is unrecoverable and needs manual intervention
        - Invalid cluster definition
        - Cluster has incomplete or invalid image catalog
        - Cluster cannot execute instance online upgrade due to missing architecture binary
  waiting:
    - {condition: cnpg.io/hibernation}
    - {field: metadata.annotations.cnpg.io/reconciliationLoop, values: [disabled]}
  stable:
    - {field: status.phase, values: [Cluster in healthy state]}
    - {condition: Ready}
  replicas: {desired: spec.instances, ready: status.readyInstances, total: status.instances}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: cloudnative-pg-image-catalog}
spec:
  kinds: [ImageCatalog.postgresql.cnpg.io, ClusterImageCatalog.postgresql.cnpg.io]
  statusless: {}
