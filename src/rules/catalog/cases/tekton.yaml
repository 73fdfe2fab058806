tekton-pipelinerun:
  - {is: stable, status: {conditions: [Succeeded=True/Completed]}}
  - {is: progressing, says: PipelineRunPending, status: {conditions: [Succeeded=Unknown/PipelineRunPending]}}
  - {is: failing, says: PipelineRunTimeout, status: {conditions: [Succeeded=False/PipelineRunTimeout]}}
tekton-taskrun:
  - {is: stable, status: {conditions: [Succeeded=True]}}
  - {is: progressing, says: ToBeRetried, status: {conditions: [Succeeded=Unknown/ToBeRetried]}}
  - {is: failing, status: {conditions: [Succeeded=False/Failed]}}
tekton-definitions:
  - {is: stable, spec: {}}
