kubevirt-virtual-machine:
  - {is: stable, status: {printableStatus: Running, conditions: [Ready=True]}}
  - {is: progressing, status: {conditions: [Ready=True, RestartRequired=True]}}
  - {is: failing, status: {printableStatus: ImagePullBackOff}}
