gateway-api-gateway-class:
  - {is: stable, status: {conditions: [Accepted=True]}}
  - {is: failing, status: {conditions: [Accepted=False/InvalidParameters]}}
gateway-api-gateway:
  - is: stable
    status: {conditions: [Accepted=True, Programmed=True], listeners: [{name: web, conditions: [Programmed=True]}]}
  - {is: progressing, says: "web: ResolvedRefs", status: {listeners: [{name: web, conditions: [ResolvedRefs=False]}]}}
  - {is: progressing, says: earlier generation, status: {conditions: [Accepted=True@0, Programmed=True]}}
gateway-api-route:
  - {is: stable, spec: {parentRefs: [{name: a}]}, status: {parents: [{conditions: [Accepted=True]}]}}
  - {is: stable, status: {parents: [{conditions: [Accepted=False@0]}, {conditions: [Accepted=True]}]}}
  - {is: progressing, says: 0 of 1, status: {parents: [{conditions: [Accepted=True@0]}]}}
  - {is: progressing, says: 1 of 2, spec: {parentRefs: [{name: a}, {name: b}]}}
  - {is: progressing, says: "a: Accepted", status: {parents: [{parentRef: {name: a}, conditions: [Accepted=False]}]}}
gateway-api-backend-tls-policy:
  - {is: stable, status: {ancestors: [{conditions: [Accepted=True]}]}}
  - {is: progressing, status: {ancestors: [{conditions: [Accepted=True]}, {conditions: [Accepted=True@0]}]}}
gateway-api-reference-grant:
  - {is: stable}
