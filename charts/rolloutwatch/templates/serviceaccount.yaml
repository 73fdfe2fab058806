apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "rolloutwatch.metadata" . | nindent 2 }}
