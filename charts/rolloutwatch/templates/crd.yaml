{{- /* A template rather than a file in crds/, because Helm never upgrades those. */ -}}
{{- if .Values.crds.enabled }}
{{- $crd := .Files.Get "files/crd.yaml" | fromYaml }}
{{- if not $crd.spec }}
{{- fail "files/crd.yaml is missing or unreadable; run `make generate`" }}
{{- end }}
{{- $metadata := dict "labels" (include "rolloutwatch.labels" . | fromYaml) }}
{{- if .Values.crds.keep }}
{{- $_ := set $metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- end }}
{{- merge $crd (dict "metadata" $metadata) | toYaml }}
{{- end }}
