apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolloutwatches.rolloutwatch.io
spec:
  group: rolloutwatch.io
  names:
    kind: RolloutWatch
    plural: rolloutwatches
    shortNames:
    - rw
    singular: rolloutwatch
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.target
      name: Target
      type: string
    - jsonPath: .status.conditions[?(@.type=="Done")].reason
      name: Status
      type: string
    - jsonPath: .status.progress.summary
      name: Progress
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.startedAt
      name: Started
      priority: 1
      type: date
    - jsonPath: .status.doneAt
      name: Finished
      priority: 1
      type: date
    - jsonPath: .status.run.rollout.images
      name: Images
      priority: 1
      type: string
    - jsonPath: .status.run.rollout.manager
      name: By
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Done")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A RolloutWatch follows one rollout of its target and reports, as conditions,
          whether the rollout started and whether it finished or failed.
        properties:
          spec:
            description: |-
              What to watch, and how to judge it. An edit begins a new run, except one of `timeout`, `startTimeout` or
              `ttlSecondsAfterFinished`.
            properties:
              baseline:
                default: WhenStable
                description: |-
                  `WhenStable`: wait until the target is stable, record it, and follow the next change. `Immediate`: record it
                  as it is, broken or absent too. `None`: the change is made already.
                enum:
                - WhenStable
                - Immediate
                - None
                type: string
              expect:
                description: >-
                  Which rollout is meant. The run starts when all given parts hold, under any
                  baseline.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      maxLength: 1024
                      type: string
                    description: The target carries these annotations.
                    maxProperties: 32
                    type: object
                  expression:
                    description: This CEL expression is true of the target.
                    maxLength: 4096
                    minLength: 1
                    nullable: true
                    type: string
                  generation:
                    description: The target's `metadata.generation` is at least this.
                    format: int64
                    minimum: 1.0
                    nullable: true
                    type: integer
                  image:
                    description: |-
                      A container of the pod template has this image. `*` is a wildcard; a digest counts only if given.
                      `web` is the same as `docker.io/library/web:latest`.
                    maxLength: 1024
                    minLength: 1
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: expect needs at least one of generation, image, annotations and expression
                  rule: >-
                    has(self.generation) || has(self.image) || has(self.expression) ||
                    (has(self.annotations) && size(self.annotations) > 0)
              failureGracePeriod:
                default: 60s
                description: >-
                  How long a failure must last before it ends the run. A crash ends it only by
                  coming this long after the first.
                maxLength: 32
                pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                type: string
              ifSuperseded:
                default: Follow
                description: "`Fail`: a further revision after Started ends the run. `Follow`: that revision is followed instead."
                enum:
                - Follow
                - Fail
                type: string
              ifUnchanged:
                default: Fail
                description: |-
                  `Succeed`: at `startTimeout`, which is then required, an unchanged target is a success if all that Done needs
                  holds. Never with an unmet `expect`.
                enum:
                - Fail
                - Succeed
                type: string
              ifUnverified:
                default: Wait
                description: "`Succeed`: accept a stable status that cannot be shown to reflect the latest spec."
                enum:
                - Wait
                - Succeed
                type: string
              requires:
                description: Up to 8 references that must be stable too for Done. They need not change.
                items:
                  description: One object, or the objects that a selector matches, and what makes them stable.
                  properties:
                    absent:
                      description: "Stable when nothing matches. Only in `requires`, or with `baseline: None`."
                      type: boolean
                    apiVersion:
                      description: The group and version, such as `apps/v1`, or `v1` for the core group.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z][-a-z0-9]*$
                      type: string
                    condition:
                      description: "Replaces the kind's test for stable: stable while this condition holds and is fresh."
                      nullable: true
                      properties:
                        status:
                          default: "True"
                          description: "The status that it must have: \"True\", \"False\" or \"Unknown\", in any letter case."
                          maxLength: 7
                          pattern: ^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Uu][Nn][Kk][Nn][Oo][Ww][Nn])$
                          type: string
                        type:
                          description: The condition's type, such as `Ready`, in any letter case.
                          maxLength: 316
                          minLength: 1
                          type: string
                      required:
                      - type
                      type: object
                    exclude:
                      description: "With `selector`: names to leave out."
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      maxItems: 100
                      type: array
                    expressions:
                      description: |-
                        CEL tests, tried in the order `inProgress`, `failed`, `current`. The object's top-level fields are variables;
                        so are `self` and, for workloads, `pods`.
                      nullable: true
                      properties:
                        current:
                          description: "Replaces the kind's test for stable: stable while this is true."
                          maxLength: 4096
                          minLength: 1
                          nullable: true
                          type: string
                        failed:
                          description: >-
                            While this is true, the object is failing, which ends the run after
                            `failureGracePeriod`.
                          maxLength: 4096
                          minLength: 1
                          nullable: true
                          type: string
                        inProgress:
                          description: While this is true, the object is progressing.
                          maxLength: 4096
                          minLength: 1
                          nullable: true
                          type: string
                      type: object
                    kind:
                      description: The kind, such as `StatefulSet`, in any letter case. Give this or `resource`.
                      maxLength: 63
                      nullable: true
                      pattern: ^[A-Za-z][-A-Za-z0-9]*$
                      type: string
                    minCount:
                      description: "With `selector`: fewer members than this is not stable. Default: as many as at the baseline, at least 1."
                      format: int32
                      maximum: 1000.0
                      minimum: 0.0
                      nullable: true
                      type: integer
                    name:
                      description: The object's name. Give this or `selector`.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                    namespace:
                      description: "Where the objects are. Default: the watch's own namespace."
                      maxLength: 63
                      nullable: true
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    nodeSelector:
                      description: "For OpenShift machine sets: every Node that matches must be Ready and belong to a watched Machine."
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
                    resource:
                      description: >-
                        The plural resource name, such as `statefulsets`, in any letter case. Give this
                        or `kind`.
                      maxLength: 63
                      nullable: true
                      pattern: ^[A-Za-z][-A-Za-z0-9]*$
                      type: string
                    scope:
                      description: |-
                        `Cluster` for a cluster-scoped kind. Implied for ClusterOperator, ClusterVersion, MachineConfigPool, Node,
                        CustomResourceDefinition and APIService.
                      enum:
                      - Namespaced
                      - Cluster
                      - null
                      nullable: true
                      type: string
                    selector:
                      description: >-
                        Chooses objects by label; `{}` is all of them. Membership is live, 1,000
                        members at most.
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
                  required:
                  - apiVersion
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .kind
                    message: give exactly one of kind and resource
                    rule: has(self.kind) != has(self.resource)
                  - fieldPath: .name
                    message: give exactly one of name and selector
                    rule: has(self.name) != has(self.selector)
                  - fieldPath: .name
                    message: name is not '.', and holds no '/', '%' or '..'
                    rule: "!has(self.name) || !(self.name == '.' || self.name.contains('/') || self.name.contains('%') || self.name.contains('..'))"
                  - fieldPath: .minCount
                    message: minCount needs a selector
                    rule: "!has(self.minCount) || has(self.selector)"
                  - fieldPath: .exclude
                    message: exclude needs a selector
                    rule: "!has(self.exclude) || size(self.exclude) == 0 || has(self.selector)"
                  - fieldPath: .namespace
                    message: "scope: Cluster takes no namespace"
                    rule: "!has(self.__namespace__) || !has(self.scope) || self.scope != 'Cluster'"
                  - fieldPath: .condition
                    message: "give at most one of condition and expressions.current: both say what is stable"
                    rule: "!has(self.condition) || !has(self.expressions) || !has(self.expressions.current)"
                  - fieldPath: .expressions
                    message: expressions needs at least one of inProgress, failed and current
                    rule: "!has(self.expressions) || has(self.expressions.inProgress) || has(self.expressions.failed) || has(self.expressions.current)"
                  - fieldPath: .absent
                    message: absent takes no condition, expressions, minCount or nodeSelector
                    rule: "!has(self.absent) || !self.absent || !(has(self.condition) || has(self.expressions) || has(self.minCount) || has(self.nodeSelector))"
                  - fieldPath: .nodeSelector
                    message: nodeSelector is only for machine sets of machine.openshift.io
                    rule: "!has(self.nodeSelector) || (self.apiVersion.startsWith('machine.openshift.io/') && (has(self.kind) ? self.kind.lowerAscii() == 'machineset' : has(self.resource) && self.resource.lowerAscii() == 'machinesets'))"
                maxItems: 8
                type: array
              runID:
                description: >-
                  Free text. Change it to begin a new run; a finished watch keeps its verdict
                  until the spec changes.
                maxLength: 1024
                nullable: true
                type: string
              stableFor:
                description: |-
                  How long everything must stay stable before Done. Default: 30s for a ClusterOperator and for
                  OpenShift's static-pod operators; 10s for a selector; for
                  a Deployment, StatefulSet, DaemonSet or ReplicaSet, until each new pod that lacks a readiness probe or has
                  restarted has been ready for 10s; for new pods, until a liveness probe that is due within 20s has run; for a
                  custom resource, the same for its workloads, 5s if none of them has changed, and what its rule says; else none.
                maxLength: 32
                nullable: true
                pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                type: string
              startTimeout:
                description: "The time from StableBeforeStarting to Started. Default: none."
                maxLength: 32
                nullable: true
                pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                type: string
              target:
                description: The thing that rolls out.
                properties:
                  absent:
                    description: "Stable when nothing matches. Only in `requires`, or with `baseline: None`."
                    type: boolean
                  apiVersion:
                    description: The group and version, such as `apps/v1`, or `v1` for the core group.
                    maxLength: 317
                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z][-a-z0-9]*$
                    type: string
                  condition:
                    description: "Replaces the kind's test for stable: stable while this condition holds and is fresh."
                    nullable: true
                    properties:
                      status:
                        default: "True"
                        description: "The status that it must have: \"True\", \"False\" or \"Unknown\", in any letter case."
                        maxLength: 7
                        pattern: ^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Uu][Nn][Kk][Nn][Oo][Ww][Nn])$
                        type: string
                      type:
                        description: The condition's type, such as `Ready`, in any letter case.
                        maxLength: 316
                        minLength: 1
                        type: string
                    required:
                    - type
                    type: object
                  exclude:
                    description: "With `selector`: names to leave out."
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 100
                    type: array
                  expressions:
                    description: |-
                      CEL tests, tried in the order `inProgress`, `failed`, `current`. The object's top-level fields are variables;
                      so are `self` and, for workloads, `pods`.
                    nullable: true
                    properties:
                      current:
                        description: "Replaces the kind's test for stable: stable while this is true."
                        maxLength: 4096
                        minLength: 1
                        nullable: true
                        type: string
                      failed:
                        description: >-
                          While this is true, the object is failing, which ends the run after
                          `failureGracePeriod`.
                        maxLength: 4096
                        minLength: 1
                        nullable: true
                        type: string
                      inProgress:
                        description: While this is true, the object is progressing.
                        maxLength: 4096
                        minLength: 1
                        nullable: true
                        type: string
                    type: object
                  kind:
                    description: The kind, such as `StatefulSet`, in any letter case. Give this or `resource`.
                    maxLength: 63
                    nullable: true
                    pattern: ^[A-Za-z][-A-Za-z0-9]*$
                    type: string
                  minCount:
                    description: "With `selector`: fewer members than this is not stable. Default: as many as at the baseline, at least 1."
                    format: int32
                    maximum: 1000.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  name:
                    description: The object's name. Give this or `selector`.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  namespace:
                    description: "Where the objects are. Default: the watch's own namespace."
                    maxLength: 63
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  nodeSelector:
                    description: "For OpenShift machine sets: every Node that matches must be Ready and belong to a watched Machine."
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
                  resource:
                    description: >-
                      The plural resource name, such as `statefulsets`, in any letter case. Give this
                      or `kind`.
                    maxLength: 63
                    nullable: true
                    pattern: ^[A-Za-z][-A-Za-z0-9]*$
                    type: string
                  scope:
                    description: |-
                      `Cluster` for a cluster-scoped kind. Implied for ClusterOperator, ClusterVersion, MachineConfigPool, Node,
                      CustomResourceDefinition and APIService.
                    enum:
                    - Namespaced
                    - Cluster
                    - null
                    nullable: true
                    type: string
                  selector:
                    description: >-
                      Chooses objects by label; `{}` is all of them. Membership is live, 1,000
                      members at most.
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
                required:
                - apiVersion
                type: object
                x-kubernetes-validations:
                - fieldPath: .kind
                  message: give exactly one of kind and resource
                  rule: has(self.kind) != has(self.resource)
                - fieldPath: .name
                  message: give exactly one of name and selector
                  rule: has(self.name) != has(self.selector)
                - fieldPath: .name
                  message: name is not '.', and holds no '/', '%' or '..'
                  rule: "!has(self.name) || !(self.name == '.' || self.name.contains('/') || self.name.contains('%') || self.name.contains('..'))"
                - fieldPath: .minCount
                  message: minCount needs a selector
                  rule: "!has(self.minCount) || has(self.selector)"
                - fieldPath: .exclude
                  message: exclude needs a selector
                  rule: "!has(self.exclude) || size(self.exclude) == 0 || has(self.selector)"
                - fieldPath: .namespace
                  message: "scope: Cluster takes no namespace"
                  rule: "!has(self.__namespace__) || !has(self.scope) || self.scope != 'Cluster'"
                - fieldPath: .condition
                  message: "give at most one of condition and expressions.current: both say what is stable"
                  rule: "!has(self.condition) || !has(self.expressions) || !has(self.expressions.current)"
                - fieldPath: .expressions
                  message: expressions needs at least one of inProgress, failed and current
                  rule: "!has(self.expressions) || has(self.expressions.inProgress) || has(self.expressions.failed) || has(self.expressions.current)"
                - fieldPath: .absent
                  message: absent takes no condition, expressions, minCount or nodeSelector
                  rule: "!has(self.absent) || !self.absent || !(has(self.condition) || has(self.expressions) || has(self.minCount) || has(self.nodeSelector))"
                - fieldPath: .nodeSelector
                  message: nodeSelector is only for machine sets of machine.openshift.io
                  rule: "!has(self.nodeSelector) || (self.apiVersion.startsWith('machine.openshift.io/') && (has(self.kind) ? self.kind.lowerAscii() == 'machineset' : has(self.resource) && self.resource.lowerAscii() == 'machinesets'))"
              timeout:
                default: 30m
                description: The time for the whole run, from its first status write. `0s` is none.
                maxLength: 32
                pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                type: string
              ttlSecondsAfterFinished:
                description: "Delete the watch this many seconds after Done. Default: never."
                format: int32
                minimum: 0.0
                nullable: true
                type: integer
            required:
            - target
            type: object
            x-kubernetes-validations:
            - fieldPath: .ifUnchanged
              message: "ifUnchanged: Succeed needs a startTimeout above 0s"
              rule: >-
                self.ifUnchanged != 'Succeed' || (has(self.startTimeout) &&
                duration(self.startTimeout) > duration('0s'))
            - fieldPath: .ifUnchanged
              message: "ifUnchanged: Succeed needs a baseline to compare with; baseline: None has none"
              rule: self.ifUnchanged != 'Succeed' || self.baseline != 'None'
            - fieldPath: .target.absent
              message: "an absent target needs baseline: None, and no expect"
              rule: "!has(self.target.absent) || !self.target.absent || (self.baseline == 'None' && !has(self.expect))"
            - fieldPath: .timeout
              message: timeout must be a duration like 90s, 5m or 48h, and at most 87600h
              rule: "!has(self.timeout) || (self.timeout.matches(r'^(0|(([0-9]+(\\.[0-9]*)?|\\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') && duration(self.timeout) <= duration('87600h'))"
            - fieldPath: .startTimeout
              message: startTimeout must be a duration like 90s, 5m or 48h, and at most 87600h
              rule: "!has(self.startTimeout) || (self.startTimeout.matches(r'^(0|(([0-9]+(\\.[0-9]*)?|\\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') && duration(self.startTimeout) <= duration('87600h'))"
            - fieldPath: .stableFor
              message: stableFor must be a duration like 90s, 5m or 48h, and at most 87600h
              rule: "!has(self.stableFor) || (self.stableFor.matches(r'^(0|(([0-9]+(\\.[0-9]*)?|\\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') && duration(self.stableFor) <= duration('87600h'))"
            - fieldPath: .failureGracePeriod
              message: failureGracePeriod must be a duration like 90s, 5m or 48h, and at most 87600h
              rule: "!has(self.failureGracePeriod) || (self.failureGracePeriod.matches(r'^(0|(([0-9]+(\\.[0-9]*)?|\\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') && duration(self.failureGracePeriod) <= duration('87600h'))"
          status:
            default:
              conditions:
              - lastTransitionTime: "1970-01-01T00:00:00Z"
                message: >-
                  No controller has looked at this watch yet; if this lasts, check that
                  rolloutwatch is running and serves this namespace
                reason: WaitingForController
                status: "False"
                type: Done
              observedGeneration: -1
            description: How far the run is, and all that another process needs to carry it on.
            nullable: true
            properties:
              armedAt:
                description: When StableBeforeStarting turned True. `startTimeout` counts from here.
                format: date-time
                nullable: true
                type: string
              beganAt:
                description: When the run began. `timeout` counts from here.
                format: date-time
                nullable: true
                type: string
              blockers:
                description: What is in the way, worst first; 10 at most.
                items:
                  description: An object that is in the way.
                  properties:
                    kind:
                      description: The object's kind.
                      type: string
                    message:
                      default: ""
                      description: What is wrong, in full.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace, if it has one.
                      type: string
                    node:
                      description: The node that it is on, if any.
                      type: string
                    reason:
                      description: What is wrong, in one word.
                      type: string
                  required:
                  - kind
                  - name
                  - reason
                  type: object
                type: array
              conditions:
                description: >-
                  StableBeforeStarting, Started, Done, Error, Ready and Stalled. Within a run, a
                  True one never goes back.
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
              deadline:
                description: When `timeout` runs out.
                format: date-time
                nullable: true
                type: string
              doneAt:
                description: When Done turned True. The TTL counts from here.
                format: date-time
                nullable: true
                type: string
              message:
                description: "What is awaited and what is in the way, or how the run ended: the message of the Done condition."
                type: string
              observedGeneration:
                default: 0
                description: >-
                  The generation of the spec that this status answers; -1 until a controller has
                  looked.
                format: int64
                type: integer
              progress:
                description: How many of the target's pods, machines or members are updated and ready.
                nullable: true
                properties:
                  desired:
                    description: How many there should be.
                    format: int64
                    type: integer
                  ready:
                    description: How many are ready, of any revision.
                    format: int64
                    type: integer
                  summary:
                    description: The text of the PROGRESS column.
                    nullable: true
                    type: string
                  updated:
                    description: How many are of the revision being followed.
                    format: int64
                    type: integer
                required:
                - desired
                - ready
                - updated
                type: object
              reason:
                default: WaitingForController
                description: "The state of the run in one word: the reason of the Done condition."
                type: string
              revision:
                description: "The target's revision: a hash of its pod template or spec, or its desired version or configuration."
                type: string
              run:
                description: >-
                  The controller's own record of the run. Not for other programs to read;
                  `rolloutwatch history` shows it.
                properties:
                  counts:
                    description: >-
                      The number of members at the baseline, for the target and then each of
                      `requires`; -1 if not seen yet.
                    items:
                      format: int32
                      type: integer
                    type: array
                  display:
                    description: What `rolloutwatch wait` shows beside the message. No verdict rests on it.
                    properties:
                      graceEndsAt:
                        description: When the first grace period that is running ends.
                        format: date-time
                        nullable: true
                        type: string
                      newReady:
                        description: How many are both updated and ready, if that is fewer than `progress` suggests.
                        format: int64
                        nullable: true
                        type: integer
                    type: object
                  evidence:
                    description: What showed that the rollout had begun.
                    type: string
                  interrupted:
                    description: Whether there was an outage while settling, so that the whole wait is due again.
                    type: boolean
                  members:
                    description: The objects being followed.
                    items:
                      description: One object of the target or of `requires`.
                      properties:
                        busy:
                          description: Whether it was at work when last seen before the start.
                          type: boolean
                        change:
                          description: "For a member of a release: what has happened to it."
                          nullable: true
                          properties:
                            atBaseline:
                              description: Whether it was there at the baseline.
                              type: boolean
                            changedAt:
                              description: When it changed.
                              format: date-time
                              nullable: true
                              type: string
                            ended:
                              description: Whether it had run to its end when last seen.
                              type: boolean
                            failure:
                              description: Why it ended badly, if it did.
                              type: string
                            hadEnded:
                              description: Whether it had run to its end by then.
                              type: boolean
                            images:
                              description: Its images at the baseline.
                              type: string
                            leftOut:
                              description: Whether it is no member, because it is ignored or a member owns it.
                              type: boolean
                            stableSince:
                              description: Since when it has been stable or gone.
                              format: date-time
                              nullable: true
                              type: string
                            started:
                              description: Whether its rollout is being followed, rather than awaited.
                              type: boolean
                            state:
                              description: The change, in one word.
                              type: string
                          type: object
                        counter:
                          description: That revision's number, for kinds that count them.
                          format: int64
                          nullable: true
                          type: integer
                        cues:
                          description: Hashes of the things whose change is a start, at the baseline.
                          items:
                            type: string
                          type: array
                        finished:
                          description: Whether it was seen to succeed for good, so that its removal changes nothing.
                          type: boolean
                        followed:
                          description: Whether that revision is the one being followed, rather than the baseline's.
                          type: boolean
                        generation:
                          description: Its generation at the baseline.
                          format: int64
                          nullable: true
                          type: integer
                        gone:
                          description: Whether it has been deleted, or has left the selector.
                          type: boolean
                        left:
                          description: Revisions that it would be a rollback to return to.
                          items:
                            type: string
                          type: array
                        matched:
                          description: Whether it has matched `expect`.
                          type: boolean
                        name:
                          description: The object's name.
                          type: string
                        podFailure:
                          description: Why a pod of its current revision was last seen failing.
                          type: string
                        reference:
                          description: 0 for the target; else the place in `requires`, from 1.
                          format: uint8
                          maximum: 255.0
                          minimum: 0.0
                          type: integer
                        revision:
                          description: The revision that it had when last seen.
                          type: string
                        seenLate:
                          description: >-
                            Whether that doubt is only from being first seen after its change, which
                            `managedFields` can dispel.
                          type: boolean
                        size:
                          description: Its desired size at the baseline.
                          format: int64
                          nullable: true
                          type: integer
                        specMark:
                          description: "Without `observedGeneration`: which spec it had when last seen."
                          type: string
                        spent:
                          description: >-
                            Whether it had ended before the change, which makes that no success or failure
                            of this run.
                          type: boolean
                        startPartition:
                          description: A partition of this or less is a start. A pause counts as a partition of 1.
                          format: int64
                          nullable: true
                          type: integer
                        statusMark:
                          description: "Without `observedGeneration`: a hash of its transition times or status when last seen."
                          type: string
                        uid:
                          description: A hash of its UID.
                          type: string
                        unverified:
                          description: "Without `observedGeneration`: whether its status may still be from an earlier spec."
                          type: boolean
                      type: object
                    type: array
                  notifications:
                    description: >-
                      The verdicts that a sink has yet to receive, oldest first. They outlast an edit
                      of the spec.
                    items:
                      description: One verdict that a sink has yet to receive.
                      properties:
                        entry:
                          default: ""
                          description: The rollout, in the JSON of `rolloutwatch history`.
                          type: string
                        id:
                          default: ""
                          description: The id of the message, which is the same on every try.
                          type: string
                        sinks:
                          default: []
                          description: The names of the sinks that have not received it.
                          items:
                            type: string
                          type: array
                      type: object
                    type: array
                  oldTrouble:
                    description: Hashes of the failures that were there at the baseline.
                    items:
                      type: string
                    type: array
                  rollout:
                    description: What was rolled out, and by whom.
                    properties:
                      baseline:
                        description: "In a monitor's watch: the workload as the run last saw it, from which the monitor tells the next rollout."
                        type: string
                      changeCause:
                        description: The target's annotation `kubernetes.io/change-cause`.
                        type: string
                      images:
                        description: Its images after the change.
                        type: string
                      manager:
                        description: The field manager that made the change.
                        type: string
                      previousImages:
                        description: The images of the pod template before the change, with spaces between them.
                        type: string
                    type: object
                  spec:
                    description: A hash of the parts of the spec that define the run.
                    type: string
                  stableAtBaseline:
                    description: Whether the target was seen stable at the baseline.
                    type: boolean
                  stableSince:
                    description: Since when everything has been stable.
                    format: date-time
                    nullable: true
                    type: string
                  steady:
                    description: A hash of what must not move while `stableFor` runs.
                    type: string
                  trouble:
                    description: The failures whose grace periods are running.
                    items:
                      description: The grace period of one failure.
                      properties:
                        key:
                          description: A hash that tells this failure from others.
                          type: string
                        since:
                          description: Since when it has been seen without a break.
                          format: date-time
                          type: string
                      required:
                      - key
                      - since
                      type: object
                    type: array
                type: object
              startDeadline:
                description: When `startTimeout` runs out.
                format: date-time
                nullable: true
                type: string
              startedAt:
                description: When Started turned True.
                format: date-time
                nullable: true
                type: string
              target:
                description: The target, in short.
                type: string
            type: object
        required:
        - spec
        title: RolloutWatch
        type: object
    selectableFields:
    - jsonPath: .status.reason
    - jsonPath: .spec.target.name
    - jsonPath: .spec.target.kind
    served: true
    storage: true
    subresources:
      status: {}
