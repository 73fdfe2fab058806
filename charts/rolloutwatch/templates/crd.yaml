{{- /* A template rather than files in crds/, because Helm never upgrades those. */ -}}
{{- if .Values.crds.enabled }}
{{- range $path := list "files/crd.yaml" "files/rule-crd.yaml" "files/release-crd.yaml" "files/monitor-crd.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- if not $crd.spec }}
{{- fail (printf "%s is missing or unreadable; run `make generate`" $path) }}
{{- end }}
{{- $metadata := dict "labels" (include "rolloutwatch.labels" $ | fromYaml) }}
{{- if $.Values.crds.keep }}
{{- $_ := set $metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- end }}
---
{{ merge $crd (dict "metadata" $metadata) | toYaml }}
{{- end }}
{{- end }}
