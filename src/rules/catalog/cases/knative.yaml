knative-serving:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, says: RolloutInProgress, status: {conditions: [Ready=Unknown/RolloutInProgress]}}
  - {is: failing, status: {conditions: [Ready=False/RevisionFailed]}}
  - {is: failing, status: {conditions: [Ready=False/RevisionMissing, ConfigurationsReady=False/RevisionFailed]}}
  - {is: failing, says: NotOwned, status: {conditions: [Ready=False/NotOwned]}}
