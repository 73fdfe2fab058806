{{- /*
The admission policy, with its binding, of a resource that lists kinds to read in its own namespace. It takes:

  root          the chart's context
  suffix        the end of the policy's name
  resource      the plural of the resource to check
  parent        the path of the field that holds `kinds`
  defaultKinds  the group and plural of each kind that is read if `kinds` is empty, in CEL
  noun          what a refusal calls the objects of those kinds
*/ -}}
{{- define "rolloutwatch.kindsPolicy" -}}
{{- $name := printf "%s-%s" (include "rolloutwatch.clusterWideName" .root) .suffix -}}
{{- $parent := .parent -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "rolloutwatch.labels" .root | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [rolloutwatch.io]
        apiVersions: ["*"]
        resources: [{{ .resource }}]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: spec-is-new
      expression: request.operation == 'CREATE' || object.spec != oldObject.spec
  variables:
    # The default must be the same as the controller's.
    - name: kinds
      expression: >-
        has(object.{{ $parent }}.kinds) && size(object.{{ $parent }}.kinds) > 0 ?
          object.{{ $parent }}.kinds.map(r, [
            string(r.apiVersion.contains('/') ? r.apiVersion.split('/')[0] : ''),
            string({{ include "rolloutwatch.cel.resource" . | indent 12 | trim }})
          ]) :
          {{ .defaultKinds }}
    - name: ids
      expression: variables.kinds.map(k, k[0] + '/' + k[1])
    - name: orTypo
      expression: {{ include "rolloutwatch.cel.orTypo" . | quote }}
    - name: typos
      expression: >-
        variables.kinds.map(k, {{ include "rolloutwatch.cel.typo" (dict "group" "k[0]" "resource" "k[1]") | indent 10 | trim }})
  # An expression affords two authorizer checks and a policy 28, so there is no loop. These make 20 at most.
  validations:
    - expression: "!('/secrets' in variables.ids)"
      message: "{{ $parent }}.kinds: the controller never reads Secrets"
    # In case a newer CRD allows more than are checked below.
    - expression: size(variables.kinds) <= 16
      message: "{{ $parent }}.kinds: at most 16 kinds can be checked"
    {{- range $index := until 16 }}
    - reason: Forbidden
      expression: >-
        size(variables.kinds) <= {{ $index }} || [variables.kinds[{{ $index }}]].all(k,
          authorizer.group(k[0]).resource(k[1]).namespace(request.namespace).check('list').allowed())
      messageExpression: >-
        variables.typos[{{ $index }}] != '' ? '{{ $parent }}.kinds[{{ $index }}]: ' + variables.typos[{{ $index }}] :
        [variables.kinds[{{ $index }}]].map(k, '{{ $parent }}.kinds[{{ $index }}]: you may not list ' + k[1] +
          (k[0] == '' ? '' : '.' + k[0]) + ' in namespace ' + request.namespace + variables.orTypo)[0]
    {{- end }}
    - reason: Forbidden
      expression: authorizer.group('').resource('pods').namespace(request.namespace).check('list').allowed()
      messageExpression: >-
        '{{ $parent }}: you may not list pods in namespace ' + request.namespace + ', which are read for the {{ $.noun }}'
    {{- range $group := list "machine.openshift.io" "cluster.x-k8s.io" }}
    - reason: Forbidden
      expression: >-
        !variables.ids.exists(id, id.startsWith('{{ $group }}/') && id in {{ include "rolloutwatch.cel.withMachines" $ }}) ||
          authorizer.group('{{ $group }}').resource('machines').namespace(request.namespace).check('list').allowed()
      messageExpression: >-
        '{{ $parent }}: you may not list machines.{{ $group }} in namespace ' + request.namespace + ', which are read for the {{ $.noun }}'
    {{- end }}
    - reason: Forbidden
      expression: >-
        !variables.ids.exists(id, id in {{ include "rolloutwatch.cel.withNodes" . }}) ||
          authorizer.group('').resource('nodes').check('list').allowed()
      message: "{{ $parent }}: you may not list nodes at cluster scope, which are read for the {{ $.noun }}"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "rolloutwatch.labels" .root | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
