# Operator Lifecycle Manager (operator-framework/operator-lifecycle-manager). The rules were checked against
# pkg/controller/operators/olm/operator.go and catalog/operator.go, and against
# pkg/operators/v1alpha1/subscription_types.go of operator-framework/api.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: olm-subscription}
spec:
  kinds: [Subscription.operators.coreos.com]
  failing:
    - {condition: InstallPlanFailed}
    - {condition: BundleUnpackFailed}
    - {field: status.state, values: [UpgradeFailed]}
  waiting:
    - {condition: InstallPlanPending}
    - {condition: ResolutionFailed}
    - {condition: CatalogSourcesUnhealthy}
    - {condition: BundleUnpacking}
  # Both of these hold as soon as the ClusterServiceVersion exists. Only that object says whether the operator runs.
  stable:
    - {field: status.state, values: [AtLatestKnown]}
    - cel: status.installedCSV == status.currentCSV
      message: the latest version is not installed yet
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: olm-cluster-service-version}
spec:
  kinds: [ClusterServiceVersion.operators.coreos.com]
  failing:
    - {field: status.phase, values: [Failed]}
  # Its conditions are a history of its phases, and have no types.
  stable:
    - {field: status.phase, values: [Succeeded]}
