{{- define "stenopool.name" -}}
{{- ternary .Release.Name (printf "%s-stenopool" .Release.Name) (contains "stenopool" .Release.Name) | trunc 36 | trimSuffix "-" -}}
{{- end }}

{{- define "stenopool.selector" -}}
app.kubernetes.io/name: stenopool
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "stenopool.labels" -}}
{{ include "stenopool.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "stenopool.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (ternary (include "stenopool.name" .) "default" .Values.serviceAccount.create) -}}
{{- end }}

{{/* The Prometheus Operator names a PodMonitor's job so. */}}
{{- define "stenopool.job" -}}
job="{{ .Release.Namespace }}/{{ include "stenopool.name" . }}"
{{- end }}

{{- define "stenopool.secret" -}}
- name: STENOPOOL_{{ index . 0 }}
  valueFrom:
    secretKeyRef: {{ index . 1 | toJson }}
{{- end }}

{{/* The environment that the API and all workers share. It is in the pods, so that a change replaces them. */}}
{{- define "stenopool.env" -}}
{{- $v := .Values -}}
{{- $models := $v.auto.default | ternary (list "auto") list -}}
{{- range $v.pools }}{{ $models = append $models .model }}{{ end -}}
{{- $routes := list -}}
{{- range $language, $model := $v.auto.modelByLanguage }}
{{- if not (has $model $models) }}{{ fail (printf "auto.modelByLanguage gives %s to %s, but no pool has that model." $language $model) }}{{ end }}
{{- $routes = append $routes (printf "%s=%s" $language $model) }}
{{- end -}}
{{- $settings := dict
  "STORAGE_URL" (required "Set storage.url to s3://bucket/prefix, for uploads and working audio." $v.storage.url)
  "MODELS" (uniq $models | join ",")
  "SOURCE_BUCKETS" (join "," $v.sourceBuckets)
  "OUTPUT_BUCKETS" (join "," $v.outputBuckets)
  "ALLOW_HOSTS" (join "," $v.allowHosts)
  "GRACE_SECONDS" $v.graceSeconds
  "METRICS_HOST" $v.listenHost
  "METRICS_PORT" 9464
-}}
{{- if $routes }}{{ $_ := set $settings "MODEL_BY_LANGUAGE" (join "," $routes) }}{{ end -}}
{{- $ingress := $v.api.ingress -}}
{{- $optional := dict
  "LLM_URL" $v.llm.url
  "LLM_MODEL" $v.llm.model
  "OIDC_ISSUER" $v.oidc.issuer
  "OIDC_CLIENT_ID" $v.oidc.clientId
  "OIDC_GRANTS" (join "," $v.oidc.grants)
  "TRUSTED_PROXIES" (join "," $v.trustedProxies)
  "PUBLIC_URL" (and $v.oidc.issuer $ingress.enabled (not $v.settings.PUBLIC_URL) (printf "https://%s" $ingress.host))
-}}
{{- range $name, $value := $optional }}{{ if $value }}{{ $_ := set $settings $name $value }}{{ end }}{{ end -}}
{{ include "stenopool.secret" (list "DATABASE_URL" $v.secrets.databaseUrl) }}
{{ include "stenopool.secret" (list "REDIS_URL" $v.secrets.redisUrl) }}
{{- if $v.secrets.redisCa }}{{ $_ := set $settings "REDIS_CA_FILE" "/redis-ca/ca.crt" }}{{ end }}
{{- range $name, $value := merge $settings $v.settings }}
{{- /* As JSON, since Helm would write a large number with an exponent. */}}
- {name: STENOPOOL_{{ $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
{{- end }}
- {name: AWS_DEFAULT_REGION, value: {{ quote $v.storage.region }}}
{{- with $v.traces.endpoint }}
- {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote . }}}
{{- end }}
{{- with $v.storage.endpoint }}
- {name: AWS_ENDPOINT_URL, value: {{ quote . }}}
{{- end }}
{{- end }}
