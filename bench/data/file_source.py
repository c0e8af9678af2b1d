"""One split of a user's data, as a Source."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import torch

from bench.core.errors import UsageError
from bench.core.problem import Problem
from bench.core.settings import digest
from bench.core.trajectories import Array, Trajectories
from bench.data import content, hdf5
from bench.data.readers.numpy_arrays import release
from bench.data.readers.options import ReadOptions
from bench.data.recording import Recording, open_dataset
from bench.data.source import Source
from bench.data.splits import Share, divide
from bench.numerics.resample import resample

VERSION = 1  # raise it when the same file gives other values


class FileSource(Source):
    """Read in place where windows are cheap to reach. Otherwise the split is copied once into the cache."""

    path: Path
    reading: ReadOptions
    tuning: bool
    described: Problem
    channels: tuple[str, ...]
    in_place: bool
    contents: str  # digest of the files' bytes, and of which values are taken from them

    @property
    def identity(self) -> tuple[object, ...]:
        return VERSION, self.contents, self.described

    def problem(self) -> Problem:
        return self.described

    def open(self, cache: Path, device: torch.device) -> Trajectories:
        if not self.in_place:
            return hdf5.read(self.entry(cache).fetch("h5", lambda path: self._copy(path, cache)))[1]
        recording, share, params = self._find(cache)
        first = share.frames.start

        def read(index: int, start: int, end: int) -> Array:
            return self._on_grid(recording.trajectory(share.rows[index], first + start, first + end))

        return Trajectories(self.count, self.steps + 1, params, read)

    def _find(self, cache: Path) -> tuple[Recording, Share, Array]:
        recording = open_dataset(self.path, self.reading, with_siblings=True)
        share = divide(recording, self.tuning)[0][self.split].capped(self.count, self.steps)
        names = [parameter.name for parameter in self.described.params]
        if contents(recording, share, names, cache) != self.contents:
            raise UsageError(f"{self.path} has changed since this run was planned; run again")
        return recording, share, recording.values(names, share.rows)

    def _on_grid(self, values: Array) -> Array:
        return np.ascontiguousarray(resample(torch.from_numpy(values), self.described.grid, self.described.periodic))

    def _copy(self, path: Path, cache: Path) -> None:
        recording, share, params = self._find(cache)
        pieces = self._pieces(recording, share)
        hdf5.write(path, self.described, self.channels, self.split, params, self.steps + 1, pieces, recording.dtype)
        release()

    def _pieces(self, recording: Recording, share: Share) -> Iterator[hdf5.Piece]:
        for (number, shift), run in groupby(enumerate(share.rows), lambda pair: (pair[1][0], pair[0] - pair[1][1])):
            places = [row for _, (_, row) in run]
            for rows, frames in recording.parts[number].pieces(range(places[0], places[-1] + 1), share.frames):
                values = self._on_grid(recording.read(number, rows, frames))
                yield slice(rows.start + shift, rows.stop + shift), frames.start - share.frames.start, values


def contents(recording: Recording, share: Share, params: Sequence[str], cache: Path) -> str:
    """The same wherever the files lie. What their names decide, splits and parameters, is in it too."""
    fields = [(item.name, item.axes) for item in recording.parts[0].fields], recording.reading.key
    taken = share.rows, share.frames.start, recording.grid, recording.values(params, share.rows).tolist()
    return digest(content.checksum(recording.files, cache), fields, taken)
