karpenter-node-pool:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, status: {conditions: [Ready=False]}}
karpenter-node-claim:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, status: {conditions: [Ready=True, InstanceTerminating=True]}}
