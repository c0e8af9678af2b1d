"""One split of a user's data, as a Source."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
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
        recording, share, names = self._find(cache)
        own = recording.trajectories(share.rows, share.frames, names)
        if recording.grid == self.described.grid:
            return own
        mask = own.mask

        def coarse(read: Callable[..., Array]) -> Callable[..., Array]:
            return lambda index, *span: self._on_grid(read(index, *span), mask(index) if mask else None)

        return replace(
            own,
            read=coarse(own.read),
            static=coarse(own.static) if own.static else None,
            forcing=coarse(own.forcing) if own.forcing else None,
            mask=(lambda index: self._mask_on_grid(mask(index))) if mask else None,
        )

    def _find(self, cache: Path) -> tuple[Recording, Share, list[str]]:
        recording = open_dataset(self.path, self.reading, with_siblings=True)
        share = divide(recording, self.tuning)[0][self.split].capped(self.count, self.steps)
        names = [parameter.name for parameter in self.described.params]
        if contents(recording, share, names, cache) != self.contents:
            raise UsageError(f"{self.path} has changed since this run was planned; run again")
        return recording.like(self.described), share, names

    def _on_grid(self, values: Array, mask: Array | None) -> Array:
        """With a mask, interpolation is linear, and a point that draws on a masked cell is masked."""
        grid, periodic = self.described.grid, self.described.periodic if mask is None else [False] * self.described.dims
        values = np.ascontiguousarray(resample(torch.from_numpy(values), grid, periodic))
        return values if mask is None else np.where(self._mask_on_grid(mask), values, 0)

    def _mask_on_grid(self, mask: Array) -> Array:
        grid = self.described.grid
        kept = resample(torch.from_numpy((~mask).astype(float)), grid, [False] * len(grid)).numpy() == 0
        if not kept.any(tuple(range(-len(grid), 0))).all():
            raise UsageError(
                f"on a grid of {'×'.join(map(str, grid))}, {self.path} has only masked cells; raise --set grid"
            )
        return np.asarray(kept)

    def _copy(self, path: Path, cache: Path) -> None:
        recording, share, names = self._find(cache)
        params, pieces = recording.values(names, share.rows), self._pieces(recording, share)
        hdf5.write(path, self.described, self.channels, self.split, params, self.steps + 1, pieces, recording.dtype)
        release()

    def _pieces(self, recording: Recording, share: Share) -> Iterator[hdf5.Piece]:
        for (number, shift), run in groupby(enumerate(share.rows), lambda pair: (pair[1][0], pair[0] - pair[1][1])):
            places = [row for _, (_, row) in run]
            for rows, frames in recording.parts[number].pieces(range(places[0], places[-1] + 1), share.frames):
                read, start = partial(recording.read, number, rows), frames.start - share.frames.start
                if not start:
                    mask = read(frames[:1], "mask") if recording.masked else None
                static = self.described.static and not start
                yield hdf5.Piece(
                    slice(rows.start + shift, rows.stop + shift),
                    start,
                    self._on_grid(read(frames), mask),
                    static=self._on_grid(read(frames[:1], "static"), mask)[:, 0] if static else None,
                    forcing=self._on_grid(read(frames, "forcing"), mask) if self.described.forcing else None,
                    mask=None if mask is None or start else self._mask_on_grid(mask)[:, 0, 0],
                )


def contents(recording: Recording, share: Share, params: Sequence[str], cache: Path) -> str:
    """The same wherever the files lie. What their names decide, splits and parameters, is in it too."""
    fields = [(item.name, item.axes) for item in recording.parts[0].fields], recording.reading.key
    taken = share.rows, share.frames.start, recording.grid, recording.values(params, share.rows).tolist()
    return digest(content.checksum(recording.files, cache), fields, taken)
