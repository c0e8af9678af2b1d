"""A user's file or folder, understood: all its parts, checked against each other, behind one way to read them."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from bench.core.errors import UsageError
from bench.core.problem import Problem
from bench.core.trajectories import Array
from bench.data import boundaries, content, coordinates
from bench.data.readers.files import find_files, read_files
from bench.data.readers.names import without_split
from bench.data.readers.options import ReadOptions
from bench.data.readers.parts import Part

MIN_POINTS = 4
ROUNDING = 1e-6  # an imaginary part this small beside the real one is left over from an FFT

Row = tuple[int, int]  # a trajectory: its part, and its place there


class Recording:
    def __init__(self, path: Path, files: Sequence[Path], reading: ReadOptions, usual: Sequence[str]) -> None:
        self.path, self.files, self.reading = path, files, reading
        root = path if path.is_dir() else path.parent
        self.parts = read_files(files, root, reading, usual)
        self.rows = [(number, row) for number, part in enumerate(self.parts) for row in range(part.count)]
        self.notes = [f"not used: {', '.join(self.parts[0].unused)}"] * bool(self.parts[0].unused)
        self._check_shapes()
        first, samples = self.parts[0], self._samples()
        self._complex = [any(is_complex(sample[place]) for sample in samples) for place in range(len(first.fields))]
        self.channels = [
            name + suffix
            for item, split in zip(first.fields, self._complex, strict=True)
            for name in item.channels
            for suffix in (("_re", "_im") if split else ("",))
        ]
        stored = np.result_type(*(item.stored.dtype for part in self.parts for item in part.fields), np.float32)
        self.dtype = np.dtype(np.float32 if np.finfo(stored).bits == 32 else np.float64)
        sample = np.concatenate(
            [self._joined(fields).reshape(-1, len(self.channels), *first.grid) for fields in samples]
        )
        self.grid, self.periodic = zip(*(self._axis(sample, axis) for axis in range(len(first.grid))), strict=True)
        self.stated_dt = self._agreed("time step", map(coordinates.time_step, self.parts), reading.dt)
        self.stated_lengths = self._lengths()
        self.params = self._params()
        if self.stated_dt is None:
            self.notes.append("the time step is not stated, so it counts as 1; --dt sets it")
        if None in self.stated_lengths:
            self.notes.append("the size of the box is not stated, so it counts as 1; --length sets it")

    @property
    def name(self) -> str:
        stem = self.path.resolve().name if self.path.is_dir() else self.path.stem
        return without_split(stem) or stem

    def problem(self) -> Problem:
        """On the file's own grid, and without parameters."""
        values = {
            "channels": len(self.channels),
            "grid": self.grid,
            "lengths": [length or 1.0 for length in self.stated_lengths],
            "periodic": self.periodic,
            "dt": self.stated_dt or 1.0,
            "forced": any(part.forced for part in self.parts),
        }
        return Problem.parse(values, str(self.path))

    def read(self, number: int, rows: range, frames: range) -> Array:
        """Real values of one part, as (trajectory, time, channel, *grid)."""
        return cropped(self._joined(self.parts[number].read(rows, frames)), self.grid)

    def trajectory(self, row: Row, start: int, end: int) -> Array:
        return self.read(row[0], range(row[1], row[1] + 1), range(start, end))[0]

    def values(self, names: Sequence[str], rows: Sequence[Row]) -> Array:
        """These parameters as (trajectory, parameter)."""
        found = [[self.params[name][number][row] for name in names] for number, row in rows]
        return np.array(found, float).reshape(len(rows), len(names))

    def _joined(self, fields: Sequence[Array]) -> Array:
        channels = []
        for values, split, item in zip(fields, self._complex, self.parts[0].fields, strict=True):
            if split:
                values = np.stack([values.real, values.imag], 3).reshape(*values.shape[:2], -1, *values.shape[3:])
            elif is_complex(values):
                raise UsageError(f"{item.name} in {self.path} is real in some trajectories and complex in others")
            channels.append(values.real)
        return np.concatenate(channels, 2, dtype=self.dtype)

    def _check_shapes(self) -> None:
        def outline(part: Part) -> str:
            return f"{sum(item.size('c') for item in part.fields)} channels on {'×'.join(map(str, part.grid))} points"

        first = self.parts[0]
        for part in self.parts:
            if outline(part) != outline(first) or [f.channels for f in part.fields] != [
                f.channels for f in first.fields
            ]:
                names = (f"{p.path} has {outline(p)} ({', '.join(f.name for f in p.fields)})" for p in (first, part))
                raise UsageError(f"{' but '.join(names)}; give files of one problem")
        if min(first.grid) < MIN_POINTS:
            raise UsageError(f"{first.path} has {outline(first)}, and an axis needs {MIN_POINTS} points; check --axes")

    def _samples(self) -> list[list[Array]]:
        """The first, middle and last frames of a few trajectories, from a few parts."""
        few = 4 if math.prod(self.parts[0].grid) <= 256**2 else 1
        parts = self.parts[:: math.ceil(len(self.parts) / few)]
        return [
            part.read(range(min(part.count, few)), range(frame, frame + 1))
            for part in parts
            for frame in sorted({0, part.frames // 2, part.frames - 1})
        ]

    def _axis(self, sample: Array, axis: int) -> tuple[int, bool]:
        """Its points, and whether it wraps. Unless something shows that it does, it does not: that is never wrong."""
        name, points, given = "xy"[axis], self.parts[0].grid[axis], self.reading.periodic
        stated = {part.periodic[axis] for part in self.parts}
        if given is None and len(stated) > 1:
            raise UsageError(f"the files in {self.path} disagree on whether {name} is periodic")
        periodic = stated.pop() if given is None else name in given if isinstance(given, str) else given
        possible = periodic is not False and self.parts[0].may_repeat_end and np.isfinite(sample).all()
        if possible and ((periodic and self._spans_box(axis)) or boundaries.repeats_end(sample, axis, periodic)):
            self.notes.append(f"the last point of {name} repeats the first, so {name} is periodic without it")
            return points - 1, True
        if periodic is None:
            self.notes.append(f"{name} is not stated to be periodic, so it is taken as not; --periodic says it is")
        return points, bool(periodic)

    def _spans_box(self, axis: int) -> bool:
        """Whether the coordinates reach both ends of the box that the user gave."""
        line, points, lengths = self.parts[0].coordinates[axis], self.parts[0].grid[axis], self.reading.length
        if line is None or line.shape[-1] != points or not lengths:
            return False
        return math.isclose(np.ptp(line), lengths[axis % len(lengths)], rel_tol=0.1 / points)

    def _agreed(self, what: str, values: Iterable[float | None], given: float | None) -> float | None:
        """What the user gave, else what the parts state. They must agree with each other either way."""
        stated = [value for value in values if value is not None]
        if stated and not math.isclose(min(stated), max(stated), rel_tol=1e-3):
            raise UsageError(f"the {what} differs within {self.path}, from {min(stated):g} to {max(stated):g}")
        return given or next(iter(stated), None)

    def _lengths(self) -> list[float | None]:
        given, dims = self.reading.length, len(self.grid)
        if len(given) not in (0, 1, dims):
            raise UsageError(f"--length needs one value, or one for each of the {dims} axes")
        return [
            self._agreed(
                "size of the box",
                (coordinates.length(part, axis, points) for part in self.parts),
                given[axis % len(given)] if given else None,
            )
            for axis, points in enumerate(self.grid)
        ]

    def _params(self) -> dict[str, list[Array]]:
        """For each parameter that all parts state, its values in each."""
        shared = [name for name in self.parts[0].params if all(name in part.params for part in self.parts)]
        if partial := sorted({name for part in self.parts for name in part.params} - set(shared)):
            self.notes.append(f"not used: {', '.join(partial)} (not stated for every trajectory)")
        params = {
            name: [np.broadcast_to(np.asarray(part.params[name], float), part.count) for part in self.parts]
            for name in shared
        }
        for name, values in params.items():
            if not np.isfinite(np.concatenate(values)).all():
                raise UsageError(f"the parameter {name} in {self.path} holds NaN or infinite values")
        return params


def cropped(values: Array, grid: Sequence[int]) -> Array:
    """(trajectory, time, channel, *grid) values without repeated end points."""
    return values[tuple(slice(size) for size in (*values.shape[:3], *grid))]


def is_complex(values: Array) -> bool:
    return values.dtype.kind == "c" and bool(np.abs(values.imag).max() > ROUNDING * np.abs(values.real).max())


def open_dataset(path: Path, reading: ReadOptions, usual: Sequence[str] = (), with_siblings: bool = False) -> Recording:
    """`usual` are the axis orders to assume for an array that states none."""
    files = tuple(find_files(path, with_siblings))
    if key := content.stamp(files):
        return _large(path, files, reading, tuple(usual), key)
    return Recording(path, files, reading, usual)


@lru_cache(maxsize=2)
def _large(path: Path, files: tuple[Path, ...], reading: ReadOptions, usual: tuple[str, ...], _stamp: str) -> Recording:
    return Recording(path, files, reading, usual)
