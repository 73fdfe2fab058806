# The pods of statuses.txt. Nothing listens on port 81, or on port 1 of the loopback address.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata: {name: ready, labels: &labels {test.rolloutwatch.io/listed: ""}}
    spec:
      containers: [{name: app, image: "localhost/app:1", readinessProbe: &open {tcpSocket: {port: 80}, periodSeconds: 1}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: unpullable, labels: *labels}
    spec:
      containers: [{name: app, image: "127.0.0.1:1/app:unpullable", readinessProbe: *open}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: crashing, labels: *labels}
    spec:
      containers: [{name: app, image: "localhost/app:exits-3", readinessProbe: *open}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: relapsing, labels: *labels}
    spec:
      containers: [{name: app, image: "localhost/app:exits-3.after-5", readinessProbe: *open}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: unhealthy, labels: *labels}
    spec:
      containers: [{name: app, image: "localhost/app:1", livenessProbe: &closed {tcpSocket: {port: 81}, periodSeconds: 2}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: unstarted, labels: *labels}
    spec:
      containers: [{name: app, image: "localhost/app:1", startupProbe: *closed}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: unmounted, labels: *labels}
    spec:
      containers: [{name: app, image: "localhost/app:1", volumeMounts: [{name: v, mountPath: /v}]}]
      volumes: [{name: v, secret: {secretName: unmade}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: rejected, labels: *labels}
    spec:
      containers: [{name: app, image: "localhost/app:1"}]
      securityContext: {sysctls: [{name: kernel.msgmax, value: "9000"}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: evicted, labels: *labels}
    spec:
      containers: [{name: app, image: "localhost/app:overflows", volumeMounts: [{name: scratch, mountPath: /scratch}]}]
      volumes: [{name: scratch, emptyDir: {sizeLimit: 1Mi}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: sidecar, labels: *labels}
    spec:
      restartPolicy: Never
      initContainers: [{name: helper, image: "localhost/app:1", restartPolicy: Always}]
      containers: [{name: app, image: "localhost/app:exits-3.after-5"}]
