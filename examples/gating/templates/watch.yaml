apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutWatch
metadata:
  name: {{ .Release.Name }}
spec:
  target:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ .Release.Name }}
  # Each revision changes this spec, which begins a new run, and only its own Deployment matches.
  expect:
    annotations:
      example.com/release-revision: {{ .Release.Revision | quote }}
  timeout: {{ .Values.watch.timeout }}
  failureGracePeriod: {{ .Values.watch.failureGracePeriod }}
