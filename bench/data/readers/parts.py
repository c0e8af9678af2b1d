"""What every reader returns: stored arrays with the meaning of their axes, and what the file says about them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import UsageError
from bench.core.trajectories import Array, Split
from bench.data.readers.containers import Container, Stored

ORDER = "ntcxy"
PIECE = 1 << 23  # values read at a time in a pass over a file
NOT_PHYSICAL = {"seed", "seeds", "id", "ids", "idx", "index", "indices", "sample", "trajectory"}


@dataclass(frozen=True)
class Field:
    """One array. Several `c` axes are flattened, and an axis that it lacks counts as having one entry."""

    name: str
    stored: Stored
    axes: str
    components: Sequence[str] = ()
    start: Stored | None = None  # frame 0, where it is kept apart; its axes are the same without t
    skip: int = 0  # leading frames that hold nothing

    @classmethod
    def of(cls, file: Container, key: str, axes: str, name: str = "", **details: Any) -> "Field":
        shape = file.arrays[key].shape
        if "z" in axes:
            raise three_dimensional(file.path)
        if len(axes) != len(shape):
            raise UsageError(f"{key} in {file.path} has shape {shape}, which does not fit the axes {axes}")
        if 0 in shape:
            raise UsageError(f"{key} in {file.path} is empty: its shape is {shape}")
        return cls(name or key.rpartition("/")[2], file.arrays[key], axes, **details)

    def size(self, axis: str) -> int:
        stored = math.prod(size for size, letter in zip(self.stored.shape, self.axes, strict=True) if letter == axis)
        return stored + (self.start is not None) - self.skip if axis == "t" else stored

    @property
    def channels(self) -> list[str]:
        if len(self.components) == self.size("c"):
            return list(self.components)
        return [self.name] if self.size("c") == 1 else [f"{self.name}_{number}" for number in range(self.size("c"))]

    def read(self, rows: range, frames: range) -> Array:
        """(trajectory, time, channel, x, y)."""
        pieces, shift = [], self.skip
        if self.start is not None:
            shift -= 1
            if frames.start == 0:
                pieces.append(_ordered(self.start, self.axes.replace("t", ""), rows, frames))
                frames = frames[1:]
        if frames:
            pieces.append(_ordered(self.stored, self.axes, rows, range(frames.start + shift, frames.stop + shift)))
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, 1)


def _ordered(stored: Stored, axes: str, rows: range, frames: range) -> Array:
    wanted = {"n": slice(rows.start, rows.stop), "t": slice(frames.start, frames.stop)}
    values = stored.read(tuple(wanted.get(letter, slice(None)) for letter in axes))
    places = [[place for place, letter in enumerate(axes) if letter == axis] for axis in ORDER]
    shape = [math.prod(values.shape[place] for place in group) for group in places]
    return values.transpose([place for group in places for place in group]).reshape(shape)


@dataclass(frozen=True)
class Part:
    """Trajectories of one shape in one file. Whatever the file does not say is left empty."""

    path: Path
    layout: str
    fields: Sequence[Field]
    times: Array | None = None
    dt: float | None = None
    coordinates: Sequence[Array | None] = (None, None)
    spacings: Sequence[float | None] = (None, None)
    lengths: Sequence[float] = ()
    periodic: Sequence[bool | None] = (None, None)
    may_repeat_end: bool = True  # false where the format rules out a repeated periodic end point
    forced: bool = True  # a forcing cannot be seen in the data, so it is assumed unless the format rules it out
    params: Mapping[str, Any] = field(default_factory=dict)  # a number, or one for each trajectory
    split: Split | None = None
    test_share: float = 0.0  # the format's own rule: this share from the front, or if negative from the back
    bare: bool = False  # only an array: no known layout, and no times
    unused: Sequence[str] = ()

    def __post_init__(self) -> None:
        for axis in "ntxy":
            sizes = {item.size(axis) for item in self.fields if axis in item.axes}
            if len(sizes if axis in "nt" else sizes - {1}) > 1:
                shapes = ", ".join(f"{item.name} {item.stored.shape}" for item in self.fields)
                raise UsageError(f"the arrays in {self.path} do not fit together: {shapes}")

    @cached_property
    def count(self) -> int:
        return max(item.size("n") for item in self.fields)

    @cached_property
    def frames(self) -> int:
        return max(item.size("t") for item in self.fields)

    @cached_property
    def grid(self) -> tuple[int, ...]:
        x, y = (max(item.size(axis) for item in self.fields) for axis in "xy")
        return (x,) if y == 1 else (x, y)

    @property
    def seekable(self) -> bool:
        """Whether a window of one trajectory is cheap to read."""
        return all(item.stored.seekable and item.axes.removeprefix("n").find("t") <= 0 for item in self.fields)

    def read(self, rows: range, frames: range) -> list[Array]:
        """Each field as (trajectory, time, channel, *grid), in the type that it is stored in."""
        found = []
        for item in self.fields:
            values = item.read(rows, frames)
            values = values[..., 0] if len(self.grid) == 1 else values
            found.append(np.broadcast_to(values, (len(rows), len(frames), item.size("c"), *self.grid)))
        return found

    def pieces(self, rows: range, frames: range) -> Iterator[tuple[range, range]]:
        """Blocks that cover these rows and frames, shaped to suit the file. Neighbours in time share a frame."""
        first = self.fields[0]
        axes = first.axes[::-1] if first.stored.last_is_slowest else first.axes
        room = max(2, PIECE // (math.prod(self.grid) * sum(item.size("c") for item in self.fields)))
        group = max(1, room // (len(frames) if axes.startswith("n") else min(len(frames), 4)))
        steps = max(2, room // min(group, len(rows))) - 1
        for row in range(0, len(rows), group):
            for frame in range(0, max(1, len(frames) - 1), steps):
                yield rows[row : row + group], frames[frame : frame + steps + 1]


def numbers(values: Mapping[str, Any]) -> dict[str, float]:
    """Those values that could be physical parameters. YAML leaves a number such as 5E-4 as text."""
    found = {}
    for name, value in values.items():
        try:
            if name.lower() not in NOT_PHYSICAL and math.isfinite(number := float(np.asarray(value).item())):
                found[name] = number
        except (TypeError, ValueError):
            continue
    return found


def three_dimensional(path: Path) -> UsageError:
    return UsageError(f"{path} holds a 3D grid; only 1D and 2D problems are supported")


def steady(path: Path, evidence: str) -> UsageError:
    return UsageError(f"{path} holds a steady problem or single frames, not trajectories: {evidence}")
