# Turbo on GPUs. It cannot translate, so small waits on CPUs, and auto sends translations there.
image:
  repository: registry.example/stenopool
secrets:
  s3: stenopool-s3
storage:
  url: s3://scratch/stenopool
sourceBuckets: [recordings]
outputBuckets: [transcripts]
workers:
  replicas: 2
pools:
  - name: turbo
    model: large-v3-turbo
    gpu: true
    replicas: 2
    resources:
      requests: {cpu: "4", memory: 6Gi}
      limits: {memory: 12Gi}
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  - name: small
    model: small
    resources:
      requests: {cpu: "2", memory: 3Gi}
      limits: {cpu: "2", memory: 6Gi}
    autoscaling: {speed: 10, drainMinutes: 60, maxReplicas: 4}
