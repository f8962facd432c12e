"""Validation of a snapshot, and its report."""
