apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolloutmonitors.rolloutwatch.io
spec:
  group: rolloutwatch.io
  names:
    kind: RolloutMonitor
    plural: rolloutmonitors
    shortNames:
    - rmon
    singular: rolloutmonitor
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.workloads
      name: Workloads
      type: integer
    - jsonPath: .status.rolloutsUnderWay
      name: Under way
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A RolloutMonitor creates a RolloutWatch for every rollout of the workloads in
          its namespace.
        properties:
          metadata:
            properties:
              name:
                maxLength: 63
                type: string
            type: object
          spec:
            default: {}
            description: |-
              Which workloads to monitor, how to judge their rollouts, and how long to keep the watches. An edit applies to the
              rollouts that start after it, but `historyLimit` and `maxAge` apply at once.
            properties:
              historyLimit:
                default: 20
                description: "How many finished watches are kept for each workload. Default: 20."
                format: int32
                maximum: 1000.0
                minimum: 0.0
                type: integer
              kinds:
                description: "Up to 16 namespaced kinds. Default: Deployment, StatefulSet and DaemonSet."
                items:
                  description: A kind whose objects may be members.
                  properties:
                    apiVersion:
                      description: The group and version, such as `apps/v1`, or `v1` for the core group.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z][-a-z0-9]*$
                      type: string
                    kind:
                      description: The kind, such as `StatefulSet`, in any letter case. Give this or `resource`.
                      maxLength: 63
                      nullable: true
                      pattern: ^[A-Za-z][-A-Za-z0-9]*$
                      type: string
                    resource:
                      description: >-
                        The plural resource name, such as `statefulsets`, in any letter case. Give this
                        or `kind`.
                      maxLength: 63
                      nullable: true
                      pattern: ^[A-Za-z][-A-Za-z0-9]*$
                      type: string
                  required:
                  - apiVersion
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .kind
                    message: give exactly one of kind and resource
                    rule: has(self.kind) != has(self.resource)
                maxItems: 16
                type: array
              maxAge:
                default: 720h
                description: "How long a finished watch is kept. Default: 720h, which is 30 days; there is no unit for days. `0s` is no limit."
                maxLength: 32
                pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                type: string
              notify:
                default: {}
                description: >-
                  The sinks that hear of the verdicts. The controller's administrator defines
                  them.
                properties:
                  always:
                    description: These hear of every verdict.
                    items:
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    maxItems: 16
                    type: array
                  onFailure:
                    description: These hear of failures and timeouts. `Superseded` is neither.
                    items:
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    maxItems: 16
                    type: array
                type: object
              selector:
                description: "Only the workloads with these labels. Default: all of them."
                nullable: true
                properties:
                  matchExpressions:
                    description: Further requirements on an object's labels.
                    items:
                      description: A requirement on one label.
                      properties:
                        key:
                          description: The label's key.
                          maxLength: 317
                          pattern: ^([-a-z0-9.]+/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: The values, for In and NotIn.
                          items:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 100
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .values
                        message: In and NotIn need values; Exists and DoesNotExist take none
                        rule: >-
                          (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) &&
                          size(self.values) > 0)
                    maxItems: 32
                    type: array
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels that an object must carry, with these values.
                    maxProperties: 32
                    type: object
                type: object
                x-kubernetes-validations:
                - fieldPath: .matchLabels
                  message: a key of matchLabels is not a label key
                  rule: "!has(self.matchLabels) || self.matchLabels.all(key, key.matches('^([-a-z0-9.]+/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$'))"
              watch:
                default:
                  failureGracePeriod: 60s
                  ifUnverified: Wait
                  timeout: 30m
                description: The settings of each watch.
                properties:
                  failureGracePeriod:
                    default: 60s
                    description: >-
                      How long a failure must last before it ends the run. A crash ends it only by
                      coming this long after the first.
                    maxLength: 32
                    pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                    type: string
                  ifUnverified:
                    default: Wait
                    description: "`Succeed`: accept a stable status that cannot be shown to reflect the latest spec."
                    enum:
                    - Wait
                    - Succeed
                    type: string
                  stableFor:
                    description: "How long the workload must stay stable before Done. Default: as for a RolloutWatch."
                    maxLength: 32
                    nullable: true
                    pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                    type: string
                  timeout:
                    default: 30m
                    description: "The time for a rollout, from its start. Default: 30m. `0s` is none."
                    maxLength: 32
                    pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .timeout
                  message: timeout must be a duration like 90s, 5m or 48h, and at most 87600h
                  rule: "!has(self.timeout) || (self.timeout.matches(r'^(0|(([0-9]+(\\.[0-9]*)?|\\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') && duration(self.timeout) <= duration('87600h'))"
                - fieldPath: .stableFor
                  message: stableFor must be a duration like 90s, 5m or 48h, and at most 87600h
                  rule: "!has(self.stableFor) || (self.stableFor.matches(r'^(0|(([0-9]+(\\.[0-9]*)?|\\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') && duration(self.stableFor) <= duration('87600h'))"
                - fieldPath: .failureGracePeriod
                  message: failureGracePeriod must be a duration like 90s, 5m or 48h, and at most 87600h
                  rule: "!has(self.failureGracePeriod) || (self.failureGracePeriod.matches(r'^(0|(([0-9]+(\\.[0-9]*)?|\\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') && duration(self.failureGracePeriod) <= duration('87600h'))"
            type: object
            x-kubernetes-validations:
            - fieldPath: .maxAge
              message: maxAge must be a duration like 90s, 5m or 48h, and at most 87600h
              rule: "!has(self.maxAge) || (self.maxAge.matches(r'^(0|(([0-9]+(\\.[0-9]*)?|\\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') && duration(self.maxAge) <= duration('87600h'))"
          status:
            default:
              conditions:
              - lastTransitionTime: "1970-01-01T00:00:00Z"
                message: >-
                  No controller has looked at this monitor yet; if this lasts, check that
                  rolloutwatch is running and serves this namespace
                reason: WaitingForController
                status: "False"
                type: Ready
              observedGeneration: -1
            description: >-
              Whether every rollout is being recorded, and what another process needs to
              carry on.
            nullable: true
            properties:
              baselines:
                description: |-
                  The controller's own record of the workloads, from which it tells what changed while it was down. Not for other
                  programs to read.
                items:
                  description: The workloads of one kind.
                  properties:
                    resource:
                      default: ""
                      description: The kind's plural and its group.
                      type: string
                    workloads:
                      default: []
                      description: One line for each workload.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              conditions:
                description: Ready is True while every rollout that starts gets a watch.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                default: 0
                description: >-
                  The generation of the spec that this status answers; -1 until a controller has
                  looked.
                format: int64
                type: integer
              rolloutsUnderWay:
                default: 0
                description: How many of their rollouts have no verdict yet.
                format: int64
                type: integer
              workloads:
                default: 0
                description: How many workloads are monitored.
                format: int64
                type: integer
            type: object
        title: RolloutMonitor
        type: object
    served: true
    storage: true
    subresources:
      status: {}
