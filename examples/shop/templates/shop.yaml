apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  currency: EUR
{{- range $name := list "api" "web" }}
{{- $values := index $.Values $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {app: {{ $name }}}
  template:
    metadata:
      labels: {app: {{ $name }}}
    spec:
      containers:
        - name: app
          image: {{ $values.image | quote }}
          readinessProbe:
            httpGet: {path: /, port: 8080}
{{- end }}
