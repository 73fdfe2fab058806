external-secrets-external-secret:
  - {is: stable, status: {syncedResourceVersion: 1-f00d, conditions: [Ready=True/SecretSynced]}}
  - {is: progressing, says: generation 1, metadata: {generation: 12}, status: {conditions: [Ready=True@12]}}
  - {is: progressing, status: {syncedResourceVersion: null}}
  - is: progressing
    says: SecretSyncedError
    metadata: {generation: 2}
    status: {conditions: [Ready=False/SecretSyncedError@2]}
  - {is: stable, spec: {refreshPolicy: CreatedOnce}}
  - {is: progressing, says: CreatedOnce, metadata: {generation: 2}, spec: {refreshPolicy: CreatedOnce}}
external-secrets-store:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, status: {conditions: [Ready=False]}}
