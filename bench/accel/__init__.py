"""Quicker ways to compute the same thing. Each is behind a probe, and the plain path works without it."""
