{{- if .Values.monitoring.rules }}
{{- if not .Values.monitoring.podMonitor }}
{{- fail "monitoring.rules selects the series of monitoring.podMonitor. Turn that on too." }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "stenopool.name" . }}
  labels:
    {{- include "stenopool.labels" . | nindent 4 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    - name: stenopool
      rules:
        {{- range .Files.Get "files/alerts.yaml" | fromYamlArray }}
        - alert: {{ .alert }}
          expr: {{ .expr | replace "OURS" (include "stenopool.job" $) | quote }}
          for: {{ .for }}
          labels: {severity: {{ .severity }}, namespace: {{ quote $.Release.Namespace }}}
          annotations:
            summary: {{ quote .summary }}
            runbook_url: "{{ $.Values.monitoring.runbookUrl }}#{{ lower .alert }}"
        {{- end }}
{{- end }}
