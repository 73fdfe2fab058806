sealed-secrets-sealed-secret:
  - {is: stable, status: {conditions: [Synced=True]}}
  - {is: failing, status: {conditions: [Synced=False]}}
