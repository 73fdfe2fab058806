# Rook (rook/rook). The rule was not checked against its source.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: rook-ceph-cluster}
spec:
  kinds: [CephCluster.ceph.rook.io]
  failing:
    - {field: status.state, values: [Error]}
  stable:
    - {field: status.phase, values: [Ready, Connected], optional: true}
    - {field: status.state, values: [Created, Connected]}
    - {field: status.ceph.health, values: [HEALTH_OK]}
