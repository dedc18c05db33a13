{{- $own := merge (dict "scratch" "64Mi") (pick .Values.api "nodeSelector" "tolerations" "resources") }}
{{- $env := include "stenopool.secret" (list "DATABASE_URL" .Values.secrets.databaseUrl) }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "stenopool.name" . }}-migrate
  labels: {{- include "stenopool.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template: {{- include "stenopool.pod" (dict "root" . "component" "migrate" "own" $own "args" (list "migrate") "env" $env) | nindent 4 }}
