{{- /* No role here lets anyone write a rule, because a rule changes the verdicts of every namespace. */ -}}
{{- $name := include "rolloutwatch.clusterWideName" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-rule-status
  labels:
    {{- include "rolloutwatch.labels" . | nindent 4 }}
rules:
  - apiGroups: [rolloutwatch.io]
    resources: [rolloutrules]
    verbs: [get, list, watch]
  - apiGroups: [rolloutwatch.io]
    resources: [rolloutrules/status]
    verbs: [update]
---
{{ include "rolloutwatch.binding" (dict "root" . "namespace" "" "suffix" "rule-status" "kind" "ClusterRole" "role" (printf "%s-rule-status" $name)) }}
{{- /* An upgrade with --reuse-values lacks the values that are new, so only false turns this off. */}}
{{- if ne (toString .Values.rbac.publicRules) "false" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-rule-reader
  labels:
    {{- include "rolloutwatch.labels" . | nindent 4 }}
rules:
  - apiGroups: [rolloutwatch.io]
    resources: [rolloutrules]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-rule-reader
  labels:
    {{- include "rolloutwatch.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}-rule-reader
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
{{- end }}
