"""The arrays of a user's data as one list of real channels."""

from collections.abc import Sequence

import numpy as np

from bench.core.errors import UsageError
from bench.core.trajectories import Array
from bench.data.readers.parts import Part, Role

ROUNDING = 1e-6  # of the real part's size: an imaginary part this small is left over from an FFT
NOISE = 1e-4  # of the real part's range: one this small is a solver's error


class Channels:
    """Each has a name, the name of its array and a role. A complex field gives two, unless it is real but for noise."""

    def __init__(self, parts: Sequence[Part], samples: Sequence[tuple[Part, range, range]]) -> None:
        stored = np.result_type(*{item.array.dtype for part in parts for item in part.fields}, np.float32)
        self.dtype = np.dtype(np.float32 if np.finfo(stored).bits == 32 else np.float64)
        self.names: list[str] = []
        self.arrays: list[str] = []
        self.roles: list[Role] = []
        self.notes: list[str] = []
        self._fields: list[int] = []  # which field each channel is from
        self._noise: dict[int, float] = {}  # for the fields that count as real, the largest imaginary part allowed
        for number, item in enumerate(parts[0].fields):
            seen = [
                np.nan_to_num(part.read(part.fields[number], rows, frames), posinf=0, neginf=0)
                for part, rows, frames in samples
                if part.fields[number].array.dtype.kind == "c"
            ]
            limit = max(map(_noise_level, seen), default=0)
            if real := all(np.abs(values.imag).max() <= limit for values in seen):
                self._noise[number] = limit
            if real and any(values.imag.any() for values in seen):
                self.notes.append(f"the imaginary part of {item.name} is only noise, and is left out")
            names = [name + suffix for name in item.channels for suffix in ([""] if real else ["_re", "_im"])]
            if item.role != "mask":
                self.names += names
                self.arrays += [item.name] * len(names)
                self.roles += [item.role] * len(names)
                self._fields += [number] * len(names)

    def read(self, part: Part, rows: range, frames: range, places: Sequence[int]) -> Array:
        """The channels at these places of the list, as (trajectory, time, channel, *grid)."""
        blocks = []
        for number in sorted({self._fields[place] for place in places}):
            values = part.read(part.fields[number], rows, frames)
            if number not in self._noise:
                values = np.stack([values.real, values.imag], 3).reshape(*values.shape[:2], -1, *values.shape[3:])
            elif values.dtype.kind == "c" and np.abs(values.imag).max() > 2 * max(
                self._noise[number], _noise_level(values)
            ):
                raise UsageError(
                    f"{part.fields[number].name} in {part.path} is real in some places and complex in others"
                )
            wanted = [place - self._fields.index(number) for place in places if self._fields[place] == number]
            blocks.append(values.real if len(wanted) == values.shape[2] else values.real[:, :, wanted])
        return np.concatenate(blocks, 2, dtype=self.dtype)

    def everything(self, part: Part, rows: range, frames: range) -> Array:
        """All channels, with NaN where a stored mask says that there is no data."""
        values = self.read(part, rows, frames, range(len(self.names)))
        for item in part.fields:
            if item.role == "mask":
                np.copyto(values, np.nan, where=part.read(item, rows, frames) == 0)
        return values


def _noise_level(values: Array) -> float:
    return float(max(ROUNDING * np.abs(values.real).max(), NOISE * np.ptp(values.real)))
