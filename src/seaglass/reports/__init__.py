"""The pages that compare models: one for two models, and one for a suite of variants."""
