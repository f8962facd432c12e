"""The dual-branch CNN and Transformer that classifies blurred ships."""
