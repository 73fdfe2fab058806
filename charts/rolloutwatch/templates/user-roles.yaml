{{- if .Values.rbac.aggregateClusterRoles }}
{{- $name := include "rolloutwatch.clusterWideName" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view
  labels:
    {{- include "rolloutwatch.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [rolloutwatch.io]
    resources: [rolloutwatches, releasewatches, rolloutmonitors]
    verbs: [get, list, watch]
{{- /* Without the policy, writing a watch or a monitor lends the controller's access unchecked. */}}
{{- if .Values.admissionPolicy.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-edit
  labels:
    {{- include "rolloutwatch.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  # Not the status: whoever writes that can forge a verdict.
  - apiGroups: [rolloutwatch.io]
    resources: [rolloutwatches, releasewatches, rolloutmonitors]
    verbs: [create, update, patch, delete, deletecollection]
{{- end }}
{{- end }}
