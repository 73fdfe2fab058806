{{- if .Values.networkPolicy.enabled }}
{{- $egress := .Values.networkPolicy.egress | default list }}
{{- if .Values.sinks }}
  {{- /* A policy sees the port of the pod behind a Service, which for OpenShift's DNS is 5353. */}}
  {{- $dnsPorts := list }}
  {{- range $port := list 53 5353 }}
    {{- $dnsPorts = concat $dnsPorts (list (dict "port" $port "protocol" "UDP") (dict "port" $port "protocol" "TCP")) }}
  {{- end }}
  {{- $sinkPorts := list }}
  {{- range .Values.sinks }}
    {{- /* The chart cannot read a urlFile, so it assumes HTTPS. */}}
    {{- $port := 443 }}
    {{- with .url }}{{ $port = include "rolloutwatch.urlPort" . | atoi }}{{ end }}
    {{- $sinkPorts = append $sinkPorts (dict "port" $port "protocol" "TCP") | uniq }}
  {{- end }}
  {{- $egress = concat $egress (.Values.networkPolicy.dnsEgress | default (list (dict "ports" $dnsPorts))) }}
  {{- $egress = concat $egress (.Values.networkPolicy.sinkEgress | default (list (dict "ports" $sinkPorts))) }}
{{- end }}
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
  egress: {{ toJson $egress }}
{{- end }}
