apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolloutrules.rolloutwatch.io
spec:
  group: rolloutwatch.io
  names:
    kind: RolloutRule
    plural: rolloutrules
    singular: rolloutrule
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.kinds
      name: Kinds
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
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
          A RolloutRule teaches RolloutWatch when objects of some kinds are stable, when
          they fail, and what starts their rollout.
        properties:
          spec:
            description: >-
              How to judge some kinds. Without `stable`, `replicas` or `each`, the
              conventions say what is stable.
            properties:
              comparesSpec:
                description: >-
                  The checks compare the status with the spec, so they need no other evidence
                  that the status is fresh.
                type: boolean
              each:
                description: Checks for each item of a list in the status.
                nullable: true
                properties:
                  name:
                    description: The path of an item's name, within the item.
                    maxLength: 400
                    pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                    type: string
                  of:
                    description: The path of the list.
                    maxLength: 400
                    pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                    type: string
                  oneFor:
                    description: >-
                      The path of a list in the spec. The status needs as many fresh items, and its
                      stale ones are ignored.
                    maxLength: 400
                    nullable: true
                    pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                    type: string
                  stable:
                    description: >-
                      All of these must hold of each item. Conditions, fields and expressions are
                      read within the item.
                    items:
                      description: >-
                        A test of a condition, of a field, or by a CEL expression. Types, values and
                        reasons match in any letter case.
                      properties:
                        cel:
                          description: >-
                            A CEL expression, whose variables are the object's top-level fields and `self`.
                            A missing field makes it false.
                          maxLength: 4096
                          minLength: 1
                          nullable: true
                          type: string
                        condition:
                          description: The type of a condition, such as `Ready`.
                          maxLength: 316
                          minLength: 1
                          nullable: true
                          type: string
                        equals:
                          description: "With `field`: its value must equal the one at this path. Empty values, such as false and 0, count as absent."
                          maxLength: 400
                          nullable: true
                          pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                          type: string
                        exceptReasons:
                          description: "With `condition`: its reason must be none of these."
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 32
                          minItems: 1
                          nullable: true
                          type: array
                        field:
                          description: The dotted path of a field, such as `status.phase`.
                          maxLength: 400
                          nullable: true
                          pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                          type: string
                        message:
                          description: "The words to show when this check holds up a rollout, or starts one. Default: what was found."
                          maxLength: 256
                          minLength: 1
                          nullable: true
                          type: string
                        optional:
                          description: "With `condition` or `field`: the check also holds if that is absent."
                          type: boolean
                        reasons:
                          description: "With `condition`: its reason must be one of these."
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 32
                          minItems: 1
                          nullable: true
                          type: array
                        status:
                          description: "With `condition`: the status that it must have, \"True\", \"False\", \"Unknown\" or \"*\" for any. Default: \"True\"."
                          maxLength: 7
                          nullable: true
                          pattern: ^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Uu][Nn][Kk][Nn][Oo][Ww][Nn]|\*)$
                          type: string
                        values:
                          description: |-
                            With `field`: its value must be one of these, each written as text, as "true" is. Default: any but
                            false or an empty one.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 32
                          minItems: 1
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-validations:
                      - message: give exactly one of condition, field and cel
                        rule: "(has(self.condition) ? 1 : 0) + (has(self.field) ? 1 : 0) + (has(self.cel) ? 1 : 0) == 1"
                      - message: status, reasons and exceptReasons need condition
                        rule: >-
                          has(self.condition) || !(has(self.status) || has(self.reasons) ||
                          has(self.exceptReasons))
                      - fieldPath: .values
                        message: needs field; for a condition, use status or reasons
                        rule: has(self.field) || !has(self.values)
                      - fieldPath: .equals
                        message: needs field, and no values
                        rule: "!has(self.equals) || (has(self.field) && !has(self.values))"
                      - fieldPath: .equals
                        message: >-
                          takes the path of another field, such as spec.version; for a fixed value, use
                          values
                        rule: "!has(self.equals) || self.equals.contains('.')"
                      - fieldPath: .optional
                        message: needs condition or field; in an expression, use has()
                        rule: "!has(self.cel) || !has(self.optional) || !self.optional"
                    maxItems: 32
                    minItems: 1
                    type: array
                required:
                - name
                - of
                - stable
                type: object
              encodedConditions:
                description: The path of conditions that are kept as JSON text.
                maxLength: 400
                nullable: true
                pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                type: string
              failing:
                description: >-
                  Any of these that holds fails the run, once it has lasted for
                  `failureGracePeriod`.
                items:
                  description: >-
                    A test of a condition, of a field, or by a CEL expression. Types, values and
                    reasons match in any letter case.
                  properties:
                    cel:
                      description: >-
                        A CEL expression, whose variables are the object's top-level fields and `self`.
                        A missing field makes it false.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                    condition:
                      description: The type of a condition, such as `Ready`.
                      maxLength: 316
                      minLength: 1
                      nullable: true
                      type: string
                    equals:
                      description: "With `field`: its value must equal the one at this path. Empty values, such as false and 0, count as absent."
                      maxLength: 400
                      nullable: true
                      pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                      type: string
                    exceptReasons:
                      description: "With `condition`: its reason must be none of these."
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 32
                      minItems: 1
                      nullable: true
                      type: array
                    field:
                      description: The dotted path of a field, such as `status.phase`.
                      maxLength: 400
                      nullable: true
                      pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                      type: string
                    message:
                      description: "The words to show when this check holds up a rollout, or starts one. Default: what was found."
                      maxLength: 256
                      minLength: 1
                      nullable: true
                      type: string
                    optional:
                      description: "With `condition` or `field`: the check also holds if that is absent."
                      type: boolean
                    reasons:
                      description: "With `condition`: its reason must be one of these."
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 32
                      minItems: 1
                      nullable: true
                      type: array
                    status:
                      description: "With `condition`: the status that it must have, \"True\", \"False\", \"Unknown\" or \"*\" for any. Default: \"True\"."
                      maxLength: 7
                      nullable: true
                      pattern: ^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Uu][Nn][Kk][Nn][Oo][Ww][Nn]|\*)$
                      type: string
                    values:
                      description: |-
                        With `field`: its value must be one of these, each written as text, as "true" is. Default: any but
                        false or an empty one.
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 32
                      minItems: 1
                      nullable: true
                      type: array
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of condition, field and cel
                    rule: "(has(self.condition) ? 1 : 0) + (has(self.field) ? 1 : 0) + (has(self.cel) ? 1 : 0) == 1"
                  - message: status, reasons and exceptReasons need condition
                    rule: >-
                      has(self.condition) || !(has(self.status) || has(self.reasons) ||
                      has(self.exceptReasons))
                  - fieldPath: .values
                    message: needs field; for a condition, use status or reasons
                    rule: has(self.field) || !has(self.values)
                  - fieldPath: .equals
                    message: needs field, and no values
                    rule: "!has(self.equals) || (has(self.field) && !has(self.values))"
                  - fieldPath: .equals
                    message: >-
                      takes the path of another field, such as spec.version; for a fixed value, use
                      values
                    rule: "!has(self.equals) || self.equals.contains('.')"
                  - fieldPath: .optional
                    message: needs condition or field; in an expression, use has()
                    rule: "!has(self.cel) || !has(self.optional) || !self.optional"
                maxItems: 32
                type: array
              kinds:
                description: >-
                  The kinds that the rule judges, each as `Kind.group`. `*.group` is every kind
                  of the group.
                items:
                  maxLength: 317
                  pattern: >-
                    ^([A-Za-z][-A-Za-z0-9]*(\.[a-z0-9]([-a-z0-9.]*[a-z0-9])?)?|\*\.[a-z0-9]([-a-z0-9.]*[a-z0-9])?)$
                  type: string
                maxItems: 32
                minItems: 1
                type: array
              message:
                description: "The path of the controller's own explanation. Default: `status.message`."
                maxLength: 400
                nullable: true
                pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                type: string
              moreConditions:
                description: >-
                  The path of a further list of conditions, for the types that
                  `status.conditions` lacks.
                maxLength: 400
                nullable: true
                pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                type: string
              observedGeneration:
                description: |-
                  The path of the generation that the status describes, or of a text that begins with it. An object without it
                  is not stable. Default: that of the first condition in `stable`, or else `status.observedGeneration`, if there.
                maxLength: 400
                nullable: true
                pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                type: string
              owns:
                description: |-
                  Further kinds that the objects own, each as `Kind.group`, or `Kind` in the core group. They explain a wait, and
                  the workloads that they own count as the object's own.
                items:
                  maxLength: 317
                  pattern: ^[A-Za-z][-A-Za-z0-9]*(\.[a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                  type: string
                maxItems: 8
                type: array
              reconciling:
                description: |-
                  While any of these holds, the controller is going over the same work again. That blocks, but restarts neither
                  `stableFor` nor a grace period. Needs `starts`.
                items:
                  description: >-
                    A test of a condition, of a field, or by a CEL expression. Types, values and
                    reasons match in any letter case.
                  properties:
                    cel:
                      description: >-
                        A CEL expression, whose variables are the object's top-level fields and `self`.
                        A missing field makes it false.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                    condition:
                      description: The type of a condition, such as `Ready`.
                      maxLength: 316
                      minLength: 1
                      nullable: true
                      type: string
                    equals:
                      description: "With `field`: its value must equal the one at this path. Empty values, such as false and 0, count as absent."
                      maxLength: 400
                      nullable: true
                      pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                      type: string
                    exceptReasons:
                      description: "With `condition`: its reason must be none of these."
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 32
                      minItems: 1
                      nullable: true
                      type: array
                    field:
                      description: The dotted path of a field, such as `status.phase`.
                      maxLength: 400
                      nullable: true
                      pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                      type: string
                    message:
                      description: "The words to show when this check holds up a rollout, or starts one. Default: what was found."
                      maxLength: 256
                      minLength: 1
                      nullable: true
                      type: string
                    optional:
                      description: "With `condition` or `field`: the check also holds if that is absent."
                      type: boolean
                    reasons:
                      description: "With `condition`: its reason must be one of these."
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 32
                      minItems: 1
                      nullable: true
                      type: array
                    status:
                      description: "With `condition`: the status that it must have, \"True\", \"False\", \"Unknown\" or \"*\" for any. Default: \"True\"."
                      maxLength: 7
                      nullable: true
                      pattern: ^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Uu][Nn][Kk][Nn][Oo][Ww][Nn]|\*)$
                      type: string
                    values:
                      description: |-
                        With `field`: its value must be one of these, each written as text, as "true" is. Default: any but
                        false or an empty one.
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 32
                      minItems: 1
                      nullable: true
                      type: array
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of condition, field and cel
                    rule: "(has(self.condition) ? 1 : 0) + (has(self.field) ? 1 : 0) + (has(self.cel) ? 1 : 0) == 1"
                  - message: status, reasons and exceptReasons need condition
                    rule: >-
                      has(self.condition) || !(has(self.status) || has(self.reasons) ||
                      has(self.exceptReasons))
                  - fieldPath: .values
                    message: needs field; for a condition, use status or reasons
                    rule: has(self.field) || !has(self.values)
                  - fieldPath: .equals
                    message: needs field, and no values
                    rule: "!has(self.equals) || (has(self.field) && !has(self.values))"
                  - fieldPath: .equals
                    message: >-
                      takes the path of another field, such as spec.version; for a fixed value, use
                      values
                    rule: "!has(self.equals) || self.equals.contains('.')"
                  - fieldPath: .optional
                    message: needs condition or field; in an expression, use has()
                    rule: "!has(self.cel) || !has(self.optional) || !self.optional"
                maxItems: 32
                type: array
              replicas:
                description: >-
                  The counts that must be met for the object to be stable. They also give its
                  progress.
                nullable: true
                properties:
                  desired:
                    description: How many are wanted. `spec.nodeSets[].count` is the sum over a list.
                    maxLength: 400
                    pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*(\[\](\.[-A-Za-z0-9_]+)+)?$
                    type: string
                  ready:
                    description: How many are ready.
                    maxLength: 400
                    pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                    type: string
                  total:
                    description: How many there are. More than are wanted is not stable.
                    maxLength: 400
                    nullable: true
                    pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                    type: string
                  updated:
                    description: "How many are of the present revision. Default: as many as are ready."
                    maxLength: 400
                    nullable: true
                    pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                    type: string
                required:
                - desired
                - ready
                type: object
              revision:
                description: |-
                  What tells one revision from another. A return to an earlier one is a rollback. Default: the pod template, or
                  else the spec.
                nullable: true
                properties:
                  field:
                    description: The path of the revision. An object that lacks it has the default one.
                    maxLength: 80
                    pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                    type: string
                  when:
                    description: "Only for the objects of which this holds. Default: all."
                    nullable: true
                    properties:
                      cel:
                        description: >-
                          A CEL expression, whose variables are the object's top-level fields and `self`.
                          A missing field makes it false.
                        maxLength: 4096
                        minLength: 1
                        nullable: true
                        type: string
                      condition:
                        description: The type of a condition, such as `Ready`.
                        maxLength: 316
                        minLength: 1
                        nullable: true
                        type: string
                      equals:
                        description: "With `field`: its value must equal the one at this path. Empty values, such as false and 0, count as absent."
                        maxLength: 400
                        nullable: true
                        pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                        type: string
                      exceptReasons:
                        description: "With `condition`: its reason must be none of these."
                        items:
                          maxLength: 256
                          minLength: 1
                          type: string
                        maxItems: 32
                        minItems: 1
                        nullable: true
                        type: array
                      field:
                        description: The dotted path of a field, such as `status.phase`.
                        maxLength: 400
                        nullable: true
                        pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                        type: string
                      message:
                        description: "The words to show when this check holds up a rollout, or starts one. Default: what was found."
                        maxLength: 256
                        minLength: 1
                        nullable: true
                        type: string
                      optional:
                        description: "With `condition` or `field`: the check also holds if that is absent."
                        type: boolean
                      reasons:
                        description: "With `condition`: its reason must be one of these."
                        items:
                          maxLength: 256
                          minLength: 1
                          type: string
                        maxItems: 32
                        minItems: 1
                        nullable: true
                        type: array
                      status:
                        description: "With `condition`: the status that it must have, \"True\", \"False\", \"Unknown\" or \"*\" for any. Default: \"True\"."
                        maxLength: 7
                        nullable: true
                        pattern: ^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Uu][Nn][Kk][Nn][Oo][Ww][Nn]|\*)$
                        type: string
                      values:
                        description: |-
                          With `field`: its value must be one of these, each written as text, as "true" is. Default: any but
                          false or an empty one.
                        items:
                          maxLength: 256
                          minLength: 1
                          type: string
                        maxItems: 32
                        minItems: 1
                        nullable: true
                        type: array
                    type: object
                    x-kubernetes-validations:
                    - message: give exactly one of condition, field and cel
                      rule: "(has(self.condition) ? 1 : 0) + (has(self.field) ? 1 : 0) + (has(self.cel) ? 1 : 0) == 1"
                    - message: status, reasons and exceptReasons need condition
                      rule: >-
                        has(self.condition) || !(has(self.status) || has(self.reasons) ||
                        has(self.exceptReasons))
                    - fieldPath: .values
                      message: needs field; for a condition, use status or reasons
                      rule: has(self.field) || !has(self.values)
                    - fieldPath: .equals
                      message: needs field, and no values
                      rule: "!has(self.equals) || (has(self.field) && !has(self.values))"
                    - fieldPath: .equals
                      message: >-
                        takes the path of another field, such as spec.version; for a fixed value, use
                        values
                      rule: "!has(self.equals) || self.equals.contains('.')"
                    - fieldPath: .optional
                      message: needs condition or field; in an expression, use has()
                      rule: "!has(self.cel) || !has(self.optional) || !self.optional"
                required:
                - field
                type: object
              stable:
                description: The object is stable when all of these hold.
                items:
                  description: >-
                    A test of a condition, of a field, or by a CEL expression. Types, values and
                    reasons match in any letter case.
                  properties:
                    cel:
                      description: >-
                        A CEL expression, whose variables are the object's top-level fields and `self`.
                        A missing field makes it false.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                    condition:
                      description: The type of a condition, such as `Ready`.
                      maxLength: 316
                      minLength: 1
                      nullable: true
                      type: string
                    equals:
                      description: "With `field`: its value must equal the one at this path. Empty values, such as false and 0, count as absent."
                      maxLength: 400
                      nullable: true
                      pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                      type: string
                    exceptReasons:
                      description: "With `condition`: its reason must be none of these."
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 32
                      minItems: 1
                      nullable: true
                      type: array
                    field:
                      description: The dotted path of a field, such as `status.phase`.
                      maxLength: 400
                      nullable: true
                      pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                      type: string
                    message:
                      description: "The words to show when this check holds up a rollout, or starts one. Default: what was found."
                      maxLength: 256
                      minLength: 1
                      nullable: true
                      type: string
                    optional:
                      description: "With `condition` or `field`: the check also holds if that is absent."
                      type: boolean
                    reasons:
                      description: "With `condition`: its reason must be one of these."
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 32
                      minItems: 1
                      nullable: true
                      type: array
                    status:
                      description: "With `condition`: the status that it must have, \"True\", \"False\", \"Unknown\" or \"*\" for any. Default: \"True\"."
                      maxLength: 7
                      nullable: true
                      pattern: ^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Uu][Nn][Kk][Nn][Oo][Ww][Nn]|\*)$
                      type: string
                    values:
                      description: |-
                        With `field`: its value must be one of these, each written as text, as "true" is. Default: any but
                        false or an empty one.
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 32
                      minItems: 1
                      nullable: true
                      type: array
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of condition, field and cel
                    rule: "(has(self.condition) ? 1 : 0) + (has(self.field) ? 1 : 0) + (has(self.cel) ? 1 : 0) == 1"
                  - message: status, reasons and exceptReasons need condition
                    rule: >-
                      has(self.condition) || !(has(self.status) || has(self.reasons) ||
                      has(self.exceptReasons))
                  - fieldPath: .values
                    message: needs field; for a condition, use status or reasons
                    rule: has(self.field) || !has(self.values)
                  - fieldPath: .equals
                    message: needs field, and no values
                    rule: "!has(self.equals) || (has(self.field) && !has(self.values))"
                  - fieldPath: .equals
                    message: >-
                      takes the path of another field, such as spec.version; for a fixed value, use
                      values
                    rule: "!has(self.equals) || self.equals.contains('.')"
                  - fieldPath: .optional
                    message: needs condition or field; in an expression, use has()
                    rule: "!has(self.cel) || !has(self.optional) || !self.optional"
                maxItems: 32
                type: array
              stableFor:
                description: The default of a watch's `stableFor`.
                maxLength: 32
                nullable: true
                pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                type: string
              starts:
                description: |-
                  What starts a rollout, besides a change of the spec or of an owned workload's pod template. `{}` is nothing
                  else. Default: the object stops being stable, or the transition time of its judged condition moves.
                nullable: true
                properties:
                  fields:
                    description: A new value at any of these paths is a start.
                    items:
                      maxLength: 400
                      pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                      type: string
                    maxItems: 8
                    type: array
                  ignoreScaling:
                    description: >-
                      A change of `spec.replicas` alone is no start, because an autoscaler may have
                      made it.
                    type: boolean
                  when:
                    description: It is a start when any of these begins to hold.
                    items:
                      description: >-
                        A test of a condition, of a field, or by a CEL expression. Types, values and
                        reasons match in any letter case.
                      properties:
                        cel:
                          description: >-
                            A CEL expression, whose variables are the object's top-level fields and `self`.
                            A missing field makes it false.
                          maxLength: 4096
                          minLength: 1
                          nullable: true
                          type: string
                        condition:
                          description: The type of a condition, such as `Ready`.
                          maxLength: 316
                          minLength: 1
                          nullable: true
                          type: string
                        equals:
                          description: "With `field`: its value must equal the one at this path. Empty values, such as false and 0, count as absent."
                          maxLength: 400
                          nullable: true
                          pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                          type: string
                        exceptReasons:
                          description: "With `condition`: its reason must be none of these."
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 32
                          minItems: 1
                          nullable: true
                          type: array
                        field:
                          description: The dotted path of a field, such as `status.phase`.
                          maxLength: 400
                          nullable: true
                          pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                          type: string
                        message:
                          description: "The words to show when this check holds up a rollout, or starts one. Default: what was found."
                          maxLength: 256
                          minLength: 1
                          nullable: true
                          type: string
                        optional:
                          description: "With `condition` or `field`: the check also holds if that is absent."
                          type: boolean
                        reasons:
                          description: "With `condition`: its reason must be one of these."
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 32
                          minItems: 1
                          nullable: true
                          type: array
                        status:
                          description: "With `condition`: the status that it must have, \"True\", \"False\", \"Unknown\" or \"*\" for any. Default: \"True\"."
                          maxLength: 7
                          nullable: true
                          pattern: ^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Uu][Nn][Kk][Nn][Oo][Ww][Nn]|\*)$
                          type: string
                        values:
                          description: |-
                            With `field`: its value must be one of these, each written as text, as "true" is. Default: any but
                            false or an empty one.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 32
                          minItems: 1
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-validations:
                      - message: give exactly one of condition, field and cel
                        rule: "(has(self.condition) ? 1 : 0) + (has(self.field) ? 1 : 0) + (has(self.cel) ? 1 : 0) == 1"
                      - message: status, reasons and exceptReasons need condition
                        rule: >-
                          has(self.condition) || !(has(self.status) || has(self.reasons) ||
                          has(self.exceptReasons))
                      - fieldPath: .values
                        message: needs field; for a condition, use status or reasons
                        rule: has(self.field) || !has(self.values)
                      - fieldPath: .equals
                        message: needs field, and no values
                        rule: "!has(self.equals) || (has(self.field) && !has(self.values))"
                      - fieldPath: .equals
                        message: >-
                          takes the path of another field, such as spec.version; for a fixed value, use
                          values
                        rule: "!has(self.equals) || self.equals.contains('.')"
                      - fieldPath: .optional
                        message: needs condition or field; in an expression, use has()
                        rule: "!has(self.cel) || !has(self.optional) || !self.optional"
                    maxItems: 8
                    type: array
                type: object
              statusless:
                description: >-
                  The objects get no status, so they are stable once they exist. `{}` is all of
                  them.
                nullable: true
                properties:
                  when:
                    description: "Only the objects of which this holds. Default: all."
                    nullable: true
                    properties:
                      cel:
                        description: >-
                          A CEL expression, whose variables are the object's top-level fields and `self`.
                          A missing field makes it false.
                        maxLength: 4096
                        minLength: 1
                        nullable: true
                        type: string
                      condition:
                        description: The type of a condition, such as `Ready`.
                        maxLength: 316
                        minLength: 1
                        nullable: true
                        type: string
                      equals:
                        description: "With `field`: its value must equal the one at this path. Empty values, such as false and 0, count as absent."
                        maxLength: 400
                        nullable: true
                        pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                        type: string
                      exceptReasons:
                        description: "With `condition`: its reason must be none of these."
                        items:
                          maxLength: 256
                          minLength: 1
                          type: string
                        maxItems: 32
                        minItems: 1
                        nullable: true
                        type: array
                      field:
                        description: The dotted path of a field, such as `status.phase`.
                        maxLength: 400
                        nullable: true
                        pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                        type: string
                      message:
                        description: "The words to show when this check holds up a rollout, or starts one. Default: what was found."
                        maxLength: 256
                        minLength: 1
                        nullable: true
                        type: string
                      optional:
                        description: "With `condition` or `field`: the check also holds if that is absent."
                        type: boolean
                      reasons:
                        description: "With `condition`: its reason must be one of these."
                        items:
                          maxLength: 256
                          minLength: 1
                          type: string
                        maxItems: 32
                        minItems: 1
                        nullable: true
                        type: array
                      status:
                        description: "With `condition`: the status that it must have, \"True\", \"False\", \"Unknown\" or \"*\" for any. Default: \"True\"."
                        maxLength: 7
                        nullable: true
                        pattern: ^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Uu][Nn][Kk][Nn][Oo][Ww][Nn]|\*)$
                        type: string
                      values:
                        description: |-
                          With `field`: its value must be one of these, each written as text, as "true" is. Default: any but
                          false or an empty one.
                        items:
                          maxLength: 256
                          minLength: 1
                          type: string
                        maxItems: 32
                        minItems: 1
                        nullable: true
                        type: array
                    type: object
                    x-kubernetes-validations:
                    - message: give exactly one of condition, field and cel
                      rule: "(has(self.condition) ? 1 : 0) + (has(self.field) ? 1 : 0) + (has(self.cel) ? 1 : 0) == 1"
                    - message: status, reasons and exceptReasons need condition
                      rule: >-
                        has(self.condition) || !(has(self.status) || has(self.reasons) ||
                        has(self.exceptReasons))
                    - fieldPath: .values
                      message: needs field; for a condition, use status or reasons
                      rule: has(self.field) || !has(self.values)
                    - fieldPath: .equals
                      message: needs field, and no values
                      rule: "!has(self.equals) || (has(self.field) && !has(self.values))"
                    - fieldPath: .equals
                      message: >-
                        takes the path of another field, such as spec.version; for a fixed value, use
                        values
                      rule: "!has(self.equals) || self.equals.contains('.')"
                    - fieldPath: .optional
                      message: needs condition or field; in an expression, use has()
                      rule: "!has(self.cel) || !has(self.optional) || !self.optional"
                type: object
              waiting:
                description: Any of these that holds blocks.
                items:
                  description: >-
                    A test of a condition, of a field, or by a CEL expression. Types, values and
                    reasons match in any letter case.
                  properties:
                    cel:
                      description: >-
                        A CEL expression, whose variables are the object's top-level fields and `self`.
                        A missing field makes it false.
                      maxLength: 4096
                      minLength: 1
                      nullable: true
                      type: string
                    condition:
                      description: The type of a condition, such as `Ready`.
                      maxLength: 316
                      minLength: 1
                      nullable: true
                      type: string
                    equals:
                      description: "With `field`: its value must equal the one at this path. Empty values, such as false and 0, count as absent."
                      maxLength: 400
                      nullable: true
                      pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                      type: string
                    exceptReasons:
                      description: "With `condition`: its reason must be none of these."
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 32
                      minItems: 1
                      nullable: true
                      type: array
                    field:
                      description: The dotted path of a field, such as `status.phase`.
                      maxLength: 400
                      nullable: true
                      pattern: ^[-A-Za-z0-9_]+(\.[-A-Za-z0-9_/]+)*$
                      type: string
                    message:
                      description: "The words to show when this check holds up a rollout, or starts one. Default: what was found."
                      maxLength: 256
                      minLength: 1
                      nullable: true
                      type: string
                    optional:
                      description: "With `condition` or `field`: the check also holds if that is absent."
                      type: boolean
                    reasons:
                      description: "With `condition`: its reason must be one of these."
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 32
                      minItems: 1
                      nullable: true
                      type: array
                    status:
                      description: "With `condition`: the status that it must have, \"True\", \"False\", \"Unknown\" or \"*\" for any. Default: \"True\"."
                      maxLength: 7
                      nullable: true
                      pattern: ^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Uu][Nn][Kk][Nn][Oo][Ww][Nn]|\*)$
                      type: string
                    values:
                      description: |-
                        With `field`: its value must be one of these, each written as text, as "true" is. Default: any but
                        false or an empty one.
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 32
                      minItems: 1
                      nullable: true
                      type: array
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of condition, field and cel
                    rule: "(has(self.condition) ? 1 : 0) + (has(self.field) ? 1 : 0) + (has(self.cel) ? 1 : 0) == 1"
                  - message: status, reasons and exceptReasons need condition
                    rule: >-
                      has(self.condition) || !(has(self.status) || has(self.reasons) ||
                      has(self.exceptReasons))
                  - fieldPath: .values
                    message: needs field; for a condition, use status or reasons
                    rule: has(self.field) || !has(self.values)
                  - fieldPath: .equals
                    message: needs field, and no values
                    rule: "!has(self.equals) || (has(self.field) && !has(self.values))"
                  - fieldPath: .equals
                    message: >-
                      takes the path of another field, such as spec.version; for a fixed value, use
                      values
                    rule: "!has(self.equals) || self.equals.contains('.')"
                  - fieldPath: .optional
                    message: needs condition or field; in an expression, use has()
                    rule: "!has(self.cel) || !has(self.optional) || !self.optional"
                maxItems: 32
                type: array
            required:
            - kinds
            type: object
            x-kubernetes-validations:
            - fieldPath: .kinds
              message: Secrets are never read
              rule: "!self.kinds.exists(k, k.lowerAscii() in ['secret', 'secrets'])"
            - fieldPath: .owns
              message: Secrets are never read
              rule: "!has(self.owns) || !self.owns.exists(k, k.lowerAscii() in ['secret', 'secrets'])"
            - fieldPath: .kinds
              message: >-
                write each kind as a manifest does, capitalised and not as a plural, such as
                WebApp.example.com
              rule: self.kinds.all(k, !k.matches('^[a-z]'))
            - fieldPath: .owns
              message: >-
                write each kind as a manifest does, capitalised and not as a plural, such as
                Database.example.com
              rule: "!has(self.owns) || self.owns.all(k, !k.matches('^[a-z]'))"
            - fieldPath: .reconciling
              message: needs starts, or each reconcile would start a rollout
              rule: "!has(self.reconciling) || size(self.reconciling) == 0 || has(self.starts)"
            - fieldPath: .comparesSpec
              message: give this or observedGeneration, not both
              rule: "!has(self.observedGeneration) || !has(self.comparesSpec) || !self.comparesSpec"
          status:
            description: Whether a rule is in use.
            nullable: true
            properties:
              conditions:
                description: "`Ready` is True while the rule is in use. Otherwise its reason is `Invalid` or `Conflict`."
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
                description: The generation that the conditions describe.
                format: int64
                type: integer
            type: object
        required:
        - spec
        title: RolloutRule
        type: object
    served: true
    storage: true
    subresources:
      status: {}
