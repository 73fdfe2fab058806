apiVersion: v2
name: gating
description: A Deployment whose rollout decides whether the release succeeds. See docs/guides/gate-a-release.md.
version: 0.1.0
