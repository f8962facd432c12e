"""What Kubeflow and Airflow need beside the steps: jobs by URI, TrainJobs and submission."""
