# Gateway API (kubernetes-sigs/gateway-api). Only ReferenceGrant was checked, against
# apis/v1beta1/referencegrant_types.go.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: gateway-api-gateway-class}
spec:
  kinds: [GatewayClass.gateway.networking.k8s.io]
  failing:
    - {condition: Accepted, status: "False", reasons: [InvalidParameters, Unsupported, UnsupportedVersion]}
  stable:
    - {condition: Accepted}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: gateway-api-gateway}
spec:
  kinds: [Gateway.gateway.networking.k8s.io]
  failing:
    - condition: Accepted
      status: "False"
      reasons: [Invalid, InvalidParameters, ListenersNotValid, UnsupportedAddress]
  stable:
    - {condition: Programmed}
    - {condition: Accepted}
    - {condition: ResolvedRefs, optional: true}
  each:
    of: status.listeners
    name: name
    oneFor: spec.listeners
    stable:
      - {condition: Programmed, optional: true}
      - {condition: Accepted, optional: true}
      - {condition: ResolvedRefs, optional: true}
      - {condition: Conflicted, status: "False", optional: true}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: gateway-api-route}
spec:
  kinds:
    - HTTPRoute.gateway.networking.k8s.io
    - GRPCRoute.gateway.networking.k8s.io
    - TLSRoute.gateway.networking.k8s.io
    - TCPRoute.gateway.networking.k8s.io
    - UDPRoute.gateway.networking.k8s.io
  each:
    of: status.parents
    name: parentRef.name
    oneFor: spec.parentRefs
    stable:
      - {condition: Accepted}
      - {condition: ResolvedRefs, optional: true}
      - {condition: Programmed, optional: true}
      - {condition: PartiallyInvalid, status: "False", optional: true}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: gateway-api-backend-tls-policy}
spec:
  kinds: [BackendTLSPolicy.gateway.networking.k8s.io]
  each:
    of: status.ancestors
    name: ancestorRef.name
    stable:
      - {condition: Accepted}
      - {condition: ResolvedRefs, optional: true}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: gateway-api-reference-grant}
spec:
  kinds: [ReferenceGrant.gateway.networking.k8s.io]
  statusless: {}
