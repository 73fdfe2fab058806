# Test cases, under the first kind of each entry. A case is merged over the first of its list, and `says` is part of
# the message. A condition is Type=Status/Reason@generation; the object is at generation 1.

HorizontalPodAutoscaler.autoscaling:
  - {is: stable, status: {conditions: [AbleToScale=True, ScalingActive=True/ValidMetricFound]}}
  - {is: stable, status: {conditions: [AbleToScale=True, ScalingActive=False/ScalingDisabled]}}
  - {is: progressing, says: NoMetric, status: {conditions: [AbleToScale=True, ScalingActive=False/NoMetric]}}
  - is: progressing
    says: AbleToScale=False
    metadata: {annotations: {autoscaling.alpha.kubernetes.io/conditions: '[{"type":"AbleToScale","status":"False"}]'}}
PodDisruptionBudget.policy:
  - {is: stable, status: {observedGeneration: 1, desiredHealthy: 2, currentHealthy: 2}}
  - {is: progressing, says: 1/2 ready, status: {currentHealthy: 1}}
  - {is: failing, status: {conditions: [DisruptionAllowed=False/SyncFailed]}}
VolumeSnapshot.snapshot.storage.k8s.io:
  - {is: stable, status: {readyToUse: true}}
  - {is: progressing, says: no space, status: {readyToUse: false, error: {message: no space}}}
GatewayClass.gateway.networking.k8s.io:
  - {is: stable, status: {conditions: [Accepted=True]}}
  - {is: failing, status: {conditions: [Accepted=False/InvalidParameters]}}
Gateway.gateway.networking.k8s.io:
  - is: stable
    status: {conditions: [Accepted=True, Programmed=True], listeners: [{name: web, conditions: [Programmed=True]}]}
  - {is: progressing, says: "web: ResolvedRefs", status: {listeners: [{name: web, conditions: [ResolvedRefs=False]}]}}
  - {is: progressing, says: earlier generation, status: {conditions: [Accepted=True@0, Programmed=True]}}
HTTPRoute.gateway.networking.k8s.io:
  - {is: stable, spec: {parentRefs: [{name: a}]}, status: {parents: [{conditions: [Accepted=True]}]}}
  - {is: stable, status: {parents: [{conditions: [Accepted=False@0]}, {conditions: [Accepted=True]}]}}
  - {is: progressing, says: 0 of 1, status: {parents: [{conditions: [Accepted=True@0]}]}}
  - {is: progressing, says: 1 of 2, spec: {parentRefs: [{name: a}, {name: b}]}}
  - {is: progressing, says: "a: Accepted", status: {parents: [{parentRef: {name: a}, conditions: [Accepted=False]}]}}
BackendTLSPolicy.gateway.networking.k8s.io:
  - {is: stable, status: {ancestors: [{conditions: [Accepted=True]}]}}
  - {is: progressing, status: {ancestors: [{conditions: [Accepted=True]}, {conditions: [Accepted=True@0]}]}}
Rollout.argoproj.io:
  - is: stable
    spec: {replicas: 2}
    status: {phase: Healthy, currentPodHash: b, stableRS: b, replicas: 2, updatedReplicas: 2, availableReplicas: 2}
  - {is: progressing, says: not promoted, status: {stableRS: a}}
  - {is: progressing, says: paused at a step, status: {phase: Paused, pauseConditions: [{reason: Step}]}}
  - {is: progressing, says: old pods, status: {phase: null, replicas: 3}}
  - {is: progressing, says: generation 0, status: {phase: Degraded, observedGeneration: "0"}}
  - {is: failing, says: aborted, status: {phase: Degraded, message: aborted}}
AnalysisRun.argoproj.io:
  - {is: stable, status: {phase: Successful}}
  - {is: progressing, says: not Successful, status: {phase: Running}}
  - {is: failing, status: {phase: Error}}
ApplicationSet.argoproj.io:
  - {is: stable, status: {conditions: [ResourcesUpToDate=True]}}
  - {is: progressing, status: {conditions: [ResourcesUpToDate=True, RolloutProgressing=True]}}
Canary.flagger.app:
  - {is: stable, status: {phase: Succeeded}}
  - {is: progressing, status: {phase: Promoting}}
  - {is: failing, status: {phase: Failed}}
HelmRelease.helm.toolkit.fluxcd.io:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, says: suspend, spec: {suspend: true}}
  - {is: progressing, status: {conditions: [Ready=False, Stalled=True@0]}}
  - {is: failing, says: RetriesExceeded, status: {conditions: [Ready=False, Stalled=True/RetriesExceeded]}}
GitRepository.source.toolkit.fluxcd.io:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, status: {conditions: [Ready=False, FetchFailed=True]}}
HelmRepository.source.toolkit.fluxcd.io:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: stable, spec: {type: oci}, status: {conditions: []}}
  - {is: progressing, says: no Ready condition, status: {conditions: []}}
Service.serving.knative.dev:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: failing, status: {conditions: [Ready=False/RevisionFailed]}}
Certificate.cert-manager.io:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, says: Issuing, status: {conditions: [Ready=True, Issuing=True]}}
  - {is: failing, status: {conditions: [Ready=True, Issuing=False/Failed]}}
Issuer.cert-manager.io:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, status: {conditions: [Ready=False]}}
SealedSecret.bitnami.com:
  - {is: stable, status: {conditions: [Synced=True]}}
  - {is: failing, status: {conditions: [Synced=False]}}
Kafka.kafka.strimzi.io:
  - {is: stable, status: {conditions: [Ready=True, Warning=True]}}
  - {is: progressing, says: Creating, status: {conditions: [NotReady=True/Creating]}}
  - {is: failing, status: {conditions: [NotReady=True/InvalidResourceException]}}
Cluster.postgresql.cnpg.io:
  - is: stable
    spec: {instances: 2}
    status: {phase: Cluster in healthy state, instances: 2, readyInstances: 2, conditions: [Ready=True]}
  - {is: progressing, says: Switchover, status: {phase: Switchover in progress}}
  - {is: progressing, says: 2/3 ready, spec: {instances: 3}}
Elasticsearch.elasticsearch.k8s.elastic.co:
  - {is: stable, spec: {nodeSets: [{count: 1}, {count: 2}]}, status: {phase: Ready, health: green, availableNodes: 3}}
  - {is: progressing, says: 2/3 ready, status: {availableNodes: 2}}
  - {is: progressing, says: not green, status: {health: yellow}}
RabbitmqCluster.rabbitmq.com:
  - {is: stable, status: {conditions: [AllReplicasReady=True, ClusterAvailable=True, ReconcileSuccess=True]}}
  - {is: progressing, status: {conditions: [AllReplicasReady=False, ClusterAvailable=True, ReconcileSuccess=True]}}
CephCluster.ceph.rook.io:
  - {is: stable, status: {phase: Ready, state: Created, ceph: {health: HEALTH_OK}}}
  - {is: progressing, status: {ceph: {health: HEALTH_WARN}}}
Prometheus.monitoring.coreos.com:
  - is: stable
    status: {conditions: [Available=True, Reconciled=True], replicas: 2, updatedReplicas: 2, availableReplicas: 2}
  - {is: progressing, says: 1/2 updated, status: {updatedReplicas: 1}}
Grafana.grafana.integreatly.org:
  - {is: stable, status: {stage: complete, stageStatus: success}}
  - {is: progressing, status: {stage: service}}
  - {is: failing, says: bad host, status: {stageStatus: failed, lastMessage: bad host}}
OpenTelemetryCollector.opentelemetry.io:
  - {is: stable, status: {scale: {replicas: 4, statusReplicas: 4/4}}}
  - {is: progressing, says: not all, status: {scale: {statusReplicas: 3/4}}}
ScaledObject.keda.sh:
  - {is: stable, status: {conditions: [Ready=True, Active=False]}}
  - {is: progressing, status: {conditions: [Ready=True, Fallback=True]}}
NodeClaim.karpenter.sh:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, status: {conditions: [Ready=True, InstanceTerminating=True]}}
Cluster.cluster.x-k8s.io:
  - {is: stable, status: {phase: Provisioned, conditions: [Available=True]}}
  - {is: progressing, says: no Ready or Available, status: {conditions: []}}
  - {is: progressing, status: {conditions: [Available=True, RollingOut=True]}}
Provider.pkg.crossplane.io:
  - {is: stable, status: {conditions: [Installed=True, Healthy=True]}}
  - {is: progressing, status: {conditions: [Installed=True, Healthy=Unknown]}}
VirtualMachine.kubevirt.io:
  - {is: stable, status: {printableStatus: Running, conditions: [Ready=True]}}
  - {is: progressing, status: {conditions: [Ready=True, RestartRequired=True]}}
  - {is: failing, status: {printableStatus: ImagePullBackOff}}
DeploymentConfig.apps.openshift.io:
  - is: stable
    status: {replicas: 1, availableReplicas: 1, conditions: [Progressing=True/NewReplicationControllerAvailable]}
  - {is: progressing, says: surplus, status: {replicas: 2}}
  - {is: progressing, status: {conditions: [Progressing=True/ReplicationControllerUpdated]}}
Route.route.openshift.io:
  - {is: stable, status: {ingress: [{conditions: [Admitted=True]}]}}
  - {is: progressing, says: edge, status: {ingress: [{routerName: edge, conditions: [Admitted=False]}]}}
IngressController.operator.openshift.io:
  - {is: stable, status: {conditions: [Available=True]}}
  - {is: progressing, status: {conditions: [Available=True, Degraded=True]}}
Subscription.operators.coreos.com:
  - {is: stable, status: {state: AtLatestKnown, installedCSV: v2, currentCSV: v2}}
  - {is: progressing, says: not installed, status: {installedCSV: v1}}
  - {is: failing, status: {conditions: [InstallPlanFailed=True]}}
