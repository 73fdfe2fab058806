elastic-elasticsearch:
  - {is: stable, spec: {nodeSets: [{count: 1}, {count: 2}]}, status: {phase: Ready, health: green, availableNodes: 3}}
  - {is: progressing, says: 2/3 ready, status: {availableNodes: 2}}
  - {is: progressing, says: not green, status: {health: yellow}}
