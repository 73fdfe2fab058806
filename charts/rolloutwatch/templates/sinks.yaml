{{- if .Values.sinks }}
# This is a Secret because a sink's URL may hold a token.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "rolloutwatch.fullname" . }}-sinks
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "rolloutwatch.labels" . | nindent 4 }}
data:
  sinks.yaml: {{ include "rolloutwatch.sinksFile" . | b64enc | quote }}
{{- end }}
