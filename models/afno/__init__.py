"""Autoregression-Free Neural Operators (arXiv 2605.25413)."""
