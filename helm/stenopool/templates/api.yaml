{{- $env := printf "%s\n%s" (include "stenopool.env" .) (include "stenopool.secret" (list "API_KEY" .Values.secrets.apiKey)) }}
{{- with .Values.oidc.clientSecret }}{{ $env = printf "%s\n%s" $env (include "stenopool.secret" (list "OIDC_CLIENT_SECRET" .)) }}{{ end }}
{{- $args := list "serve" "--wait" "--host" .Values.listenHost "--port" "8000" }}
{{ include "stenopool.deployment" (dict "root" . "component" "api" "own" .Values.api "args" $args "env" $env) }}
