cloudnative-pg-cluster:
  - is: stable
    spec: {instances: 2}
    status: {phase: Cluster in healthy state, instances: 2, readyInstances: 2, conditions: [Ready=True]}
  - {is: progressing, says: Switchover, status: {phase: Switchover in progress}}
  - {is: progressing, says: 2/3 ready, spec: {instances: 3}}
  - {is: failing, says: bad size, status: {phase: Invalid cluster definition, phaseReason: bad size}}
  - {is: failing, status: {phase: Cluster has incomplete or invalid image catalog}}
  - {is: progressing, says: disk space, status: {phase: Not enough disk space}}
  - {is: progressing, says: hibernation, status: {conditions: [Ready=True, cnpg.io/hibernation=True]}}
  - {is: progressing, says: disabled, metadata: {annotations: {cnpg.io/reconciliationLoop: disabled}}}
cloudnative-pg-image-catalog:
  - {is: stable}
