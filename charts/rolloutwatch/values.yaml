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

# Serve watches that refer to other namespaces or to cluster-scoped objects, such as Nodes and
# ClusterOperators. Whoever may create a RolloutWatch can then learn the state of anything that the
# controller may read. When false, a watch sees only its own namespace.
crossNamespace: true

crds:
  # Install the RolloutWatch CRD, and upgrade it with the chart.
  enabled: true
  # Leave the CRD in place on uninstall. Deleting it deletes every RolloutWatch.
  keep: true

rbac:
  # The controller may read what the `view` ClusterRole may, and the kinds that it has rules for.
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

# The controller's requests and limits. Its memory grows with the objects being watched.
resources:
  requests:
    cpu: 10m
    memory: 64Mi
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

# Replaces the name of the Deployment and the ServiceAccount, and the prefix of the roles' names.
fullnameOverride: ""
