{{- if .Values.monitoring.grafanaDashboard }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "stenopool.name" . }}-grafana
  labels:
    {{- include "stenopool.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  stenopool.json: {{ .Files.Get "files/grafana.json" | quote }}
{{- end }}
