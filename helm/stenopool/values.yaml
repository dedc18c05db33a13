# Postgres, Redis and a bucket are yours to bring. examples/ has complete files, and docs/how-to/deploy.md the steps.

image:
  repository: "" # Required: where you pushed the images of deploy/Dockerfile.
  cpuTag: "" # Unset: VERSION-cpu.
  cudaTag: "" # Unset: VERSION-cuda.
  pullPolicy: IfNotPresent
  pullSecrets: []

# Secrets that exist already. The chart makes none, so no password passes through Helm.
secrets:
  databaseUrl: {name: stenopool, key: database-url}
  redisUrl: {name: stenopool, key: redis-url}
  redisCa: "" # One with ca.crt, if the certificate of a rediss:// address is from a private authority.
  apiKey: {name: stenopool, key: api-key} # Only the API and KEDA are given it.
  s3: "" # One with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Unset: the service account's identity.

# Insights go to this OpenAI-compatible chat server. Unset: they are refused, and nothing is sent.
llm:
  url: ""
  model: ""
  # apiKey: {name: stenopool, key: llm-api-key}

# Single sign-on by OpenID Connect. Its return address is https://HOST/auth/callback, with the ingress's host.
oidc:
  issuer: ""
  clientId: ""
  # clientSecret: {name: stenopool, key: oidc-client-secret}
  grants: [] # As in sales=sales:member, auditors=sales:reader or it=admin.

# The pods send traces to this OTLP/HTTP collector, such as http://collector:4318. Unset: none.
traces:
  endpoint: ""

# The networks of the proxies before the API. With them, the audit trail has each caller's own address.
trustedProxies: []

serviceAccount:
  create: true
  name: ""
  annotations: {} # For cloud identity, such as eks.amazonaws.com/role-arn.

storage:
  url: "" # Required: s3://bucket/prefix, for uploads and working audio.
  endpoint: "" # Of an S3 server other than Amazon's.
  region: us-east-1

sourceBuckets: []
outputBuckets: []
allowHosts: []
# After SIGTERM, how long a batch may take before it is handed back. A pod gets 10 s more.
graceSeconds: 20
# Other rows of docs/reference/settings.md, without STENOPOOL_. For example, RETENTION_DAYS: 30.
settings: {}
extraEnv: []
listenHost: 0.0.0.0 # "::" on an IPv6 cluster.

# The API, the workers and each pool also take nodeSelector, tolerations, affinity, priorityClassName,
# podAnnotations and podLabels.
api:
  replicas: 2
  scratch: 2Gi # Manifests lie here while they are checked.
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
  service: {type: ClusterIP, port: 80, annotations: {}}
  disruptionBudget: true
  ingress:
    enabled: false
    className: ""
    host: ""
    tlsSecret: ""
    # Uploads must stream, with no size limit, and events must pass at once. Other controllers ignore these.
    annotations:
      nginx.ingress.kubernetes.io/proxy-body-size: "0"
      nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
      nginx.ingress.kubernetes.io/proxy-buffering: "off"
      nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
      nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"

# The roles prepare and deliver. They never scale to zero. docs/how-to/gpu.md says how many feed a GPU.
# They also tell speakers apart and redact, on as many cores as they may use.
workers:
  replicas: 1
  scratch: 256Mi
  resources:
    requests: {cpu: "2", memory: 1Gi}
    limits: {memory: 3Gi}
  # With this, KEDA sets the replicas from the audio that waits to be diarized. The keys are a pool's.
  # autoscaling: {speed: 50, maxReplicas: 8}

# The role transcribe. The pools' models are those on offer.
pools:
  - name: gpu
    model: large-v3-turbo
    gpu: true # One for each pod. Without it a pod uses as many cores as its CPU limit.
    # runtimeClassName: nvidia # Set it where NVIDIA's runtime is not the default, as on k3s.
    replicas: 1
    scratch: 16Gi
    resources: # A GPU worker has three threads that fetch, check and commit, beside its runtime's.
      requests: {cpu: "4", memory: 6Gi}
      limits: {memory: 12Gi}
    # With this, KEDA sets the replicas:
    # autoscaling:
    #   speed: 100          # Seconds of audio that one pod does in a second. `stenopool benchmark` measures it.
    #   drainMinutes: 30    # Run enough pods to clear the backlog in this time.
    #   minReplicas: 0
    #   maxReplicas: 8
    #   cooldownSeconds: 300
  - name: parakeet # On CPUs, so that the defaults need only one GPU.
    model: parakeet
    replicas: 1
    scratch: 16Gi
    resources:
      requests: {cpu: "4", memory: 3Gi}
      limits: {cpu: "4", memory: 6Gi}

# With model=auto, a job goes to a Parakeet pool if that knows its language, and else to the best Whisper pool.
auto:
  default: true # Jobs that name no model get auto. With false, they get the first pool's model.
  modelByLanguage: {} # Your own choices, such as {en: large-v3-turbo}. Quote "no", which YAML reads as false.

# The first pod to need a model converts it, and the others wait for that. Pods on several nodes need
# ReadWriteMany, and only then do the workers keep the models for speakers and names there too.
# Disabled, each new pod downloads and converts for itself, on its node's disk.
# A model's download lies beside its conversion until that is done, so leave room for both.
modelCache:
  enabled: true
  existingClaim: ""
  storageClass: ""
  accessMode: ReadWriteMany
  size: 20Gi

networkPolicy:
  enabled: false
  apiFrom: [] # Peers that may call the API: your ingress controller, and KEDA. Empty: any.
  metricsFrom: [] # Peers that may scrape. Empty: any.
  egress: [] # Rules for Postgres, Redis, S3 and whatever else may be reached. DNS is added. Empty: anything.

monitoring:
  podMonitor: false # It needs the Prometheus Operator, as the rules do.
  rules: false
  grafanaDashboard: false # As a ConfigMap, for Grafana's sidecar.
  labels: {} # What your Prometheus selects monitors and rules by.
  runbookUrl: docs/how-to/runbooks.md # Where your team reads that page.
