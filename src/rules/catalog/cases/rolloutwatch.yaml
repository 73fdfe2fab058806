rolloutwatch-watch:
  - {is: stable, status: {conditions: [Ready=True/RolledOut, Stalled=False, Error=False]}}
  - {is: progressing, status: {conditions: [Ready=False/Progressing, Stalled=False]}}
  - {is: progressing, status: null}
  - {is: failing, says: PodFailed, status: {conditions: [Ready=False/PodFailed, Stalled=True/PodFailed]}}
