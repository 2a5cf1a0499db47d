"""The corpus of the first paper."""
