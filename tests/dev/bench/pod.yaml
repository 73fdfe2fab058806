# A web service as a chart would deploy it, and as a kubelet would report it.
metadata:
  labels:
    app.kubernetes.io/name: shop
    app.kubernetes.io/component: api
    app.kubernetes.io/version: 3.14.2
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: shop-1.8.0
  annotations:
    checksum/config: 0b7e1c55d2a94f6e8c3b7a1d9e5f20486c1a3e7b9d5f2c8a4e6b0d1f3a5c7e92
    prometheus.io/scrape: "true"
    prometheus.io/port: "9090"
spec:
  securityContext: {runAsNonRoot: true, fsGroup: 2000, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: api
      image: registry.example.com/shop/api:3.14.2
      args: [serve, --config=/etc/shop/config.yaml, --log-format=json]
      ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
      env:
        - {name: LOG_LEVEL, value: info}
        - {name: CACHE_URL, value: "redis://cache.example.com:6379/0"}
        - {name: TRACES_ENDPOINT, value: "http://collector.example.com:4317"}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: DATABASE_URL, valueFrom: {secretKeyRef: {name: database, key: url}}}
      resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 512Mi}}
      readinessProbe: {httpGet: {path: /ready, port: http}}
      livenessProbe: {httpGet: {path: /live, port: http}, initialDelaySeconds: 10}
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: config, mountPath: /etc/shop}, {name: scratch, mountPath: /tmp}]
  volumes: [{name: config, configMap: {name: shop}}, {name: scratch, emptyDir: {}}]
status:
  phase: Running
  hostIP: 10.0.141.17
  podIP: 10.128.2.41
  startTime: "2026-01-01T00:00:00Z"
  conditions:
    - {type: PodReadyToStartContainers, status: "True", lastTransitionTime: "2026-01-01T00:00:01Z"}
    - {type: Initialized, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:05Z"}
    - {type: ContainersReady, status: "True", lastTransitionTime: "2026-01-01T00:00:05Z"}
    - {type: PodScheduled, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  containerStatuses:
    - name: api
      image: registry.example.com/shop/api:3.14.2
      imageID: registry.example.com/shop/api@sha256:4c1e9a7b3d5f20864e6a8c0b2d4f61937a5c3e1b9d7f50284c6e8a0b2d4f6193
      containerID: containerd://9d3b7f1a5c8e20464a6c8e0b1d3f57928b4d6f0a2c4e68135a7c9e1b3d5f7092
      ready: true
      started: true
      restartCount: 0
      state: {running: {startedAt: "2026-01-01T00:00:02Z"}}
