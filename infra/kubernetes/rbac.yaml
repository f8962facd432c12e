# All that the train component asks of Kubernetes.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seaglass-train
rules:
  # A retry patches the job that it adopts, to become its owner.
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [create, get, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seaglass-train
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: seaglass-train
# The accounts that Kubeflow runs pipelines as. With no namespace, they are the binding's own.
subjects:
  - kind: ServiceAccount
    name: pipeline-runner # standalone
  - kind: ServiceAccount
    name: default-editor # multi-user
