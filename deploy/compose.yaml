# A whole fleet on one machine, for a trial: its passwords are fixed, and its ports are on loopback only.
#   docker compose -f deploy/compose.yaml up
#   docker compose -f deploy/compose.yaml --profile gpu up --scale transcribe=0
name: stenopool

x-credentials: &credentials
  AWS_ACCESS_KEY_ID: stenopool
  AWS_SECRET_ACCESS_KEY: local-trial

x-environment: &environment
  <<: *credentials
  AWS_DEFAULT_REGION: us-east-1
  AWS_ENDPOINT_URL: http://s3:8333
  STENOPOOL_DATABASE_URL: postgresql://postgres:local-trial@postgres/postgres
  STENOPOOL_REDIS_URL: redis://redis
  STENOPOOL_STORAGE_URL: s3://scratch/stenopool
  STENOPOOL_SOURCE_BUCKETS: recordings
  STENOPOOL_OUTPUT_BUCKETS: transcripts
  STENOPOOL_MODELS: ${STENOPOOL_MODELS:-auto}

x-once: &once
  build: {context: .., dockerfile: deploy/Dockerfile, target: cpu}
  pull_policy: build # Otherwise Compose would keep the image that it built from an earlier checkout.
  environment: *environment
  init: true
  read_only: true
  volumes: [/tmp, "models:/models"]

x-lasting: &lasting
  <<: *once
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate: {condition: service_completed_successfully}
    buckets: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  api:
    <<: *lasting
    command: [serve, --wait, --host, 0.0.0.0]
    environment:
      <<: *environment
      STENOPOOL_API_KEY: ${STENOPOOL_API_KEY:-local-trial}
    ports: ["127.0.0.1:8000:8000"]

  workers: # They also tell speakers apart, and keep those models in the same volume.
    <<: *lasting
    command: [worker, --wait, --role, prepare, --role, deliver]

  transcribe: # With `auto`, it serves both parakeet and small.
    <<: *lasting
    command: [worker, --wait, --role, transcribe]

  transcribe-gpu:
    <<: *lasting
    profiles: [gpu]
    build: {context: .., dockerfile: deploy/Dockerfile, target: cuda}
    command: [worker, --wait, --role, transcribe]
    environment:
      <<: *environment
      STENOPOOL_DEVICE: cuda
      CUDA_CACHE_PATH: /models/.cuda
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  migrate:
    <<: *once
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}

  buckets:
    <<: *once
    entrypoint: [python, -c]
    command:
      - |
        import boto3
        s3 = boto3.client("s3")
        there = {bucket["Name"] for bucket in s3.list_buckets()["Buckets"]}
        for name in {"scratch", "recordings", "transcripts"} - there:
            s3.create_bucket(Bucket=name)
    depends_on:
      s3: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment: {POSTGRES_PASSWORD: local-trial}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 60

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # It holds only tickets, which may be lost.

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -s3, -dir=/data, -ip=s3, -ip.bind=0.0.0.0, -volume.max=0, -master.volumeSizeLimitMB=1024]
    environment: *credentials
    volumes: ["s3:/data"]
    ports: ["127.0.0.1:8333:8333"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 60

volumes:
  models:
  postgres:
  s3:
