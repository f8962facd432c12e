"""MLflow: runs, versions, aliases and the gate that moves them."""
