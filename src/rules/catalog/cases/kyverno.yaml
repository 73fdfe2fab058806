kyverno-policy:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, status: {conditions: [Ready=False]}}
kyverno-policy-exception:
  - {is: stable}
