{{- $name := include "rolloutwatch.fullname" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-controller
  labels:
    {{- include "rolloutwatch.labels" . | nindent 4 }}
rules:
  # Deletion serves ttlSecondsAfterFinished.
  - apiGroups: [rolloutwatch.io]
    resources: [rolloutwatches]
    verbs: [get, list, watch, delete]
  - apiGroups: [rolloutwatch.io]
    resources: [rolloutwatches/status]
    verbs: [update, patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # The kinds with built-in rules, and the related objects that those rules read.
  - apiGroups: [""]
    resources: [events, nodes, persistentvolumeclaims, pods, services]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch]
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators, clusterversions]
    verbs: [get, list, watch]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigpools]
    verbs: [get, list, watch]
  - apiGroups: [machine.openshift.io]
    resources: [machines, machinesets]
    verbs: [get, list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machines, machinesets]
    verbs: [get, list, watch]
  {{- range $index, $rule := .Values.rbac.extraRules }}
  {{- if and (or (has "" .apiGroups) (has "*" .apiGroups)) (or (has "secrets" .resources) (has "*" .resources)) }}
  {{- fail (printf "rbac.extraRules[%d] covers Secrets, which the controller must not read; name the API groups and resources that you watch" $index) }}
  {{- end }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [get, list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-aggregated
  labels:
    {{- include "rolloutwatch.labels" . | nindent 4 }}
# Kubernetes fills in the rules. Even an empty list here would contend with it on every apply.
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        rolloutwatch.io/aggregate-to-controller: "true"
---
{{ include "rolloutwatch.binding" (dict "root" . "suffix" "controller" "role" (printf "%s-controller" $name)) }}
---
{{ include "rolloutwatch.binding" (dict "root" . "suffix" "aggregated" "role" (printf "%s-aggregated" $name)) }}
---
{{ include "rolloutwatch.binding" (dict "root" . "suffix" "view" "role" "view") }}
