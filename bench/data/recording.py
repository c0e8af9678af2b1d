"""A user's file or folder, understood: all its parts, checked against each other, behind one way to read them."""

import math
from collections.abc import Iterable, Sequence
from copy import copy
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import numpy as np

from bench.core.errors import UsageError, choose
from bench.core.problem import AXES, Problem
from bench.core.trajectories import Array, Trajectories
from bench.data import boundaries, content, coordinates
from bench.data.channels import Channels
from bench.data.readers.files import find_files, read_files
from bench.data.readers.names import without_split
from bench.data.readers.options import ReadOptions
from bench.data.readers.parts import Part, Role

MIN_POINTS = 4

Row = tuple[int, int]  # a trajectory: its part, and its place there


class Recording:
    """As it is opened, it has the inputs that the file and the options name, and NaN is a value like any other.

    `screening.surveyed` finds the channels that never change and the masked cells, which takes a pass over the data.
    `like` takes both from a problem instead.
    """

    def __init__(
        self, path: Path, files: Sequence[Path], reading: ReadOptions, usual: Sequence[str], like: Part | None = None
    ) -> None:
        self.path, self.files, self.reading = path, files, reading
        root = path.parent if path in files else path
        self.parts = read_files(files, root, reading, usual, like)
        self.rows = [(number, row) for number, part in enumerate(self.parts) for row in range(part.count)]
        first, self.masked = self.parts[0], False
        self.notes: list[str] = []
        if first.unused:
            self.notes.append(f"not used: {', '.join(first.unused):.300}; --key, --static or --forcing can name one")
        self._check_shapes()
        samples = self._samples()
        self.stored = Channels(self.parts, samples)
        self.dtype, self.notes = self.stored.dtype, self.notes + self.stored.notes
        self.roles = self._with_roles(self.stored.roles, reading.static, reading.forcing)
        sample = np.concatenate([self.stored.read(*place, self._places("state")) for place in samples])[:, 0]
        sample = np.nan_to_num(sample, posinf=0, neginf=0)
        self.grid, self.periodic = zip(*(self._axis(sample, axis) for axis in range(len(first.grid))), strict=True)
        self.params = self._params()
        self.stated_dt, *self.stated_lengths = self._steps_and_lengths()

    @property
    def name(self) -> str:
        stem = self.path.stem if self.path in self.files else self.path.resolve().name
        return without_split(stem) or stem

    @property
    def channels(self) -> list[str]:
        """The names of the fields that are predicted and scored."""
        return self.named("state")

    def named(self, role: Role) -> list[str]:
        return [self.stored.names[place] for place in self._places(role)]

    def problem(self) -> Problem:
        """On the file's own grid, and without parameters."""
        values = {
            "channels": len(self.channels),
            "grid": self.grid,
            "lengths": [length or 1.0 for length in self.stated_lengths],
            "periodic": self.periodic,
            "dt": self.stated_dt or 1.0,
            "forced": any(part.forced for part in self.parts),
            "static": self.named("static"),
            "forcing": self.named("forcing"),
            "mask": self.masked,
        }
        return Problem.parse(values, str(self.path))

    def with_inputs(self, static: Iterable[str], forcing: Iterable[str], masked: bool) -> Self:
        """With these channels as inputs too. If `masked`, cells where any field is NaN hold no data, and read as 0."""
        changed = copy(self)
        changed.roles, changed.masked = self._with_roles(self.roles, static, forcing), masked
        return changed

    def like(self, problem: Problem) -> Self:
        """With the inputs and the mask of a problem."""
        return self.with_inputs(problem.static, problem.forcing, problem.mask)

    def read(self, number: int, rows: range, frames: range, role: Role = "state") -> Array:
        """Real values of one part, as (trajectory, time, channel, *grid). The "mask" has one channel."""
        part = self.parts[number]
        if not self.masked:
            return cropped(self.stored.read(part, rows, frames, self._places(role)), self.grid)
        values = cropped(self.stored.everything(part, rows, frames), self.grid)
        missing: Array = np.asarray(np.isnan(values).any(2, keepdims=True))
        return ~missing if role == "mask" else np.where(missing, 0, values[:, :, self._places(role)])

    def trajectory(self, row: Row, start: int, end: int, role: Role = "state") -> Array:
        """(time, channel, *grid)."""
        return self.read(row[0], range(row[1], row[1] + 1), range(start, end), role)[0]

    def trajectories(self, rows: Sequence[Row], frames: range, params: Sequence[str] = ()) -> Trajectories:
        """These rows and frames with their inputs, on the file's own grid."""

        def timed(role: Role, index: int, start: int, end: int) -> Array:
            return self.trajectory(rows[index], frames.start + start, frames.start + end, role)

        return Trajectories(
            len(rows),
            len(frames),
            self.values(params, rows),
            partial(timed, "state"),
            static=(lambda index: timed("static", index, 0, 1)[0]) if "static" in self.roles else None,
            forcing=partial(timed, "forcing") if "forcing" in self.roles else None,
            mask=(lambda index: timed("mask", index, 0, 1)[0, 0]) if self.masked else None,
        )

    def values(self, names: Sequence[str], rows: Sequence[Row]) -> Array:
        """These parameters as (trajectory, parameter)."""
        found = [[self.params[name][number][row] for name in names] for number, row in rows]
        return np.array(found, float).reshape(len(rows), len(names))

    def _places(self, role: Role) -> list[int]:
        return [place for place, own in enumerate(self.roles) if own == role]

    def _with_roles(self, roles: Sequence[Role], static: Iterable[str], forcing: Iterable[str]) -> list[Role]:
        """A name is that of one channel, or of an array with all its channels."""
        changed, names, arrays = list(roles), self.stored.names, self.stored.arrays
        asked: dict[Role, Iterable[str]] = {"static": static, "forcing": forcing}
        for role, words in asked.items():
            for word in words:
                if (role, word.lower()) != ("static", "none"):
                    short = word if word in names else word.rpartition("/")[2]
                    name = choose(f"{role} field in {self.path}", short, [*names, *arrays])
                    labels = names if name in names else arrays
                    changed = [role if label == name else old for label, old in zip(labels, changed, strict=True)]
        if "state" not in changed:
            raise UsageError(f"every field of {self.path} is an input, so nothing is left to predict; check --key")
        return changed

    def _check_shapes(self) -> None:
        def outline(part: Part) -> str:
            return (
                f"{', '.join(c for f in part.fields for c in f.channels):.80} on {'×'.join(map(str, part.grid))} points"
            )

        first = self.parts[0]
        for part in self.parts:
            if part.grid != first.grid or [f.channels for f in part.fields] != [f.channels for f in first.fields]:
                names = (f"{one.path} has {outline(one)}" for one in (first, part))
                raise UsageError(f"{' but '.join(names)}; give files of one problem")
        if min(first.grid) < MIN_POINTS:
            raise UsageError(f"{first.path} has {outline(first)}, and an axis needs {MIN_POINTS} points; check --axes")

    def _samples(self) -> list[tuple[Part, range, range]]:
        """The first, middle and last frames of a few trajectories, from a few parts."""
        few = 4 if math.prod(self.parts[0].grid) <= 256**2 else 1
        return [
            (part, range(min(part.count, few)), range(frame, frame + 1))
            for part in self.parts[:: math.ceil(len(self.parts) / few)]
            for frame in sorted({0, part.frames // 2, part.frames - 1})
        ]

    def _axis(self, sample: Array, axis: int) -> tuple[int, bool]:
        """Its points, and whether it wraps. Unless something shows that it does, it does not: that is never wrong."""
        name, points, given = AXES[axis], self.parts[0].grid[axis], self.reading.periodic
        stated = {part.periodic[axis % len(part.periodic)] for part in self.parts}
        if given is None and len(stated) > 1:
            raise UsageError(
                f"the files in {self.path} disagree on whether {name} is periodic; --periodic-in settles it"
            )
        periodic = stated.pop() if given is None else name in given if isinstance(given, str) else given
        possible = periodic is not False and self.parts[0].may_repeat_end
        if possible and ((periodic and self._spans_box(axis)) or boundaries.repeats_end(sample, axis, periodic)):
            self.notes.append(f"the last point of {name} repeats the first, so {name} is periodic without it")
            return points - 1, True
        if periodic is None:
            self.notes.append(f"{name} is not stated to be periodic, so it is taken as not; --periodic says it is")
        return points, bool(periodic)

    def _spans_box(self, axis: int) -> bool:
        """Whether the coordinates reach both ends of the box that the user gave."""
        line, points, lengths = self.parts[0].coordinates.get(AXES[axis]), self.parts[0].grid[axis], self.reading.length
        if line is None or line.shape[-1] != points or not lengths:
            return False
        return math.isclose(np.ptp(line), lengths[axis % len(lengths)], rel_tol=0.1 / points)

    def _steps_and_lengths(self) -> list[float | None]:
        """The time step, then the size of each axis. One that differs between trajectories is a parameter too."""
        given, dims = self.reading.length, len(self.grid)
        if len(given) not in (0, 1, dims):
            raise UsageError(f"--length needs one value, or one for each of the {dims} axes")
        found = {"dt": (1, *coordinates.agreed(self.parts, coordinates.time_step, self.reading.dt, self.notes))}
        for axis, points in enumerate(self.grid):
            measure, chosen = partial(coordinates.length, axis=axis, points=points), given and given[axis % len(given)]
            found[f"d{AXES[axis]}"] = points, *coordinates.agreed(self.parts, measure, chosen or None, self.notes)
        for name, (points, _, differing) in found.items():
            if differing:
                pairs = zip(differing, self.parts, strict=True)
                self.params[name] = [np.broadcast_to(values / points, part.count) for values, part in pairs]
        dt, *lengths = (value for _, value, _ in found.values())
        if dt is None:
            self.notes.append("the time step is not stated, so it counts as 1; --dt sets it")
        elif " since " in (units := str(self.parts[0].clock.get("units"))) and not self.reading.dt:
            self.notes.append(f"the time step is in {units.split()[0]}")
        if None in lengths:
            self.notes.append("the size of the box is not stated, so it counts as 1; --length sets it")
        return [dt, *lengths]

    def _params(self) -> dict[str, list[Array]]:
        """For each parameter that all parts state, its values in each."""
        shared = [name for name in self.parts[0].params if all(name in part.params for part in self.parts)]
        if some := sorted({name for part in self.parts for name in part.params} - set(shared)):
            self.notes.append(f"not used: {', '.join(some)} (not stated for every trajectory)")
        params = {
            name: [np.broadcast_to(np.asarray(part.params[name], float), part.count) for part in self.parts]
            for name in shared
        }
        for name, values in list(params.items()):
            if np.isnan(every := np.concatenate(values)).all():  # a variable that was never written
                del params[name]
            elif not np.isfinite(every).all():
                raise UsageError(f"the parameter {name} in {self.path} holds NaN or infinite values")
        return params


def cropped(values: Array, grid: Sequence[int]) -> Array:
    """(trajectory, time, channel, *grid) values without repeated end points."""
    return values[tuple(slice(size) for size in (*values.shape[:3], *grid))]


def open_dataset(
    path: Path, reading: ReadOptions, usual: Sequence[str] = (), with_siblings: bool = False, like: Part | None = None
) -> Recording:
    """`usual` are the axis orders to assume for an array that states none. Times and axes will run as in `like`."""
    files = tuple(find_files(path, with_siblings))
    if like is None and (key := content.stamp(files)):
        return _large(path, files, reading, tuple(usual), key)
    return Recording(path, files, reading, usual, like)


@lru_cache(maxsize=2)
def _large(path: Path, files: tuple[Path, ...], reading: ReadOptions, usual: tuple[str, ...], _stamp: str) -> Recording:
    return Recording(path, files, reading, usual)
