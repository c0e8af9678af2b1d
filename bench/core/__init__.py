"""The contracts (Model, PDE, Problem, Trajectories), the registry, settings and errors."""
