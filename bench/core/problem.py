"""What a model is told about the data before it sees any."""

import math
from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt

from bench.core.settings import Settings


class Equation(Settings):
    """A PDE by name with all its coefficients, in a form that can be stored and sent to workers."""

    name: str
    reference: str  # what the registry resolves: the name, or the place of a user's class
    version: str
    values: dict[str, Any]

    @property
    def identity(self) -> tuple[object, ...]:
        return self.name, self.version, self.values


class Parameter(Settings):
    """A physical parameter. Models see (p − shift) / scale, after a logarithm if `log`."""

    name: str
    value: float  # typical of the training data, and the default of a rollout
    varies: bool = False
    log: bool = False
    shift: float = 0.0
    scale: float = 1.0


class Statistics(Settings):
    """Per-channel statistics of the training split."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    increment: tuple[float, ...]  # spread of the change from frame to frame, in units of `std`


class Problem(Settings):
    channels: PositiveInt
    grid: tuple[PositiveInt, ...] = Field(min_length=1, max_length=2)
    lengths: tuple[PositiveFloat, ...]
    periodic: tuple[bool, ...]
    dt: PositiveFloat
    forced: bool = False
    params: tuple[Parameter, ...] = ()
    equation: Equation | None = None
    statistics: Statistics | None = None

    @property
    def dims(self) -> int:
        return len(self.grid)

    @property
    def spacing(self) -> tuple[float, ...]:
        return tuple(length / points for length, points in zip(self.lengths, self.grid, strict=True))

    @property
    def pace(self) -> float:
        """The RMS change of a normalised field in one frame, which is persistence's error."""
        moves = self.statistics.increment if self.statistics else (1.0,)
        return math.hypot(*moves) / math.sqrt(len(moves)) or 1.0

    @property
    def needs_position(self) -> bool:
        """Whether a shifted input can have anything but the shifted answer."""
        return self.forced or not all(self.periodic)
