{{- $name := include "rolloutwatch.clusterWideName" . -}}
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
{{- /* Once for each chosen namespace, or else once for the whole cluster. */}}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $place := dict "root" $ "namespace" $namespace "kind" "ClusterRole" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}-controller
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "rolloutwatch.labels" $ | nindent 4 }}
rules:
  # Deletion serves ttlSecondsAfterFinished, and a monitor's historyLimit and maxAge.
  - apiGroups: [rolloutwatch.io]
    resources: [rolloutwatches, releasewatches]
    verbs: [get, list, watch, delete]
  - apiGroups: [rolloutwatch.io]
    resources: [rolloutmonitors]
    verbs: [get, list, watch]
  # A monitor gets a watch for each rollout. The admission policy checks those against the rights below.
  - apiGroups: [rolloutwatch.io]
    resources: [rolloutwatches]
    verbs: [create]
  - apiGroups: [rolloutwatch.io]
    resources: [rolloutwatches/status, releasewatches/status, rolloutmonitors/status]
    verbs: [update]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  # The kinds with built-in rules, and the related objects that those rules read.
  - apiGroups: [""]
    resources: [events, persistentvolumeclaims, pods, services]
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
  - apiGroups: [machine.openshift.io]
    resources: [machines, machinesets]
    verbs: [get, list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machines, machinesets]
    verbs: [get, list, watch]
  {{- if not $namespace }}
  - apiGroups: [""]
    resources: [nodes]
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
  - apiGroups: [operator.openshift.io]
    resources: [etcds, kubeapiservers, kubecontrollermanagers, kubeschedulers]
    verbs: [get, list, watch]
  {{- end }}
  {{- range $index, $rule := $.Values.rbac.extraRules }}
  {{- if and (or (has "" .apiGroups) (has "*" .apiGroups)) (or (has "secrets" .resources) (has "*" .resources)) }}
  {{- fail (printf "rbac.extraRules[%d] covers Secrets, which the controller must not read; name the API groups and resources that you watch" $index) }}
  {{- end }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [get, list, watch]
  {{- end }}
---
{{ include "rolloutwatch.binding" (merge (dict "suffix" "controller" "kind" $kind "role" (printf "%s-controller" $name)) $place) }}
---
{{ include "rolloutwatch.binding" (merge (dict "suffix" "aggregated" "role" (printf "%s-aggregated" $name)) $place) }}
---
{{ include "rolloutwatch.binding" (merge (dict "suffix" "view" "role" "view") $place) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-lease
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "rolloutwatch.labels" . | nindent 4 }}
rules:
  # RBAC cannot limit creation to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "rolloutwatch.fullname" . }}]
    verbs: [get, list, watch, update]
---
{{ include "rolloutwatch.binding" (dict "root" . "namespace" .Release.Namespace "suffix" "lease" "kind" "Role" "role" (printf "%s-lease" $name)) }}
