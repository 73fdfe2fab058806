crossplane-package:
  - {is: stable, status: {conditions: [Installed=True, Healthy=True]}}
  - {is: progressing, status: {conditions: [Installed=True, Healthy=Unknown]}}
crossplane-settings:
  - {is: stable}
