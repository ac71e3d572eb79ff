"""The NumPy models, learned from what the exported graphs do."""
