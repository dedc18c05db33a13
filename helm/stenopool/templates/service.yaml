apiVersion: v1
kind: Service
metadata:
  name: {{ include "stenopool.name" . }}
  labels: {{- include "stenopool.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.api.service.annotations }}
spec:
  type: {{ .Values.api.service.type }}
  selector:
    {{- include "stenopool.selector" . | nindent 4 }}
    app.kubernetes.io/component: api
  ports:
    - {name: http, port: {{ .Values.api.service.port }}, targetPort: http}
