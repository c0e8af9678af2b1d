"""The one form in which data reaches training and evaluation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

Array = NDArray[Any]
Split = Literal["train", "valid", "test"]


@dataclass(frozen=True)
class Trajectories:
    """Equally long trajectories in physical units, read lazily. Every field is zero in the masked cells."""

    count: int
    frames: int
    params: Array  # (count, parameter), in the order of Problem.params
    read: Callable[[int, int, int], Array]  # (trajectory, first frame, end frame) -> (time, channel, *grid)
    static: Callable[[int], Array] | None = None  # trajectory -> (field, *grid), in the order of Problem.static
    forcing: Callable[[int, int, int], Array] | None = None  # as `read` -> (time, field, *grid), at the frames' times
    mask: Callable[[int], Array] | None = None  # trajectory -> (*grid), True where a cell holds data

    def blocks(self, index: int, frames: int) -> Iterator[Array]:
        """One trajectory in pieces of `frames` steps. Neighbours share a frame, so no step is lost."""
        for start in range(0, max(1, self.frames - 1), frames):
            yield self.read(index, start, min(start + frames + 1, self.frames))
