keda-scaled-object:
  - {is: stable, status: {conditions: [Ready=True, Active=False]}}
  - {is: progressing, status: {conditions: [Ready=True, Fallback=True]}}
