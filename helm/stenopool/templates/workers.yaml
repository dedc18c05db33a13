{{- $pod := dict "root" . "component" "workers" "own" .Values.workers }}
{{- $_ := set $pod "args" (list "worker" "--wait" "--role" "prepare" "--role" "deliver") }}
{{- $_ = set $pod "env" (include "stenopool.env" .) }}
{{- /* A claim for one node would tie these pods to a pool's. */}}
{{- $shared := and .Values.modelCache.enabled (eq .Values.modelCache.accessMode "ReadWriteMany") }}
{{- $_ = set $pod "models" (ternary "shared" "own" $shared) }}
{{ include "stenopool.deployment" $pod }}
