flagger-canary:
  - {is: stable, status: {phase: Succeeded}}
  - {is: stable, status: {phase: Initialized, conditions: [Promoted=True/Initialized]}}
  - {is: progressing, status: {phase: Promoting}}
  - {is: progressing, says: Waiting, status: {phase: Waiting, conditions: [Promoted=Unknown/Waiting]}}
  - {is: progressing, says: suspend, spec: {suspend: true}}
  - {is: failing, status: {phase: Failed}}
