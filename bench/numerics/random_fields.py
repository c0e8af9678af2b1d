"""Random initial states, drawn mode by mode so that a seed gives the same function on every grid."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from torch import Tensor

from bench.numerics.grid import FourierGrid


def random_series(grid: FourierGrid, rng: Generator, modes: int, weight: Callable[[np.ndarray], np.ndarray]) -> Tensor:
    """The complex field Σ weight(|m|) (ξ + iη) exp(i k_m·x), with modes to ±`modes` on each axis."""
    numbers = np.indices((2 * modes + 1,) * len(grid.shape)) - modes
    radius = np.linalg.norm(numbers, axis=0)
    real, imaginary = rng.standard_normal((2, *radius.shape))
    return grid.series(weight(radius) * (real + 1j * imaginary))


def random_waves(grid: FourierGrid, rng: Generator, modes: int) -> Tensor:
    """One channel holding modes 1..`modes` with normal coefficients / m, scaled to max abs 1.

    Args:
        grid, rng: those that `PDE.initial` is given.
        modes: the highest mode number on each axis.

    Returns:
        (1, *grid), a ready initial state for a PDE of one channel.
    """
    field = random_series(grid, rng, modes, lambda m: (m > 0) / np.maximum(m, 1)).real
    return (field / abs(field).max())[None]
