apiVersion: v1
kind: Service
metadata:
  {{- include "rolloutwatch.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "rolloutwatch.selectorLabels" . | nindent 4 }}
  ports:
    - name: http
      port: 8080
      targetPort: http
