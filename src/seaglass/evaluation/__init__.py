"""Scoring a model on clean and degraded images, and comparing two models."""
