apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "rolloutwatch.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "rolloutwatch.labels" . | nindent 4 }}
