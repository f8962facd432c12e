"""A thin Kubeflow component for each step. All of them run in the image of the Dockerfile here."""
