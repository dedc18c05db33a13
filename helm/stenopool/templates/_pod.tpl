{{/*
A pod with one container. It takes a dict:
  root       the chart's context
  component  its label
  own        its section of the values
  args, env  the command's arguments, and YAML for its environment
  models     whether its model cache is `shared` or its `own`, if it has one
*/}}
{{- define "stenopool.pod" -}}
{{- $v := .root.Values -}}
{{- $once := eq .component "migrate" -}}
metadata:
  labels:
    {{- include "stenopool.labels" .root | nindent 4 }}
    app.kubernetes.io/component: {{ .component }}
    {{- with .own.podLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- with .own.podAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- if $once }}
  restartPolicy: Never
  {{- else }}
  serviceAccountName: {{ include "stenopool.serviceAccount" .root }}
  terminationGracePeriodSeconds: {{ add $v.graceSeconds 10 | max 20 }}
  {{- end }}
  automountServiceAccountToken: false
  enableServiceLinks: false # They would set variables that start with STENOPOOL_.
  {{- with pick .own "nodeSelector" "tolerations" "affinity" "priorityClassName" "runtimeClassName" }}{{ toYaml . | nindent 2 }}{{ end }}
  {{- with $v.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: stenopool
      {{- $repository := required "Set image.repository to where you pushed the images of deploy/Dockerfile." $v.image.repository }}
      {{- $target := .own.gpu | default false | ternary "cuda" "cpu" }}
      image: "{{ $repository }}:{{ get $v.image (printf "%sTag" $target) | default (printf "%s-%s" .root.Chart.AppVersion $target) }}"
      imagePullPolicy: {{ $v.image.pullPolicy }}
      command: [stenopool]
      args: {{ toJson .args }}
      env:
        - {name: HOME, value: /tmp}
        - {name: STENOPOOL_HOME, value: /tmp/home} # A crash is recorded here, for the next container to read.
        {{- if .models }}
        - {name: STENOPOOL_MODEL_CACHE, value: /models} # Downloads go here too, and never to scratch space.
        - {name: HF_XET_CACHE, value: /models/.xet} # Hugging Face's client would keep its own files in HOME.
        {{- end }}
        {{- .env | nindent 8 }}
        {{- with $v.extraEnv }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- $resources := deepCopy (.own.resources | default dict) }}
      {{- if .own.gpu }}{{ $resources = merge $resources (dict "limits" (dict "nvidia.com/gpu" 1)) }}{{ end }}
      resources: {{ toJson $resources }}
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      {{- if not $once }}
      {{- with $v.secrets.s3 }}
      envFrom:
        - secretRef: {name: {{ quote . }}}
      {{- end }}
      {{- include "stenopool.probes" . | nindent 6 }}
      {{- end }}
      volumeMounts:
        - {name: scratch, mountPath: /tmp}
        {{- if $v.secrets.redisCa }}
        - {name: redis-ca, mountPath: /redis-ca, readOnly: true}
        {{- end }}
        {{- if .models }}
        - {name: models, mountPath: /models}
        {{- end }}
  volumes:
    - name: scratch
      emptyDir: {sizeLimit: {{ .own.scratch | default "16Gi" }}}
    {{- with $v.secrets.redisCa }}
    - name: redis-ca
      secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
    {{- end }}
    {{- if eq (.models | default "") "shared" }}
    - name: models
      persistentVolumeClaim:
        claimName: {{ $v.modelCache.existingClaim | default (printf "%s-models" (include "stenopool.name" .root)) }}
    {{- else if .models }}
    - name: models
      emptyDir: {}
    {{- end }}
{{- end }}

{{/* Liveness asks the metrics port, which answers from the start and knows no database. */}}
{{- define "stenopool.probes" -}}
{{- $api := eq .component "api" -}}
ports:
  - {name: metrics, containerPort: 9464}
  {{- if $api }}
  - {name: http, containerPort: 8000}
  {{- end }}
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  periodSeconds: 15
  timeoutSeconds: 10
  failureThreshold: 8
readinessProbe:
  # An API that cannot write stays in the Service, so that jobs can still be read and deleted.
  httpGet: {path: {{ ternary "/readyz?writes=false" "/readyz" $api | quote }}, port: {{ ternary "http" "metrics" $api }}}
  periodSeconds: 5
  timeoutSeconds: 5
{{- if $api }}
lifecycle:
  preStop: # Until the Service has stopped sending requests.
    exec: {command: [sleep, "5"]}
{{- end }}
{{- end }}

{{/* The same dict, with `strategy` if it has one. */}}
{{- define "stenopool.deployment" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "stenopool.name" .root }}-{{ .component }}
  labels: {{- include "stenopool.labels" .root | nindent 4 }}
spec:
  {{- if not .own.autoscaling }}
  replicas: {{ dig "replicas" 1 .own }}
  {{- end }}
  {{- with .strategy }}
  strategy: {{ toJson . }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "stenopool.selector" .root | nindent 6 }}
      app.kubernetes.io/component: {{ .component }}
  template: {{- include "stenopool.pod" . | nindent 4 }}
{{- end }}
