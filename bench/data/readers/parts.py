"""What every reader returns: stored arrays with the meaning of their axes, and what the file says about them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from xarray import Variable

from bench.core.errors import UsageError
from bench.core.problem import AXES
from bench.core.trajectories import Array, Split
from bench.data.readers.containers import Container

ORDER = "ntc" + AXES
PIECE = 1 << 23  # values read at a time in a pass over a file
CHUNKED = 8  # times as many, where fewer would decompress the same chunks again and again

Role = Literal["state", "static", "forcing", "mask", "unused"]


@dataclass(frozen=True, eq=False)
class Field:
    """One array. Several `c` axes are flattened, and along an axis that it lacks it is the same everywhere."""

    name: str
    array: Variable
    axes: str
    components: Sequence[str] = ()
    role: Role = "state"

    @classmethod
    def of(cls, file: Container, key: str, axes: str, name: str = "", **details: Any) -> "Field":
        shape = file.arrays[key].shape
        if len(axes) != len(shape):
            raise UsageError(f"{key} in {file.path} has shape {shape}, which does not fit the axes {axes}")
        if 0 in shape:
            raise UsageError(f"{key} in {file.path} is empty: its shape is {shape}")
        return cls(name or key.rpartition("/")[2], file.arrays[key], axes, **details)

    @cached_property
    def sizes(self) -> dict[str, int]:
        pairs = list(zip(self.axes, self.array.shape, strict=True))
        return {axis: math.prod(size for letter, size in pairs if letter == axis) for axis in ORDER}

    @property
    def channels(self) -> list[str]:
        if len(self.components) == (count := self.sizes["c"]):
            return list(self.components)
        return [self.name] if count == 1 else [f"{self.name}_{number}" for number in range(count)]

    def read(self, rows: range, frames: range) -> Array:
        """(trajectory, time, channel, x, y, z)."""
        spans = {"n": rows, "t": frames}
        wanted = {axis: slice(span.start, span.stop) for axis, span in spans.items() if self.sizes[axis] > 1}
        values = self.array[tuple(wanted.get(letter, slice(None)) for letter in self.axes)].values
        places = [[place for place, letter in enumerate(self.axes) if letter == axis] for axis in ORDER]
        shape = [math.prod(values.shape[place] for place in group) for group in places]
        return values.transpose([place for group in places for place in group]).reshape(shape)


@dataclass(frozen=True, eq=False)
class Part:
    """Trajectories of one shape in one file. Whatever the file does not say is left empty."""

    path: Path
    layout: str
    fields: Sequence[Field]
    times: Array | None = None  # these and the coordinates may have a row for each trajectory
    coordinates: Mapping[str, Array | None] = field(default_factory=dict)
    spacings: Mapping[str, Any] = field(default_factory=dict)  # stated dt, dx, ..., by the axis' letter
    lengths: Sequence[float] = ()  # one for all axes, or one for each; so is `periodic`
    periodic: Sequence[bool | None] = (None,)
    clock: Mapping[str, Any] = field(default_factory=dict)  # the `units` and `calendar` of the times
    may_repeat_end: bool = True  # false where the format rules out a repeated periodic end point
    forced: bool = True  # a forcing cannot be seen in the data, so it is assumed unless the format rules it out
    params: Mapping[str, Any] = field(default_factory=dict)  # a number, or one for each trajectory
    split: Split | None = None
    test_share: float = 0.0  # the format's own rule: this share from the front, or if negative from the back
    run: str = ""  # parts with the same name here continue each other in time
    member: int = 0  # which member of an ensemble these trajectories are
    input_frame: int = 0  # of a prediction: the frame of the truth that it was made from
    bare: bool = False  # only an array: no known layout, and no times
    unused: Sequence[str] = ()

    def __post_init__(self) -> None:
        used = [item for item in self.fields if item.role != "unused"]
        if any(len({item.sizes[axis] for item in used} - {1}) > 1 for axis in "nt" + AXES):
            shapes = ", ".join(f"{item.name} {item.array.shape}" for item in used)
            raise UsageError(f"the arrays in {self.path} do not fit together: {shapes}")

    @cached_property
    def count(self) -> int:
        return max(item.sizes["n"] for item in self.fields)

    @cached_property
    def frames(self) -> int:
        return max(item.sizes["t"] for item in self.fields)

    @cached_property
    def grid(self) -> tuple[int, ...]:
        sizes = [max(item.sizes[axis] for item in self.fields) for axis in AXES]
        while len(sizes) > 1 and sizes[-1] == 1:
            sizes.pop()
        return tuple(sizes)

    @property
    def seekable(self) -> bool:
        """Whether a window of one trajectory is cheap to read."""
        return all(f.array.encoding.get("seekable") and f.axes.removeprefix("n").find("t") <= 0 for f in self.fields)

    def read(self, item: Field, rows: range, frames: range) -> Array:
        """A field as (trajectory, time, channel, *grid), in the type that it is stored in."""
        values = item.read(rows, frames)
        values = values.reshape(values.shape[: 3 + len(self.grid)])
        return np.broadcast_to(values, (len(rows), len(frames), item.sizes["c"], *self.grid))

    def pieces(self, rows: range, frames: range) -> Iterator[tuple[range, range]]:
        """Blocks that cover these rows and frames, the frames in order, shaped to suit the file."""
        first = self.fields[0]
        hints = first.array.encoding
        axes = first.axes[::-1] if hints.get("fortran") else first.axes
        chunks = {
            axis: hints.get("preferred_chunks", {}).get(dim, 1)
            for axis, dim in zip(first.axes, first.array.dims, strict=True)
        }
        tall, long = (min(chunks.get(axis, 1), len(span)) for axis, span in (("n", rows), ("t", frames)))
        room = max(1, PIECE // (math.prod(self.grid) * sum(item.sizes["c"] for item in self.fields)))
        room = min(max(room, tall * long), CHUNKED * room)
        # Whole trajectories if they lie one after the other, and otherwise a few frames of many.
        group = _whole(room // (len(frames) if axes.startswith("n") else max(long, min(len(frames), 4))), tall)
        group = max(group, min(tall, room // long))
        steps = _whole(room // min(group, len(rows)), long)
        for some_rows in _cut(rows, group):
            for some_frames in _cut(frames, steps):
                yield some_rows, some_frames


def _whole(most: int, chunk: int) -> int:
    """As many whole chunks as fit, or else as much of one."""
    return most // chunk * chunk or max(1, most)


def _cut(span: range, size: int) -> Iterator[range]:
    """At the multiples of `size`, where a file's chunks end."""
    for start in range(span.start // size * size, span.stop, size):
        yield range(max(start, span.start), min(start + size, span.stop))


def steady(path: Path, evidence: str) -> UsageError:
    return UsageError(f"{path} holds a steady problem or single frames, not trajectories: {evidence}")
