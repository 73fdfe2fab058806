apiVersion: v2
name: rolloutwatch
description: Tells whether the Kubernetes rollout that you caused started, and whether it finished or failed
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [operator, rollout]
