olm-subscription:
  - {is: stable, status: {state: AtLatestKnown, installedCSV: v2, currentCSV: v2}}
  - {is: progressing, says: not installed, status: {installedCSV: v1}}
  - {is: failing, status: {conditions: [InstallPlanFailed=True]}}
  - {is: failing, status: {state: UpgradeFailed}}
  - {is: progressing, says: RequiresApproval, status: {conditions: [InstallPlanPending=True/RequiresApproval]}}
olm-cluster-service-version:
  - {is: stable, status: {phase: Succeeded}}
  - {is: progressing, says: not Succeeded, status: {phase: InstallReady}}
  - {is: progressing, says: a CRD is missing, status: {phase: Pending, message: a CRD is missing}}
  - {is: failing, says: no OperatorGroup, status: {phase: Failed, message: no OperatorGroup}}
