{{- $name := include "stenopool.name" . }}
{{- $targets := list (dict "name" "workers" "deployment" "workers" "own" .Values.workers "query" "" "value" "diarize_seconds" "fewest" 1) }}
{{- range .Values.pools }}
{{- $query := printf "?model=%s" (urlquery .model) }}
{{- $targets = append $targets (dict "name" .name "deployment" (printf "pool-%s" .name) "own" . "query" $query "value" "audio_seconds" "fewest" 0) }}
{{- if and (eq .name "workers") .autoscaling $.Values.workers.autoscaling }}
{{- fail "The pool that is named workers needs another name, since the workers scale too." }}
{{- end }}
{{- end }}
{{- $any := false }}
{{- range $target := $targets }}
{{- with .own.autoscaling }}
{{- $any = true }}
{{- $fewest := dig "minReplicas" 0 . | max $target.fewest }}
{{- if gt $fewest (int64 .maxReplicas) }}
{{- fail (printf "The autoscaling of %s has a minReplicas above its maxReplicas." $target.name) }}
{{- end }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $name }}-{{ $target.name }}
  labels: {{- include "stenopool.labels" $ | nindent 4 }}
spec:
  scaleTargetRef: {name: {{ $name }}-{{ $target.deployment }}}
  minReplicaCount: {{ $fewest }}
  maxReplicaCount: {{ .maxReplicas }}
  pollingInterval: 15
  cooldownPeriod: {{ dig "cooldownSeconds" 300 . | int }}
  triggers:
    # Not Redis' queue length: tickets say nothing of how much work waits, or of work in hand.
    - type: metrics-api
      metricType: AverageValue
      authenticationRef: {name: {{ $name }}}
      metadata:
        url: "http://{{ $name }}.{{ $.Release.Namespace }}.svc:{{ $.Values.api.service.port }}/v1/backlog{{ $target.query }}"
        valueLocation: {{ $target.value }}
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
