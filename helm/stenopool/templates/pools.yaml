{{- define "stenopool.poolEnv" -}}
{{ include "stenopool.env" .root }}
# With cuda, a pod that finds no GPU exits instead of crawling along on its CPU.
- {name: STENOPOOL_DEVICE, value: {{ .own.gpu | default false | ternary "cuda" "cpu" }}}
{{- if .own.gpu }}
- {name: CUDA_CACHE_PATH, value: /models/.cuda}
{{- end }}
{{- with .own.batchSize }}
- {name: STENOPOOL_BATCH_SIZE, value: {{ quote . }}}
{{- end }}
{{- end }}

{{- $names := list }}
{{- range .Values.pools }}
{{- if has .name $names }}{{ fail (printf "Two pools are named %s. Give each its own name." .name) }}{{ end }}
{{- $names = append $names .name }}
{{- $pod := dict "root" $ "component" (printf "pool-%s" .name) "own" . }}
{{- $_ := set $pod "args" (list "worker" "--wait" "--role" "transcribe" "--model" .model) }}
{{- $_ = set $pod "env" (include "stenopool.poolEnv" $pod) }}
{{- $_ = set $pod "models" (ternary "shared" "own" $.Values.modelCache.enabled) }}
{{- /* A pod that is replaced loses no work, and there may be no GPU to spare for a surge. */}}
{{- $_ = set $pod "strategy" (dict "type" "RollingUpdate" "rollingUpdate" (dict "maxSurge" 0 "maxUnavailable" "50%")) }}
---
{{ include "stenopool.deployment" $pod }}
{{- end }}
