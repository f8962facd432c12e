"""Training on several nodes, as a Kubeflow Trainer TrainJob."""
