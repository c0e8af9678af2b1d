"""The drift gate: stored results against a baseline."""
