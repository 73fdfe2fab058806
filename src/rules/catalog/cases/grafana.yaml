grafana-instance:
  - {is: stable, status: {stage: complete, stageStatus: success}}
  - {is: progressing, status: {stage: service}}
  - {is: failing, says: bad host, status: {stageStatus: failed, lastMessage: bad host}}
