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

{{/*
What is wrong with a group and a resource that cannot exist, or ''. It takes the two as CEL expressions. A tenant has no
right to a mistyped kind, and would otherwise be told to ask for one.
*/}}
{{- define "rolloutwatch.cel.typo" -}}
[{'apps': ['controllerrevisions', 'daemonsets', 'deployments', 'replicasets', 'statefulsets'],
'batch': ['cronjobs', 'jobs']}].map(known, [known.filter(g, {{ .resource }} in known[g])].map(groups,
{{ .group }} in groups ? '' :
size(groups) > 0 && !{{ .group }}.contains('.') ?
'apiVersion is mistyped: ' + {{ .resource }} + ' are in ' + groups[0] + '/v1' :
{{ .group }} in known ? 'kind is mistyped: the API group ' + {{ .group }} + ' has no resource ' + {{ .resource }} : '')[0])[0]
{{- end }}

{{- define "rolloutwatch.cel.orTypo" -}}
'; if that is not the resource you mean, check apiVersion and kind for a typo, or write resource for an irregular plural'
{{- end }}
