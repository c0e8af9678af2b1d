"""The amplitude of the weak variants."""

from torch import Tensor

# What the paper's Table I implies for Burgers (RMSE / Rel.L2). At this size the equations are linear.
RMS = 7.5e-6


def weaken(field: Tensor) -> Tensor:
    return field * (RMS / field.square().mean().sqrt())
