"""Stored results. Nothing here needs torch, so tables and the report start quickly."""
