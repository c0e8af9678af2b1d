"""Blocks that models share. They work on points-first tensors, shaped (*grid, batch, channel)."""
