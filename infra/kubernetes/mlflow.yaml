apiVersion: apps/v1
kind: Deployment
metadata:
  name: seaglass-mlflow
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: seaglass-mlflow
  template:
    metadata:
      labels:
        app.kubernetes.io/name: seaglass-mlflow
        # Pipeline pods are outside Kubeflow's mesh, and a profile's policy would turn them away.
        sidecar.istio.io/inject: "false"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: mlflow
          image: seaglass
          command: [mlflow, server, --host=0.0.0.0, --port=5000, --workers=2]
          envFrom:
            - configMapRef:
                name: seaglass
            - configMapRef:
                name: seaglass-mlflow
            - secretRef:
                name: seaglass
          env:
            - name: MLFLOW_BACKEND_STORE_URI
              valueFrom:
                secretKeyRef:
                  name: seaglass-mlflow
                  key: MLFLOW_BACKEND_STORE_URI
          ports:
            - name: http
              containerPort: 5000
          # The first start creates the database's tables.
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: home, mountPath: /home/seaglass}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: seaglass-mlflow
spec:
  selector:
    app.kubernetes.io/name: seaglass-mlflow
  ports:
    - name: http
      port: 5000
      targetPort: http
---
# This server asks for no password, and whoever reaches it can move the champion.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: seaglass-mlflow
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: seaglass-mlflow
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
      ports:
        - port: http
