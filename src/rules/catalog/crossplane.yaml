# Crossplane (crossplane/crossplane). Only the kinds without a status were checked, against
# apis/apiextensions/v1/composition_types.go and apis/pkg/v1beta1/deployment_runtime_config_types.go.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: crossplane-package}
spec:
  kinds: [Provider.pkg.crossplane.io, Configuration.pkg.crossplane.io, Function.pkg.crossplane.io]
  stable:
    - {condition: Healthy}
    - {condition: Installed}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: crossplane-settings}
spec:
  kinds: [Composition.apiextensions.crossplane.io, DeploymentRuntimeConfig.pkg.crossplane.io]
  statusless: {}
