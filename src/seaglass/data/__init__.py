"""From the files of a dataset to a validated snapshot."""
