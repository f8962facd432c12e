"""The steps of the pipeline: a function each, with no knowledge of who calls it."""
