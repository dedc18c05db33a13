{{- $pod := dict "root" . "component" "workers" "own" .Values.workers }}
{{- $_ := set $pod "args" (list "worker" "--wait" "--role" "prepare" "--role" "deliver") }}
{{- $env := include "stenopool.env" . }}
{{- with .Values.llm.apiKey }}{{ $env = printf "%s\n%s" $env (include "stenopool.secret" (list "LLM_API_KEY" .)) }}{{ end }}
{{- $_ = set $pod "env" $env }}
{{- /* A claim for one node would tie these pods to a pool's. */}}
{{- $shared := and .Values.modelCache.enabled (eq .Values.modelCache.accessMode "ReadWriteMany") }}
{{- $_ = set $pod "models" (ternary "shared" "own" $shared) }}
{{ include "stenopool.deployment" $pod }}
