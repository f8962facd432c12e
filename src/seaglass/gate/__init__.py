"""The promotion gate: evidence that a candidate is no worse. It knows nothing of MLflow."""
