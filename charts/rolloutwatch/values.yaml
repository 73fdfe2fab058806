# No image is published. Build the project's Dockerfile, push the result to a registry that your
# cluster can pull from, and name it here.
image:
  # The image without its tag, such as registry.example.com/rolloutwatch.
  repository: rolloutwatch
  # Empty means the chart's appVersion.
  tag: ""
  # Such as sha256:0123...; when set, it decides which image runs, whatever the tag points to.
  digest: ""
  pullPolicy: IfNotPresent

# Secrets in the release's namespace for pulling the image, each as {name: ...}.
imagePullSecrets: []

# One replica holds a Lease and writes; the others keep the same caches, and stand by.
replicaCount: 2

# json or text.
logFormat: json

admissionPolicy:
  # Admit a watch or a monitor only if its author may read what it refers to. Needs Kubernetes 1.30
  # or later. When false, crossNamespace has no effect, and the edit and admin roles may write neither.
  enabled: true

# Serve watches that refer to other namespaces or to cluster-scoped objects, such as Nodes and
# ClusterOperators. When false, a watch sees only its own namespace.
crossNamespace: true

# Judge a custom resource together with the workloads that it owns, and name the Nodes that hold up a
# MachineConfigPool. A watch's author needs no right to those, so a status shows only their names,
# counts, reasons and exit codes. When false, they are not read, and an operator that reports success
# too early is believed.
ownedObjects: true

# Serve only the watches in these namespaces, which must exist. The controller gets rights in them
# alone, apart from those to RolloutRules, so crossNamespace has no effect. Empty means all.
watchNamespaces: []

# Serve only the watches whose labels match, such as shard=a. Empty means all.
watchSelector: ""

# Where verdicts can be sent. Watches and monitors choose these by name. An edit restarts the pods.
#
#   sinks:
#     - name: audit
#       # CloudEvents or Slack.
#       type: CloudEvents
#       url: https://audit.example.com/hook
#       # Sign each message with the key in this file.
#       signingKeyFile: /secrets/audit/key
#     - name: team-chat
#       type: Slack
#       # In place of url, this keeps a secret URL out of the values.
#       urlFile: /secrets/chat/url
#       # Only these namespaces may use the sink. Without the field, all may.
#       namespaces: [shop]
#
# For a path /secrets/NAME/KEY, the chart mounts that key of the Secret NAME in the release's namespace.
sinks: []

# Export metrics for each workload that a RolloutMonitor covers. Their labels name namespaces and
# workloads, and whoever can reach the metrics port can read them.
workloadMetrics: false

# Environment variables for the controller, as in a container's spec. A value /secrets/NAME/KEY is
# mounted as for a sink. These send notifications through a proxy, and trust a private CA for them:
#
#   extraEnv:
#     - {name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}
#     - {name: SSL_CERT_FILE, value: /secrets/private-ca/ca.crt}
extraEnv: []

crds:
  # Install the CRDs, and upgrade them with the chart. Of several installs, only one may.
  enabled: true
  # Leave the CRDs in place on uninstall. Deleting them deletes every watch, monitor and rule.
  keep: true

rbac:
  # Let the view role read watches and monitors, and the edit and admin roles write them.
  aggregateClusterRoles: true
  # Let every authenticated user read RolloutRules, so that the command judges as the controller does.
  publicRules: true
  # The controller may read what the `view` ClusterRole may, and the kinds with built-in code.
  # List further kinds here; the chart adds the verbs get, list and watch, and refuses a rule that
  # covers Secrets.
  #
  #   extraRules:
  #     - apiGroups: [cert-manager.io]
  #       resources: [certificates]
  #
  # The controller also gains the rules of any ClusterRole with the label
  # rolloutwatch.io/aggregate-to-controller: "true", which needs no upgrade of the release.
  extraRules: []

# Each replica's requests and limits. The requests cover the measured peak of 10,000 watches in a
# cluster of 30,000 pods; docs/reference/performance.md says how memory grows from there.
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi

# These two meet the restricted Pod Security profile. They name no user ID, so that OpenShift can
# assign one; elsewhere the image's own non-root user applies.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
containerSecurityContext:
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]
  readOnlyRootFilesystem: true

# Added to the controller's pod.
podAnnotations: {}
podLabels: {}

# Where the controller's pod runs, and at what priority; as in a pod's spec.
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
priorityClassName: ""
# A constraint with no labelSelector gets one for this release's pods.
topologySpreadConstraints: []

podDisruptionBudget:
  # Limit how many replicas a drain evicts at once.
  enabled: false
  # A count or a percentage.
  maxUnavailable: 1

networkPolicy:
  # Allow the controller's pods only the traffic below; the rules are as in a NetworkPolicy.
  enabled: false
  # Metrics and probes, from anywhere. Add `from` to admit only your Prometheus.
  ingress:
    - ports: [{port: http, protocol: TCP}]
  # The apiserver's usual ports. Add `to` to name its addresses.
  egress:
    - ports: [{port: 443, protocol: TCP}, {port: 6443, protocol: TCP}]
  # The way to the sinks, if there are any. Empty means any address, on the port of each url and on
  # 443 for a urlFile. Set it for a proxy, or for a Service whose pods listen on another port.
  sinkEgress: []
  # The way to DNS, if there are sinks. Empty means any address, on 53 and on OpenShift's 5353.
  dnsEgress: []

serviceMonitor:
  # Have the Prometheus Operator scrape /metrics. Needs its CRDs.
  enabled: false
  # The time between scrapes.
  interval: 30s
  # The labels by which your Prometheus selects ServiceMonitors.
  labels: {}

prometheusRule:
  # Install the alerts in files/alerts.yaml. Needs the Prometheus Operator's CRDs.
  enabled: false
  # The labels by which your Prometheus selects rules.
  labels: {}

dashboard:
  # Install files/dashboard.json in a ConfigMap.
  enabled: false
  # The labels by which Grafana's sidecar finds dashboards.
  labels:
    grafana_dashboard: "1"

# Replaces the name of the Deployment, Service, ServiceAccount and Lease, and the prefix of the roles' names.
fullnameOverride: ""
