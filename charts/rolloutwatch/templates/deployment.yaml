apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "rolloutwatch.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "rolloutwatch.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "rolloutwatch.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
      {{- /* The controller reads its sinks only as it starts, so an edit must replace the pods. */}}
      {{- if .Values.sinks }}
      {{- $_ := set $annotations "checksum/sinks" (include "rolloutwatch.sinksFile" . | sha256sum) }}
      {{- end }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "rolloutwatch.fullname" . }}
      enableServiceLinks: false
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: controller
          image: {{ include "rolloutwatch.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - controller
            - --listen
            - "[::]:8080"
            - --leader-elect
            - --lease-name
            - {{ include "rolloutwatch.fullname" . }}
            - --log-format
            - {{ .Values.logFormat }}
            {{- if include "rolloutwatch.crossNamespace" . }}
            - --cross-namespace
            {{- end }}
            {{- /* An upgrade with --reuse-values lacks the values that are new, so only false turns this off. */}}
            {{- if eq (toString .Values.ownedObjects) "false" }}
            - --no-owned-objects
            {{- end }}
            {{- with .Values.watchNamespaces }}
            - --watch-namespaces
            - {{ join "," . | quote }}
            {{- end }}
            {{- with .Values.watchSelector }}
            - --watch-selector
            - {{ quote . }}
            {{- end }}
            {{- if .Values.sinks }}
            - --sinks=/etc/rolloutwatch/sinks.yaml
            {{- end }}
            {{- if .Values.workloadMetrics }}
            - --workload-metrics
            {{- end }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .Values.containerSecurityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with include "rolloutwatch.volumeMounts" . | trim }}
          volumeMounts:
            {{- . | nindent 12 }}
          {{- end }}
      {{- with include "rolloutwatch.volumes" . | trim }}
      volumes:
        {{- . | nindent 8 }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- $ownPods := dict "matchLabels" (include "rolloutwatch.selectorLabels" $ | fromYaml) }}
        {{- range . }}
        - {{ merge (dict "labelSelector" (.labelSelector | default $ownPods)) . | toJson }}
        {{- end }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
