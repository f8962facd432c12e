# A team's servers on one machine: MLflow on PostgreSQL, and S3. See docs/infrastructure.md.
name: seaglass

# Not named AWS_* in .env, where a shell's own AWS keys would take their place.
x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?run make infra/.env}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run make infra/.env}

x-s3-client: &s3-client
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-seaglass: &seaglass
  image: ${SEAGLASS_IMAGE:-seaglass}
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make infra/.env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the image first runs a temporary server on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 5s
      start_period: 60s

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command:
      - server
      - -dir=/data
      # The master, the volume server and the filer ask for no key, so they stay in the container.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      # The image would otherwise reserve gigabytes for an empty bucket.
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=1000
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment: *s3-keys
    ports:
      - 127.0.0.1:${S3_PORT:-8333}:8333
    volumes:
      - s3:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 60s

  bucket:
    <<: *seaglass
    command:
      - python3
      - -c
      - |
        import boto3

        s3 = boto3.client("s3")
        if "seaglass" not in [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]]:
            s3.create_bucket(Bucket="seaglass")
    environment: *s3-client
    depends_on:
      s3: {condition: service_healthy}

  mlflow:
    <<: *seaglass
    restart: unless-stopped
    command: [mlflow, server, --host=0.0.0.0, --port=5000, --workers=2]
    environment:
      <<: *s3-client
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://mlflow:${POSTGRES_PASSWORD}@postgres:5432/mlflow
      MLFLOW_ARTIFACTS_DESTINATION: s3://seaglass/mlflow
      # MLflow answers 403 under any other name.
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:*,127.0.0.1:*
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_MODEL_CATALOG_URI: ""
    ports:
      - 127.0.0.1:${MLFLOW_PORT:-5000}:5000
    depends_on:
      postgres: {condition: service_healthy}
      bucket: {condition: service_completed_successfully}
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:5000/health")
      interval: 10s
      start_period: 120s

volumes:
  postgres:
  s3:
