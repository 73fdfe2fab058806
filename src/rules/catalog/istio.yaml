# Istio (istio/api). The rule was checked against meta/v1alpha1/status.proto and extensions/v1alpha1/wasm.proto.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: istio-configuration}
spec:
  kinds:
    - DestinationRule.networking.istio.io
    - EnvoyFilter.networking.istio.io
    - Gateway.networking.istio.io
    - ProxyConfig.networking.istio.io
    - ServiceEntry.networking.istio.io
    - Sidecar.networking.istio.io
    - VirtualService.networking.istio.io
    - WorkloadGroup.networking.istio.io
    - AuthorizationPolicy.security.istio.io
    - PeerAuthentication.security.istio.io
    - RequestAuthentication.security.istio.io
    - Telemetry.telemetry.istio.io
    - WasmPlugin.extensions.istio.io
  # Their status is optional, so its absence says nothing.
  statusless: {}
