"""Ship detection: augmentation, matching, losses and scoring."""
