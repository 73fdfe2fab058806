cert-manager-certificate:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, says: Issuing, status: {conditions: [Ready=True, Issuing=True]}}
  - {is: failing, status: {conditions: [Ready=True, Issuing=False/Failed]}}
  - {is: failing, says: NotAllowed, status: {conditions: [Ready=True, Issuing=False/NotAllowed]}}
  - {is: stable, status: {conditions: [Ready=True, Issuing=False/Issued]}}
  - {is: stable, status: {conditions: [Ready=True, Issuing=False/Failed@0]}}
cert-manager-certificate-request:
  - {is: stable, status: {conditions: [Approved=True, Ready=True/Issued]}}
  - {is: progressing, says: Pending, status: {conditions: [Approved=True, Ready=False/Pending]}}
  - {is: failing, status: {conditions: [Approved=True, Ready=False/Failed]}}
  - {is: failing, says: Denied, status: {conditions: [Denied=True]}}
  - {is: failing, says: InvalidRequest, status: {conditions: [InvalidRequest=True]}}
cert-manager-issuer:
  - {is: stable, status: {conditions: [Ready=True]}}
  - {is: progressing, status: {conditions: [Ready=False]}}
