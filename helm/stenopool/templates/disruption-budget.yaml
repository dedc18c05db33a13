{{- if .Values.api.disruptionBudget }}
# Workers have none, since any of them may go at any moment.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "stenopool.name" . }}-api
  labels: {{- include "stenopool.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "stenopool.selector" . | nindent 6 }}
      app.kubernetes.io/component: api
{{- end }}
