"""The one trajectory that a result keeps for pictures. Nothing here needs torch."""

from typing import Any

import numpy as np

from bench.core.trajectories import Array

NAMES = STEPS, TRUTH, ERROR = "sample_steps", "sample_truth", "sample_error"
LAST_STEP = 100
FRAMES = {1: 51, 2: 11, 3: 11}  # by dimension


def shown_steps(steps: int, dims: int) -> Array:
    return np.unique(np.linspace(0, min(steps, LAST_STEP), FRAMES[dims]).round().astype(int))


def middle_slice(field: Any, dims: int) -> Any:
    """An array or tensor as it is pictured: in 3D, the plane through the middle of the last axis."""
    return field[..., field.shape[-1] // 2] if dims == 3 else field


def coarse(values: Array, bits: int = 11) -> Array:
    """float32 with so many bits of mantissa: enough for a picture, and far smaller once compressed."""
    return (values.astype(np.float32).view(np.uint32) >> (23 - bits) << (23 - bits)).view(np.float32)


def without_sample(arrays: dict[str, Array]) -> dict[str, Array]:
    return {name: array for name, array in arrays.items() if name not in NAMES}
