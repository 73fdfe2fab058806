# docs/catalog.md explains the format. Each entry needs a row there, and cases in cases.yaml.

# Kubernetes

- kinds: [HorizontalPodAutoscaler.autoscaling]
  encodedConditions: metadata.annotations.autoscaling.alpha.kubernetes.io/conditions
  # Metrics are missing for a while after any rollout, so that is no failure.
  stable:
    - AbleToScale=True
    - ScalingActive=*/ValidMetricFound|ScalingDisabled

- kinds: [PodDisruptionBudget.policy]
  failing: [DisruptionAllowed=False/SyncFailed]
  stable: [status.observedGeneration=*]
  # A budget that allows no disruption may be just what was asked for.
  replicas: {desired: status.desiredHealthy, ready: status.currentHealthy}

- kinds: [VolumeSnapshot.snapshot.storage.k8s.io, VolumeSnapshotContent.snapshot.storage.k8s.io]
  # The controller retries after status.error.
  message: status.error.message
  stable: [status.readyToUse=true]

# Gateway API

- kinds: [GatewayClass.gateway.networking.k8s.io]
  failing: [Accepted=False/InvalidParameters|Unsupported|UnsupportedVersion]
  stable: [Accepted=True]

- kinds: [Gateway.gateway.networking.k8s.io]
  failing: [Accepted=False/Invalid|InvalidParameters|ListenersNotValid|UnsupportedAddress]
  stable: [Programmed=True, Accepted=True, "ResolvedRefs?=True"]
  each:
    of: status.listeners
    name: name
    oneFor: spec.listeners
    stable: ["Programmed?=True", "Accepted?=True", "ResolvedRefs?=True", "Conflicted?=False"]

- kinds:
    - HTTPRoute.gateway.networking.k8s.io
    - GRPCRoute.gateway.networking.k8s.io
    - TLSRoute.gateway.networking.k8s.io
    - TCPRoute.gateway.networking.k8s.io
    - UDPRoute.gateway.networking.k8s.io
  each:
    of: status.parents
    name: parentRef.name
    oneFor: spec.parentRefs
    stable: [Accepted=True, "ResolvedRefs?=True", "Programmed?=True", "PartiallyInvalid?=False"]

- kinds: [BackendTLSPolicy.gateway.networking.k8s.io]
  each: {of: status.ancestors, name: ancestorRef.name, stable: [Accepted=True, "ResolvedRefs?=True"]}

# Delivery

- kinds: [Rollout.argoproj.io]
  failing: [status.phase=Degraded, InvalidSpec=True, Progressing=False/ProgressDeadlineExceeded|RolloutAborted]
  waiting:
    - spec.paused=true
    - cel: size(status.pauseConditions) > 0
      says: it is paused at a step
    - cel: status.stableRS != status.currentPodHash
      says: the new revision is not promoted yet
    # Where there is a phase, it allows for old pods that are kept on purpose.
    - cel: "!has(status.phase) && status.replicas > status.updatedReplicas"
      says: old pods remain
    - cel: status.blueGreen.activeSelector != status.currentPodHash
      says: the active Service is on another revision
    - cel: metadata.annotations['rollout.argoproj.io/workload-generation'] != status.workloadObservedGeneration
      says: the workload that it refers to has changed since
  stable: ["status.phase?=Healthy", status.currentPodHash=*]
  replicas: {desired: spec.replicas, updated: status.updatedReplicas, ready: status.availableReplicas}

- kinds: [AnalysisRun.argoproj.io, Experiment.argoproj.io]
  failing: [status.phase=Failed|Error]
  stable: [status.phase=Successful]

- kinds: [ApplicationSet.argoproj.io]
  failing: [ErrorOccurred=True]
  waiting: [RolloutProgressing=True]
  stable: [ResourcesUpToDate=True]

- kinds: [Canary.flagger.app]
  failing: [status.phase=Failed]
  waiting: [spec.suspend=true]
  stable: ["Promoted?=True", status.phase=Succeeded|Initialized]

- kinds: [HelmRelease.helm.toolkit.fluxcd.io, Kustomization.kustomize.toolkit.fluxcd.io]
  # Flux retries other errors, and sets Stalled when it gives up.
  failing: [Stalled=True, Ready=False/BuildFailed]
  waiting: [spec.suspend=true, Reconciling=True]
  stable: [Ready=True]

- kinds:
    - GitRepository.source.toolkit.fluxcd.io
    - OCIRepository.source.toolkit.fluxcd.io
    - HelmChart.source.toolkit.fluxcd.io
    - Bucket.source.toolkit.fluxcd.io
  failing: [Stalled=True]
  waiting: [spec.suspend=true, Reconciling=True, FetchFailed=True]
  stable: [Ready=True]

- kinds: [HelmRepository.source.toolkit.fluxcd.io]
  statusless: spec.type=oci
  failing: [Stalled=True]
  waiting: [spec.suspend=true, Reconciling=True, FetchFailed=True]
  stable: [Ready=True]

- kinds: [Service.serving.knative.dev, Configuration.serving.knative.dev, Route.serving.knative.dev]
  failing: [ConfigurationsReady=False/RevisionFailed, Ready=False/RevisionFailed]
  stable: [Ready=True]

# Certificates, secrets and policy

- kinds: [Certificate.cert-manager.io]
  failing: [Issuing=False/Failed]
  # Ready stays True for the old certificate while the next is issued.
  waiting: [Issuing=True]
  stable: [Ready=True]

- kinds:
    - Issuer.cert-manager.io
    - ClusterIssuer.cert-manager.io
    - ExternalSecret.external-secrets.io
    - SecretStore.external-secrets.io
    - ClusterSecretStore.external-secrets.io
    - Policy.kyverno.io
    - ClusterPolicy.kyverno.io
    - NodePool.karpenter.sh
    - EC2NodeClass.karpenter.k8s.aws
  stable: [Ready=True]

- kinds: [SealedSecret.bitnami.com]
  failing: [Synced=False]
  stable: [Synced=True]

# Data

- kinds:
    - Kafka.kafka.strimzi.io
    - KafkaConnect.kafka.strimzi.io
    - KafkaConnector.kafka.strimzi.io
    - KafkaBridge.kafka.strimzi.io
    - KafkaMirrorMaker2.kafka.strimzi.io
    - KafkaTopic.kafka.strimzi.io
    - KafkaUser.kafka.strimzi.io
  failing: [NotReady=True/InvalidResourceException|InvalidConfigurationException]
  waiting: [NotReady=True, ReconciliationPaused=True]
  stable: [Ready=True]

- kinds: [Cluster.postgresql.cnpg.io]
  message: status.phaseReason
  failing: ["status.phase=Cluster is unrecoverable and needs manual intervention"]
  waiting: [cnpg.io/hibernation=True, metadata.annotations.cnpg.io/reconciliationLoop=disabled]
  stable: [status.phase=Cluster in healthy state, Ready=True]
  replicas: {desired: spec.instances, ready: status.readyInstances, total: status.instances}

- kinds: [Elasticsearch.elasticsearch.k8s.elastic.co]
  failing: [status.phase=Invalid]
  stable: [status.phase=Ready, status.health=green]
  replicas: {desired: "spec.nodeSets[].count", ready: status.availableNodes}

- kinds: [RabbitmqCluster.rabbitmq.com]
  stable: [AllReplicasReady=True, ClusterAvailable=True, ReconcileSuccess=True]

- kinds: [CephCluster.ceph.rook.io]
  failing: [status.state=Error]
  stable: ["status.phase?=Ready|Connected", status.state=Created|Connected, status.ceph.health=HEALTH_OK]

# Monitoring

- kinds:
    - Prometheus.monitoring.coreos.com
    - PrometheusAgent.monitoring.coreos.com
    - Alertmanager.monitoring.coreos.com
    - ThanosRuler.monitoring.coreos.com
  failing: [Reconciled=False]
  waiting: [spec.paused=true]
  stable: [Available=True, Reconciled=True]
  # spec.replicas is for each shard.
  replicas: {desired: status.replicas, updated: status.updatedReplicas, ready: status.availableReplicas}

- kinds: [Grafana.grafana.integreatly.org]
  message: status.lastMessage
  failing: [status.stageStatus=failed]
  stable: [status.stage=complete, status.stageStatus=success]

- kinds: [OpenTelemetryCollector.opentelemetry.io]
  statusless: spec.mode=sidecar
  stable:
    - status.scale.statusReplicas=*
    - cel: >-
        status.scale.statusReplicas ==
        string(has(status.scale.replicas) ? status.scale.replicas : 0) + '/' +
        string(has(status.scale.replicas) ? status.scale.replicas : 0)
      says: not all of its pods are ready

# Scaling and infrastructure

- kinds: [ScaledObject.keda.sh, ScaledJob.keda.sh]
  waiting: [Paused=True, Fallback=True]
  stable: [Ready=True]

- kinds: [NodeClaim.karpenter.sh]
  waiting: [Disrupting=True, DisruptionReason=True, InstanceTerminating=True]
  stable: [Ready=True]

- kinds: [Cluster.cluster.x-k8s.io]
  message: status.failureMessage
  failing: [status.phase=Failed]
  waiting: [spec.paused=true, Paused=True, RollingOut=True, ScalingUp=True, ScalingDown=True]
  # v1beta1 has Ready, and v1beta2 has Available.
  stable:
    - status.phase=Provisioned
    - Ready?=True
    - Available?=True
    - TopologyReconciled?=True
    - cel: status.conditions.exists(c, c.type in ['Ready', 'Available'])
      says: it has no Ready or Available condition yet

- kinds: [Provider.pkg.crossplane.io, Configuration.pkg.crossplane.io, Function.pkg.crossplane.io]
  stable: [Healthy=True, Installed=True]

- kinds: [VirtualMachine.kubevirt.io]
  failing: [Failure=True, status.printableStatus=CrashLoopBackOff|ErrImagePull|ImagePullBackOff|DataVolumeError]
  waiting: [Paused=True, RestartRequired=True]
  stable: [Ready=True, "status.printableStatus?=Running"]

# OpenShift

- kinds: [DeploymentConfig.apps.openshift.io]
  failing: [Progressing=False/ProgressDeadlineExceeded|RolloutCancelled]
  waiting: [spec.paused=true, ReplicaFailure=True]
  stable: [Progressing=True/NewReplicationControllerAvailable]
  replicas: {desired: spec.replicas, ready: status.availableReplicas, total: status.replicas}

- kinds: [Route.route.openshift.io]
  each: {of: status.ingress, name: routerName, stable: [Admitted=True]}

- kinds: [IngressController.operator.openshift.io]
  failing: [Admitted=False]
  waiting: [Degraded=True, Progressing=True, DeploymentRollingOut=True]
  stable: [Available=True, "DeploymentReplicasAllAvailable?=True"]

- kinds: [Subscription.operators.coreos.com]
  failing: [InstallPlanFailed=True, BundleUnpackFailed=True]
  waiting: [InstallPlanPending=True, ResolutionFailed=True, CatalogSourcesUnhealthy=True, BundleUnpacking=True]
  stable:
    - status.state=AtLatestKnown
    - cel: status.installedCSV == status.currentCSV
      says: the latest version is not installed yet
