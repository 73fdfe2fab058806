# cert-manager (cert-manager/cert-manager). Certificate and CertificateRequest were checked against
# pkg/controller/certificates/issuing/issuing_controller.go and pkg/apis/certmanager/v1/types_certificaterequest.go.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: cert-manager-certificate}
spec:
  kinds: [Certificate.cert-manager.io]
  # The reason is copied from the request, so an approver may have chosen it. Only Issued is a success.
  failing:
    - {condition: Issuing, status: "False", exceptReasons: [Issued]}
  # Ready stays True for the old certificate while the next is issued.
  waiting:
    - {condition: Issuing}
  stable:
    - {condition: Ready}
  # Only the request says why an issuance waits, as it does for a missing issuer.
  owns: [CertificateRequest.cert-manager.io]
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: cert-manager-certificate-request}
spec:
  kinds: [CertificateRequest.cert-manager.io]
  # A request is never tried again. Its Certificate makes a new one.
  failing:
    - {condition: Denied}
    - {condition: InvalidRequest}
    - {condition: Ready, status: "False", reasons: [Failed, Denied]}
  stable:
    - {condition: Ready}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: cert-manager-issuer}
spec:
  kinds: [Issuer.cert-manager.io, ClusterIssuer.cert-manager.io]
  stable:
    - {condition: Ready}
