apiVersion: v2
name: shop
description: Two Deployments and a ConfigMap, for the tutorial. The chart knows nothing of RolloutWatch.
version: 0.1.0
