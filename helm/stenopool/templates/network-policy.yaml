{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "stenopool.name" $ }}
  labels: {{- include "stenopool.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "stenopool.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: 8000, protocol: TCP}]
      {{- with .apiFrom }}
      from: {{ toJson . }}
      {{- end }}
    - ports: [{port: 9464, protocol: TCP}]
      {{- with .metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
  {{- with .egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
