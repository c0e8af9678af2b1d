"""The contract of a generated problem: any solver, as an initial state and a step."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self, get_args

import numpy as np
from numpy.random import Generator
from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.settings import Settings
from bench.core.trajectories import Split
from bench.numerics.resample import Coarsening

Points = Annotated[int, Field(ge=4)]


class Simulator(Settings):
    """A problem that brings its own solver. A subclass gives `points` and `dt`, and defines `initial` and `step`:

        class Heat(bench.Simulator):
            points: int = 64
            dt: float = 1e-4

            def initial(self, grid, rng):
                return rng.uniform(1, 2) * np.sin(np.pi * grid.x[0])

            def step(self, u, grid, dt):
                return u + dt * np.diff(u, 2, prepend=-u[0], append=-u[-1]) / grid.spacing[0] ** 2

    The methods may use NumPy or torch, and each is given the arguments that it names. A state is an array, or a
    tuple or dict of arrays. Unless `observe` is defined, it is the field: (channel, *grid), or (*grid) a channel.
    Annotated attributes are settings, which `--set` changes; their defaults are the protocol.

    Attributes:
        dims, channels: the number of axes, and the names of the fields that models predict.
        periodic: whether the axes wrap, for all or for each.
        proportions: of the axes, as (2, 1) for a grid and a box half as high as wide. By default they are equal.
        batched: `step`, `observe` and `state_from` take many trajectories at once, along a new first axis.
        coarsening: how the models' grid is made from the solver's: by the "average" over cells, a "sample" of
            points, or Fourier modes that are kept by "truncate". None, for a lattice, keeps every point.
        forced: the dynamics depend on position. For a user's class, a trial step finds this out.
        conserved: the channels whose spatial mean stays constant.
        conditioning: the settings that models are told, and that may vary between trajectories.
        rank_step, rank_metric: where, and by what, models are ranked; step 0 stands for the last of training.
        presets: for each scale, changes to its keys and to this class's settings, as {"quick": {"grid": 36}}.
    """

    # A value without an annotation is a constant of the class, or the new default of an inherited setting.
    model_config = ConfigDict(ignored_types=(int, float, complex, str, tuple, list, dict, np.ndarray, Tensor))

    name: ClassVar[str]
    label: ClassVar[str]  # in tables; the name if not given
    version: ClassVar[int]  # raise it when the data changes; without it, any edit invalidates cached data
    dims: ClassVar[int] = 1
    channels: ClassVar[tuple[str, ...]] = ("u",)
    periodic: ClassVar[bool | tuple[bool, ...]] = False
    proportions: ClassVar[tuple[float, ...]] = ()
    batched: ClassVar[bool] = False
    coarsening: ClassVar[Coarsening | None] = "average"
    forced: ClassVar[bool] = False
    conserved: ClassVar[tuple[int, ...]] = ()
    conditioning: ClassVar[tuple[str, ...]] = ()
    rank_step: ClassVar[int] = 0
    rank_metric: ClassVar[str] = "rel_l2"
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    first_fields = "length dt points substeps warm_up train_steps test_steps"

    length: PositiveFloat | tuple[PositiveFloat, ...] = 1.0  # of the longest axis, or of each
    dt: PositiveFloat  # between frames
    points: Points  # on the longest axis of the solver's grid
    substeps: PositiveInt = 1  # solver steps a frame
    warm_up: NonNegativeInt = 0  # frames run and discarded before a trajectory starts
    train_steps: PositiveInt = 100
    test_steps: PositiveInt = 100
    observation_noise: NonNegativeFloat = 0.0  # the deviation of Gaussian noise on the training frames

    @abstractmethod
    def initial(self, grid: Any, rng: Generator) -> Any:
        """The random first state of one trajectory. It may also name any of `inputs`, a forcing at its first time.

        `grid` has `shape`, `lengths`, `spacing`, and the coordinates `x`, one broadcastable array an axis.
        """

    def step(self, state: Any, *args: Any, **kwargs: Any) -> Any:
        """The state one solver step later; a step that works in place need return nothing.

        After the state it may name `grid`, `rng`, `dt` (the length of this step, self.dt / self.substeps), and
        any of `inputs`, each shaped (*grid). A forcing is interpolated between frames, to the middle of the step.
        """
        raise NotImplementedError

    def stepper(self, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        """A function that takes the place of `step`, for work that many steps share, such as a factorisation.

        It may name `grid`, `dt`, and those of `inputs` that stay fixed.
        """
        return self.step

    def inputs(self, grid: Any, rng: Generator) -> Mapping[str, Any]:
        """What models are given about one trajectory, by name; none of it is predicted.

        An array (*grid) is a static field, and a function from the time to such an array is a forcing.
        The array named "mask" is True where a cell holds data.
        """
        return {}

    def observe(self, state: Any, *args: Any, **kwargs: Any) -> Any:
        """The field (channel, *grid) that a state shows, on the solver's grid. It may name `grid`, `rng`, `split`."""
        return state

    def state_from(self, field: Any, *args: Any, **kwargs: Any) -> Any:
        """A state that shows `field`. With `observe`, the `solver` control and `bench.solve` need it to start."""
        return field

    def variants(self, split: Split) -> Sequence[Mapping[str, Any]]:
        """Changes to the settings in `conditioning`, which the trajectories of a split take in turn."""
        return [{}]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.dims not in (1, 2, 3):
            raise UsageError(f"dims must be 1, 2 or 3, not {cls.dims!r}")
        # pydantic would make a setting of `dims: int = 2`, and leave the class with the `dims` of its base.
        for name in inspect.get_annotations(cls):
            if any(name in getattr(base, "__class_vars__", ()) for base in cls.__mro__[1:]):
                del cls.__annotations__[name]

    @classmethod
    def defines(cls, method: str) -> bool:
        """Whether this class, or one that it builds on, replaces a method of `Simulator`."""
        return getattr(cls, method) is not getattr(Simulator, method)

    def _check_scheme(self) -> None:
        if not (self.defines("step") or self.defines("stepper")):
            raise ValueError("it does not define step")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self._check_scheme()
        if not isinstance(self.points, int) or self.points < 4:
            raise ValueError("points must be one whole number from 4 up; `proportions` gives the other axes fewer")
        per_axis = {"periodic": self.periodic, "proportions": self.proportions or 1, "length": self.length}
        for name, value in per_axis.items():
            if isinstance(value, tuple | list) and len(value) != self.dims:
                raise ValueError(f"{name} has {len(value)} values, and dims is {self.dims}")
        if min(self.dt, self.substeps, *self.proportions, *self.axis_lengths()) <= 0:
            raise ValueError("dt, substeps, length and proportions must be above 0")
        if isinstance(self.channels, str) or not self.channels or not all(isinstance(c, str) for c in self.channels):
            raise ValueError(f"channels must be a tuple of names, such as ('h', 'u'), not {self.channels!r}")
        if self.coarsening not in (*get_args(Coarsening), None):
            raise ValueError(f"coarsening must be one of {get_args(Coarsening)} or None, not {self.coarsening!r}")
        if not all(isinstance(getattr(self, name, None), int | float) for name in self.conditioning):
            raise ValueError(f"conditioning must be a tuple that names numeric settings, not {self.conditioning!r}")
        return self

    def replace(self, **changes: Any) -> Self:
        """Unlike a copy, this leaves behind what a `cached_property` worked out from the old settings."""
        return self.model_construct(**{name: getattr(self, name) for name in type(self).model_fields} | changes)

    def grid_shape(self, points: int | None = None) -> tuple[int, ...]:
        """The solver's grid, or the one with `points` on its longest axis."""
        points = points if points and self.coarsening else self.points
        return tuple(points if share == 1 else max(2, round(points * share)) for share in self._shares())

    def axis_lengths(self) -> tuple[float, ...]:
        length = self.length
        return tuple(length) if isinstance(length, tuple | list) else tuple(length * share for share in self._shares())

    def axis_periodic(self) -> tuple[bool, ...]:
        return tuple(self.periodic) if isinstance(self.periodic, tuple | list) else (self.periodic,) * self.dims

    def _shares(self) -> list[float]:
        return [part / max(self.proportions) for part in self.proportions] or [1.0] * self.dims
