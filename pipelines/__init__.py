"""The Kubeflow pipelines and the Airflow DAG. They hold wiring only."""
