rook-ceph-cluster:
  - {is: stable, status: {phase: Ready, state: Created, ceph: {health: HEALTH_OK}}}
  - {is: progressing, status: {ceph: {health: HEALTH_WARN}}}
