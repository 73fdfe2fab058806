istio-configuration:
  - {is: stable}
