"""Fitting a learner to a snapshot, on Lightning."""
