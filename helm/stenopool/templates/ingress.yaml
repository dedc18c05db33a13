{{- with .Values.api.ingress }}
{{- if .enabled }}
{{- $host := required "Set api.ingress.host to the name that clients will use." .host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "stenopool.name" $ }}
  labels: {{- include "stenopool.labels" $ | nindent 4 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ . }}
  {{- end }}
  {{- with .tlsSecret }}
  tls:
    - {hosts: [{{ quote $host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "stenopool.name" $ }}, port: {name: http}}
{{- end }}
{{- end }}
