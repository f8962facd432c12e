"""The published models, their layers and their baselines."""
