# Each job goes to the better model for its language. Both pools scale from zero.
image:
  repository: registry.example/stenopool
secrets:
  s3: stenopool-s3
storage:
  url: s3://scratch/stenopool
sourceBuckets: [recordings]
auto:
  modelByLanguage: {en: large-v3-turbo}
pools:
  - name: parakeet
    model: parakeet
    scratch: 16Gi
    resources:
      requests: {cpu: "4", memory: 3Gi}
      limits: {cpu: "4", memory: 4Gi}
    autoscaling: {speed: 30, maxReplicas: 16}
  - name: turbo
    model: large-v3-turbo
    gpu: true
    resources:
      requests: {cpu: "4", memory: 6Gi}
      limits: {memory: 12Gi}
    autoscaling: {speed: 100, maxReplicas: 4}
