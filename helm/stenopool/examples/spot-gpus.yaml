# Spot GPUs on EKS that KEDA scales from zero, with an Ingress, a NetworkPolicy and monitoring.
image:
  repository: registry.example/stenopool
serviceAccount:
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/stenopool
storage:
  url: s3://scratch/stenopool
  region: eu-central-1
sourceBuckets: [recordings]
outputBuckets: [transcripts]
settings:
  RETENTION_DAYS: 30
  MAX_SOURCE_BYTES: 20000000000
api:
  ingress:
    enabled: true
    className: nginx
    host: stenopool.example
    tlsSecret: stenopool-tls
workers:
  replicas: 4
pools:
  - name: spot
    model: large-v3-turbo
    gpu: true
    resources:
      requests: {cpu: "4", memory: 6Gi}
      limits: {memory: 12Gi}
    nodeSelector:
      karpenter.sh/capacity-type: spot
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    autoscaling:
      speed: 100 # A placeholder. The dashboard shows what your cards do.
      drainMinutes: 30
      minReplicas: 0
      maxReplicas: 8
modelCache:
  storageClass: efs
networkPolicy:
  enabled: true
  apiFrom:
    - namespaceSelector:
        matchExpressions:
          - {key: kubernetes.io/metadata.name, operator: In, values: [ingress-nginx, keda]}
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  egress: # Postgres, Redis, and HTTPS for S3, the model and webhooks.
    - ports: [{port: 5432}, {port: 6379}, {port: 443}]
monitoring:
  podMonitor: true
  rules: true
  grafanaDashboard: true
  labels: {release: prometheus}
