"""Predictions in and out: trained models rolled out from files, and scores for predictions made elsewhere."""
