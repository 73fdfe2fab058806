flux-kustomization:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, says: suspend, spec: {suspend: true}}
  - {is: progressing, status: {conditions: [Ready=Unknown/Progressing, Reconciling=True/Progressing]}}
  - {is: progressing, says: DependencyNotReady, status: {conditions: [Ready=False/DependencyNotReady]}}
  - {is: progressing, status: {conditions: [Ready=False, Stalled=True@0]}}
  - {is: progressing, status: {conditions: [Ready=False/HealthCheckFailed@0]}}
  - {is: failing, says: AccessDenied, status: {conditions: [Ready=False, Stalled=True/AccessDenied]}}
  - {is: failing, says: BuildFailed, status: {conditions: [Ready=False/BuildFailed]}}
  - {is: failing, says: HealthCheckFailed, status: {conditions: [Ready=False/HealthCheckFailed, Reconciling=True]}}
flux-helmrelease:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, says: suspend, spec: {suspend: true}}
  - {is: progressing, says: Reconciling, status: {conditions: [Ready=True, Reconciling=True/Progressing]}}
  - {is: progressing, says: SourceNotReady, status: {conditions: [Ready=False/SourceNotReady, Reconciling=True]}}
  - {is: progressing, status: {conditions: [Ready=False, Stalled=True@0]}}
  - {is: progressing, status: {conditions: [Ready=False/UpgradeFailed@0, Reconciling=True]}}
  - {is: failing, says: RetriesExceeded, status: {conditions: [Ready=False, Stalled=True/RetriesExceeded]}}
  - {is: failing, says: InstallFailed, status: {conditions: [Ready=False/InstallFailed]}}
  - {is: failing, says: UpgradeFailed, status: {conditions: [Ready=False/UpgradeFailed, Reconciling=True]}}
  - {is: failing, says: RollbackSucceeded, status: {conditions: [Ready=False/RollbackSucceeded, Reconciling=True]}}
flux-sources:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, says: FetchFailed, status: {conditions: [Ready=False, FetchFailed=True]}}
  - {is: progressing, says: Reconciling, status: {conditions: [Ready=True, Reconciling=True]}}
  - {is: failing, says: URLInvalid, status: {conditions: [Ready=False, Stalled=True/URLInvalid]}}
flux-helmrepository:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: stable, spec: {type: oci}, status: {conditions: []}}
  - {is: progressing, says: no Ready condition, status: {conditions: []}}
  - {is: progressing, says: Reconciling, status: {conditions: [Ready=True, Reconciling=True]}}
