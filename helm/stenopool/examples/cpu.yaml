# No GPUs, and an S3 server of your own.
image:
  repository: registry.example/stenopool
secrets:
  s3: stenopool-s3
storage:
  url: s3://scratch/stenopool
  endpoint: http://s3.storage.svc:8333
sourceBuckets: [recordings]
outputBuckets: [transcripts]
api:
  replicas: 1
pools:
  - name: cpu
    model: base
    replicas: 2
    resources: # A pod runs a replica of the model for each core of its limit.
      requests: {cpu: "4", memory: 3Gi}
      limits: {cpu: "4", memory: 6Gi}
