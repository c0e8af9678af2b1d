"""Rollouts, metrics, cost and diagnostics of a trained model."""
