{{/* The CEL that the admission policies share. */}}

{{/* The resource that the entry `r` names. It must be derived as in src/api/reference.rs. */}}
{{- define "rolloutwatch.cel.resource" -}}
has(r.resource) ? r.resource.lowerAscii() : [r.kind.lowerAscii()].map(kind,
kind == 'endpoints' ? kind :
kind.matches('(^|[^aeiou])y$') ? kind.substring(0, size(kind) - 1) + 'ies' :
kind.matches('(s|x|z|ch|sh)$') ? kind + 'es' : kind + 's')[0]
{{- end }}

{{- define "rolloutwatch.cel.withMachines" -}}
['machine.openshift.io/machinesets', 'cluster.x-k8s.io/machinesets', 'cluster.x-k8s.io/machinedeployments']
{{- end }}

{{- define "rolloutwatch.cel.withNodes" -}}
['machine.openshift.io/machinesets', 'machine.openshift.io/machines']
{{- end }}
