"""Runs a Simulator on a grid: for its data, the `solver` control, physics losses and `bench.solve`."""
