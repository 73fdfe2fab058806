{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "rolloutwatch.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "rolloutwatch.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress: {{ toJson (.Values.networkPolicy.ingress | default list) }}
  egress: {{ toJson (.Values.networkPolicy.egress | default list) }}
{{- end }}
