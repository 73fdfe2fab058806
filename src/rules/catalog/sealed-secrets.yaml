# Sealed Secrets (bitnami-labs/sealed-secrets). The rule was not checked against its source.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: sealed-secrets-sealed-secret}
spec:
  kinds: [SealedSecret.bitnami.com]
  failing:
    - {condition: Synced, status: "False"}
  stable:
    - {condition: Synced}
