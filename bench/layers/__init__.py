"""Blocks that models share, for one to three axes. Spectral ones work on (*grid, batch, channel)."""
