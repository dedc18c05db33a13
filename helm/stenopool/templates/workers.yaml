{{- $args := list "worker" "--wait" "--role" "prepare" "--role" "deliver" }}
{{ include "stenopool.deployment" (dict "root" . "component" "workers" "own" .Values.workers "args" $args "env" (include "stenopool.env" .)) }}
