{{- if .Values.admissionPolicy.enabled }}
# A ReleaseWatch borrows the controller's access too, but only in its own namespace.
{{- /* The default kinds are those of src/run/release/scope.rs. */}}
{{ include "rolloutwatch.kindsPolicy" (dict
  "root" .
  "suffix" "releases"
  "resource" "releasewatches"
  "parent" "spec.members"
  "defaultKinds" "[['apps', 'deployments'], ['apps', 'statefulsets'], ['apps', 'daemonsets'], ['batch', 'jobs']]"
  "noun" "members"
) }}
{{- end }}
