"""What a model is told about the data before it sees any."""

import math
from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt

from bench.core.settings import Settings

AXES = "xyz"


class Equation(Settings):
    """A PDE by name with all its coefficients, in a form that can be stored and sent to workers."""

    first_fields = "name reference version values"

    name: str
    reference: str  # what the registry resolves: the name, or the place of a user's class
    version: str
    values: dict[str, Any]
    files: dict[str, str] = {}  # the checksums of those that the values name

    @property
    def identity(self) -> tuple[object, ...]:
        return self.name, self.version, self.values, *filter(None, [self.files])


class Parameter(Settings):
    """A physical parameter. Models see (p − shift) / scale, after a logarithm if `log`."""

    first_fields = "name value varies log shift scale"

    name: str
    value: float  # typical of the training data, and the default of a rollout
    varies: bool = False
    log: bool = False
    shift: float = 0.0
    scale: float = 1.0


class Statistics(Settings):
    """Per-channel statistics of the training split."""

    first_fields = "mean std increment"

    mean: tuple[float, ...]
    std: tuple[float, ...]
    increment: tuple[float, ...]  # spread of the change from frame to frame, in units of `std`
    input_mean: tuple[float, ...] = ()  # of the static fields, then of the forcing
    input_std: tuple[float, ...] = ()


class Problem(Settings):
    """The shape of the data that a model is built for.

    Attributes:
        channels: the fields that are predicted and scored.
        grid, lengths, periodic: for each of one to three axes, its points, its size, and whether it wraps.
        dt: the time between frames.
        forced: whether the dynamics depend on position.
        params: physical parameters, one value a trajectory.
        equation: the PDE, if the data was generated from one.
        statistics: of the training split; None for a model that is built without data.
        history: how many frames the model is given to start from.
        static, forcing: the names of the input fields that stay fixed, and of those that change in time.
        mask: whether some cells hold no data.
    """

    first_fields = "channels grid lengths periodic dt forced params equation statistics"

    channels: PositiveInt
    grid: tuple[PositiveInt, ...] = Field(min_length=1, max_length=3)
    lengths: tuple[PositiveFloat, ...]
    periodic: tuple[bool, ...]
    dt: PositiveFloat
    forced: bool = False
    params: tuple[Parameter, ...] = ()
    equation: Equation | None = None
    statistics: Statistics | None = None
    history: PositiveInt = 1
    static: tuple[str, ...] = ()
    forcing: tuple[str, ...] = ()
    mask: bool = False

    @property
    def input_channels(self) -> int:
        """The channels that hold the static fields, the forcing at both ends of a step, and the mask."""
        return len(self.static) + 2 * len(self.forcing) + self.mask

    @property
    def dims(self) -> int:
        return len(self.grid)

    @property
    def spacing(self) -> tuple[float, ...]:
        return tuple(length / points for length, points in zip(self.lengths, self.grid, strict=True))

    @property
    def increment_rms(self) -> float:
        """The RMS change of a normalised field in one frame, which is persistence's error."""
        moves = self.statistics.increment if self.statistics else (1.0,)
        return math.hypot(*moves) / math.sqrt(len(moves)) or 1.0

    @property
    def needs_position(self) -> bool:
        """Whether a shifted input can have anything but the shifted answer."""
        return self.forced or not all(self.periodic)
