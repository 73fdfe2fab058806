# Checked against github.com/tektoncd:
#   pipeline: pkg/reconciler/taskrun/taskrun.go, and in pkg/apis/pipeline, v1/{pipelinerun,pipeline,task}_types.go,
#     v1beta1/{customrun,stepaction,cluster_task}_types.go and v1alpha1/verificationpolicy_types.go
#   triggers: in pkg/apis/triggers, {trigger,trigger_binding,cluster_trigger_binding,trigger_template}_types.go

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: tekton-pipelinerun}
spec:
  kinds: [PipelineRun.tekton.dev]
  # It runs once, so a result is never that of an earlier spec.
  comparesSpec: true
  failing:
    - {condition: Succeeded, status: "False"}
  stable:
    - {condition: Succeeded}
  owns: [TaskRun.tekton.dev]
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: tekton-taskrun}
spec:
  kinds: [TaskRun.tekton.dev, CustomRun.tekton.dev]
  # It runs once, so a result is never that of an earlier spec.
  comparesSpec: true
  failing:
    # False is final, because a run that will be retried says Unknown.
    - {condition: Succeeded, status: "False"}
  stable:
    - {condition: Succeeded}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: tekton-definitions}
spec:
  kinds:
    - Pipeline.tekton.dev
    - Task.tekton.dev
    - ClusterTask.tekton.dev
    - StepAction.tekton.dev
    - VerificationPolicy.tekton.dev
    - Trigger.triggers.tekton.dev
    - TriggerBinding.triggers.tekton.dev
    - ClusterTriggerBinding.triggers.tekton.dev
    - TriggerTemplate.triggers.tekton.dev
  statusless: {}
