{{- $name := include "stenopool.name" . }}
{{- $any := false }}
{{- range $pool := .Values.pools }}
{{- with .autoscaling }}
{{- $any = true }}
{{- if gt (dig "minReplicas" 0 . | int) (int .maxReplicas) }}
{{- fail (printf "The pool %s has a minReplicas above its maxReplicas." $pool.name) }}
{{- end }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $name }}-{{ $pool.name }}
  labels: {{- include "stenopool.labels" $ | nindent 4 }}
spec:
  scaleTargetRef: {name: {{ $name }}-pool-{{ $pool.name }}}
  minReplicaCount: {{ dig "minReplicas" 0 . }}
  maxReplicaCount: {{ .maxReplicas }}
  pollingInterval: 15
  cooldownPeriod: {{ dig "cooldownSeconds" 300 . | int }}
  triggers:
    # Not Redis' queue length: tickets say nothing of how much work waits, or of work in hand.
    - type: metrics-api
      metricType: AverageValue
      authenticationRef: {name: {{ $name }}}
      metadata:
        url: "http://{{ $name }}.{{ $.Release.Namespace }}.svc:{{ $.Values.api.service.port }}/v1/backlog?model={{ urlquery $pool.model }}"
        valueLocation: audio_seconds
        # What one pod gets through in the time to drain.
        targetValue: {{ mulf .speed (dig "drainMinutes" 30 .) 60 | ceil | int64 | quote }}
        activationTargetValue: "0"
        authMode: bearer
{{- end }}
{{- end }}
{{- if $any }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: {{ $name }}
  labels: {{- include "stenopool.labels" . | nindent 4 }}
spec:
  secretTargetRef:
    - {{ merge (dict "parameter" "token") .Values.secrets.apiKey | toJson }}
{{- end }}
