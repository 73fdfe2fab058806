# Three WebApps for rule.yaml to judge: one stable, one progressing and one failing.
apiVersion: example.com/v1
kind: WebApp
metadata: {name: live}
spec: {version: "2.0"}
status: {stage: Live, version: "2.0"}
---
apiVersion: example.com/v1
kind: WebApp
metadata: {name: upgrading}
spec: {version: "2.1"}
status: {stage: Live, version: "2.0"}
---
apiVersion: example.com/v1
kind: WebApp
metadata: {name: refused}
spec: {version: latest}
status:
  stage: Live
  version: "2.0"
  conditions:
    - {type: Accepted, status: "False", reason: InvalidSpec, message: latest is no version}
