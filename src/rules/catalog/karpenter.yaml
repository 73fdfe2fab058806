# Karpenter (kubernetes-sigs/karpenter, aws/karpenter-provider-aws). The rules were not checked against its source.

apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: karpenter-node-pool}
spec:
  kinds: [NodePool.karpenter.sh, EC2NodeClass.karpenter.k8s.aws]
  stable:
    - {condition: Ready}
---
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: karpenter-node-claim}
spec:
  kinds: [NodeClaim.karpenter.sh]
  waiting:
    - {condition: Disrupting}
    - {condition: DisruptionReason}
    - {condition: InstanceTerminating}
  stable:
    - {condition: Ready}
