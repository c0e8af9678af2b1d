"""The Fourier grid and the one time integrator, shared by data, models and metrics."""
