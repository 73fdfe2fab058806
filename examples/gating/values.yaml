image: registry.example.com/web:1
replicas: 2

# Helm 4 reports a failed watch only after it has given up on the Deployment, which takes this long.
# Keep it above the time that a pod needs to become ready.
progressDeadlineSeconds: 120

watch:
  # Keep it below Helm's --timeout, so that you get the watch's reason.
  timeout: 10m
  failureGracePeriod: 60s

# For Helm 3, whose --wait ignores custom resources.
hook:
  enabled: false
  # No image is published: name your build of the project's Dockerfile.
  image: ""
