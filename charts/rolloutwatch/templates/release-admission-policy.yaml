{{- if .Values.admissionPolicy.enabled }}
{{- $name := printf "%s-releases" (include "rolloutwatch.clusterWideName" .) }}
# A ReleaseWatch borrows the controller's access too, but only in its own namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "rolloutwatch.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [rolloutwatch.io]
        apiVersions: ["*"]
        resources: [releasewatches]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: spec-is-new
      expression: request.operation == 'CREATE' || object.spec != oldObject.spec
  variables:
    # The default must be that of src/run/release/scope.rs.
    - name: kinds
      expression: >-
        has(object.spec.members.kinds) && size(object.spec.members.kinds) > 0 ?
          object.spec.members.kinds.map(r, [
            string(r.apiVersion.contains('/') ? r.apiVersion.split('/')[0] : ''),
            string({{ include "rolloutwatch.cel.resource" . | indent 12 | trim }})
          ]) :
          [['apps', 'deployments'], ['apps', 'statefulsets'], ['apps', 'daemonsets'], ['batch', 'jobs']]
    - name: ids
      expression: variables.kinds.map(k, k[0] + '/' + k[1])
  # An expression affords two authorizer checks and a policy 28, so there is no loop. These make 20 at most.
  validations:
    - expression: "!('/secrets' in variables.ids)"
      message: "spec.members.kinds: the controller never reads Secrets"
    # In case a newer CRD allows more than are checked below.
    - expression: size(variables.kinds) <= 16
      message: "spec.members.kinds: at most 16 kinds can be checked"
    {{- range $index := until 16 }}
    - reason: Forbidden
      expression: >-
        size(variables.kinds) <= {{ $index }} || [variables.kinds[{{ $index }}]].all(k,
          authorizer.group(k[0]).resource(k[1]).namespace(request.namespace).check('list').allowed())
      messageExpression: >-
        [variables.kinds[{{ $index }}]].map(k, 'spec.members.kinds[{{ $index }}]: you may not list ' + k[1] +
          (k[0] == '' ? '' : '.' + k[0]) + ' in namespace ' + request.namespace +
          ' (if the plural is irregular, write resource instead of kind)')[0]
    {{- end }}
    - reason: Forbidden
      expression: authorizer.group('').resource('pods').namespace(request.namespace).check('list').allowed()
      messageExpression: >-
        'spec.members: you may not list pods in namespace ' + request.namespace + ', which are read for the members'
    {{- range $group := list "machine.openshift.io" "cluster.x-k8s.io" }}
    - reason: Forbidden
      expression: >-
        !variables.ids.exists(id, id.startsWith('{{ $group }}/') && id in {{ include "rolloutwatch.cel.withMachines" $ }}) ||
          authorizer.group('{{ $group }}').resource('machines').namespace(request.namespace).check('list').allowed()
      messageExpression: >-
        'spec.members: you may not list machines.{{ $group }} in namespace ' + request.namespace + ', which are read for the members'
    {{- end }}
    - reason: Forbidden
      expression: >-
        !variables.ids.exists(id, id in {{ include "rolloutwatch.cel.withNodes" . }}) ||
          authorizer.group('').resource('nodes').check('list').allowed()
      message: "spec.members: you may not list nodes at cluster scope, which are read for the members"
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
