{{- define "rolloutwatch.fullname" -}}
{{- $default := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- .Values.fullnameOverride | default $default | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- /* For objects outside the release's namespace, where a release of the same name may have its own. */ -}}
{{- define "rolloutwatch.clusterWideName" -}}
{{- $name := include "rolloutwatch.fullname" . -}}
{{- $name }}{{ if ne $name .Release.Namespace }}.{{ .Release.Namespace }}{{ end -}}
{{- end -}}

{{- define "rolloutwatch.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "rolloutwatch.labels" -}}
{{ include "rolloutwatch.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{- define "rolloutwatch.image" -}}
{{- $tag := .Values.image.tag -}}
{{- /* A values file gives numbers as floats, and a long one would print with an exponent. */ -}}
{{- if kindIs "float64" $tag }}{{ $tag = int64 $tag }}{{ end -}}
{{- .Values.image.repository }}:{{ $tag | default .Chart.AppVersion }}
{{- with .Values.image.digest }}@{{ . }}{{ end -}}
{{- end -}}

{{- define "rolloutwatch.metadata" -}}
name: {{ include "rolloutwatch.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "rolloutwatch.labels" . | nindent 2 }}
{{- end -}}

{{- /* Not empty if watches may refer outside their own namespace. */ -}}
{{- define "rolloutwatch.crossNamespace" -}}
{{- if and .Values.crossNamespace .Values.admissionPolicy.enabled (not .Values.watchNamespaces) }}true{{ end -}}
{{- end -}}

{{- /* Grants the controller the .kind named .role, in .namespace or else everywhere. The name ends in .suffix. */ -}}
{{- define "rolloutwatch.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not .namespace }}Cluster{{ end }}RoleBinding
metadata:
  name: {{ include "rolloutwatch.clusterWideName" .root }}-{{ .suffix }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "rolloutwatch.labels" .root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .role }}
subjects:
  - kind: ServiceAccount
    name: {{ include "rolloutwatch.fullname" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end -}}
