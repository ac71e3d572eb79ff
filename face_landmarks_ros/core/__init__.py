"""Inference: from grey pixels to ranked, refined and tracked faces."""
