{{- if .Values.admissionPolicy.enabled }}
# The controller is the author of a RolloutMonitor's watches, so the monitor's own author is checked here.
{{- /* The default kinds are those of src/monitor/plan.rs. */}}
{{ include "rolloutwatch.kindsPolicy" (dict
  "root" .
  "suffix" "monitors"
  "resource" "rolloutmonitors"
  "parent" "spec"
  "defaultKinds" "[['apps', 'deployments'], ['apps', 'statefulsets'], ['apps', 'daemonsets']]"
  "noun" "workloads"
) }}
{{- end }}
