{{- if .Values.monitoring.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "stenopool.name" . }}
  labels:
    {{- include "stenopool.labels" . | nindent 4 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "stenopool.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - {port: metrics, interval: 30s}
{{- end }}
