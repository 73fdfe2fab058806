# The default values of the chart's release 0.1.0, which `helm upgrade --reuse-values` carries over. Never change them.
image:
  repository: rolloutwatch
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
replicaCount: 2
logFormat: json
admissionPolicy:
  enabled: true
crossNamespace: true
watchNamespaces: []
watchSelector: ""
crds:
  enabled: true
  keep: true
rbac:
  aggregateClusterRoles: true
  extraRules: []
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
containerSecurityContext:
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]
  readOnlyRootFilesystem: true
podAnnotations: {}
podLabels: {}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
priorityClassName: ""
topologySpreadConstraints: []
podDisruptionBudget:
  enabled: false
  maxUnavailable: 1
networkPolicy:
  enabled: false
  ingress:
    - ports: [{port: http, protocol: TCP}]
  egress:
    - ports: [{port: 443, protocol: TCP}, {port: 6443, protocol: TCP}]
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
fullnameOverride: ""
