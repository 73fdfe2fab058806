# External Secrets Operator (external-secrets/external-secrets). ExternalSecret was checked against
# pkg/controllers/externalsecret/externalsecret_controller.go and apis/externalsecrets/v1/externalsecret_types.go.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: external-secrets-external-secret}
spec:
  kinds: [ExternalSecret.external-secrets.io]
  # This is the generation that was last synced, and then a hash of the labels and annotations.
  observedGeneration: status.syncedResourceVersion
  waiting:
    # A failed sync is retried. It leaves the synced version as it was, so only this condition tells the cause.
    - {condition: Ready, status: "False"}
    - cel: >-
        spec.refreshPolicy == 'CreatedOnce' &&
        !status.syncedResourceVersion.startsWith(string(metadata.generation) + '-')
      message: its refreshPolicy is CreatedOnce, so an edit is not synced while the Secret exists
  stable:
    - {condition: Ready}
  # A sync that is forced by an annotation moves the synced version. A periodic refresh does not.
  starts:
    fields: [status.syncedResourceVersion]
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: external-secrets-store}
spec:
  kinds: [SecretStore.external-secrets.io, ClusterSecretStore.external-secrets.io]
  stable:
    - {condition: Ready}
