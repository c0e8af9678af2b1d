"""Where trajectories come from, and how they become training batches."""
