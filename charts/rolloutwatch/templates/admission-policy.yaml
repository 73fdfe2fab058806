{{- if .Values.admissionPolicy.enabled }}
{{- $name := include "rolloutwatch.clusterWideName" . }}
# A watch borrows the controller's access, so its author must hold the same rights.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "rolloutwatch.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  # Every watch, whichever install serves it: a new label could otherwise bring an unchecked one here.
  matchConstraints:
    resourceRules:
      - apiGroups: [rolloutwatch.io]
        apiVersions: ["*"]
        resources: [rolloutwatches]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: spec-is-new
      expression: request.operation == 'CREATE' || object.spec != oldObject.spec
  variables:
    - name: references
      expression: "[object.spec.target] + (has(object.spec.requires) ? object.spec.requires : [])"
    # The plural and the scope must be derived as in src/api/reference.rs.
    - name: typed
      expression: >-
        variables.references.map(r, {
          'reference': r,
          'group': dyn(r.apiVersion.contains('/') ? r.apiVersion.split('/')[0] : ''),
          'resource': dyn({{ include "rolloutwatch.cel.resource" . | indent 12 | trim }})
        })
    - name: impliedClusterScope
      expression: >-
        ['config.openshift.io/clusteroperators', 'config.openshift.io/clusterversions',
         'machineconfiguration.openshift.io/machineconfigpools', '/nodes',
         'apiextensions.k8s.io/customresourcedefinitions', 'apiregistration.k8s.io/apiservices']
    - name: withPods
      expression: >-
        ['apps/deployments', 'apps/statefulsets', 'apps/daemonsets', 'apps/replicasets', 'batch/jobs', '/services']
    - name: withMachines
      expression: >-
        {{ include "rolloutwatch.cel.withMachines" . }}
    - name: withNodes
      expression: {{ include "rolloutwatch.cel.withNodes" . | quote }}
    # What is read for each reference. An empty namespace is the whole cluster.
    - name: reads
      expression: >-
        variables.typed.map(t, [t.reference].map(r, [t.group + '/' + t.resource].map(id, {
          'verb': has(r.name) ? 'get' : 'list',
          'group': string(t.group),
          'resource': string(t.resource),
          'name': has(r.name) ? string(r.name) : '',
          'namespace': (has(r.scope) ? r.scope == 'Cluster' : id in variables.impliedClusterScope) ? '' :
            string(r[?'namespace'].orValue(request.namespace)),
          'related': r.?absent.orValue(false) ? '' :
            id in variables.withPods ? 'pods' : id in variables.withMachines ? 'machines' : '',
          'relatedGroup': id in variables.withMachines ? string(t.group) : '',
          'nodes': has(r.nodeSelector) || (id in variables.withNodes && !r.?absent.orValue(false)) ? 'read' : ''
        })[0])[0])
    - name: orTypo
      expression: {{ include "rolloutwatch.cel.orTypo" . | quote }}
    - name: typos
      expression: >-
        variables.reads.map(r, {{ include "rolloutwatch.cel.typo" (dict "group" "r.group" "resource" "r.resource") | indent 10 | trim }})
  # An expression affords two authorizer checks and a policy 28, so there is no loop. These make 19 at most.
  validations:
    {{- $fields := list }}
    {{- range $index := until 9 }}
    {{- $field := ternary "spec.target" (printf "spec.requires[%d]" (sub $index 1)) (eq $index 0) }}
    {{- $fields = append $fields $field }}
    - reason: Forbidden
      expression: >-
        size(variables.reads) <= {{ $index }} || [variables.reads[{{ $index }}]].all(r,
          authorizer.group(r.group).resource(r.resource).namespace(r['namespace']).name(r.name).check(r.verb).allowed())
      messageExpression: >-
        variables.typos[{{ $index }}] != '' ? '{{ $field }}: ' + variables.typos[{{ $index }}] :
        [variables.reads[{{ $index }}]].map(r, '{{ $field }}: you may not ' + r.verb + ' ' + r.resource +
          (r.group == '' ? '' : '.' + r.group) + (r.name == '' ? '' : ' "' + r.name + '"') +
          (r['namespace'] == '' ? ' at cluster scope' : ' in namespace ' + r['namespace']) +
          (has(variables.references[{{ $index }}].kind) ? variables.orTypo : ''))[0]
    - reason: Forbidden
      expression: >-
        size(variables.reads) <= {{ $index }} || [variables.reads[{{ $index }}]].all(r, r.related == '' ||
          authorizer.group(r.relatedGroup).resource(r.related).namespace(r['namespace']).check('list').allowed())
      messageExpression: >-
        [variables.reads[{{ $index }}]].map(r, '{{ $field }}: you may not list ' + r.related +
          (r.relatedGroup == '' ? '' : '.' + r.relatedGroup) +
          (r['namespace'] == '' ? ' at cluster scope' : ' in namespace ' + r['namespace']) + ', which are read for it')[0]
    {{- end }}
    - reason: Forbidden
      expression: >-
        variables.reads.all(r, r.nodes == '') || authorizer.group('').resource('nodes').check('list').allowed()
      messageExpression: >-
        {{ toJson $fields }}[variables.reads.map(r, r.nodes).indexOf('read')] +
          ': you may not list nodes at cluster scope, which are read for it'
    # In case a newer CRD allows more than are checked above.
    - expression: size(variables.references) <= 9
      message: "spec.requires: at most 8 references can be checked"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "rolloutwatch.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
