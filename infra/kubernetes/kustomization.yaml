# A base. Your overlay gives the namespace, the image and the bucket: see docs/infrastructure.md.
# It refers to two Secrets that you create, seaglass and seaglass-mlflow.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - mlflow.yaml
  - rbac.yaml
  - runtime.yaml

labels:
  - pairs:
      app.kubernetes.io/part-of: seaglass

# No bucket can be named <bucket>, so a forgotten setting fails and reaches nobody else's.
configMapGenerator:
  - name: seaglass
    options:
      disableNameSuffixHash: true # Compiled pipelines refer to it by name.
    literals:
      - MLFLOW_TRACKING_URI=http://seaglass-mlflow:5000
      - SEAGLASS_STORE=s3://<bucket>/store
      - AWS_DEFAULT_REGION=us-east-1
  - name: seaglass-mlflow
    literals:
      - MLFLOW_ARTIFACTS_DESTINATION=s3://<bucket>/mlflow
      # MLflow answers 403 under any other name. localhost is for kubectl port-forward.
      - MLFLOW_SERVER_ALLOWED_HOSTS=seaglass-mlflow:5000,*.svc.cluster.local:*,localhost:*,127.0.0.1:*
      - MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
      - MLFLOW_DISABLE_TELEMETRY=true
      - MLFLOW_MODEL_CATALOG_URI=
