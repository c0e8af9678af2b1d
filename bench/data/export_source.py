"""A split of one case, written out exactly as the benchmark uses it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from bench.core.errors import UsageError
from bench.core.registry import pde_of
from bench.data import export, hdf5
from bench.data.file_source import FileSource
from bench.data.readers.files import find_files
from bench.data.source import Source

BLOCK = 64  # frames


def export_source(source: Source, out: Path, cache: Path, device: torch.device) -> None:
    problem = source.problem()
    if isinstance(source, FileSource):
        inputs, channels = find_files(source.path, with_siblings=True), source.channels
    else:
        inputs, channels = [], pde_of(problem.equation).channels if problem.equation else ()
    export.check_target(out, inputs)
    if problem.input_channels and out.suffix.lower() == ".npy":
        raise UsageError(f"{source.name} has input fields or a mask, which a .npy file cannot hold; name a .h5 or .npz")
    data = source.open(cache, device)

    def pieces() -> Iterator[hdf5.Piece]:
        for row in range(data.count):
            for number, block in enumerate(data.blocks(row, BLOCK)):
                start = number * BLOCK
                yield hdf5.Piece(
                    slice(row, row + 1),
                    start,
                    block[None],
                    static=data.static(row)[None] if data.static and not start else None,
                    forcing=data.forcing(row, start, start + len(block))[None] if data.forcing else None,
                    mask=data.mask(row)[None] if data.mask and not start else None,
                )

    times = problem.dt * np.arange(data.frames)
    export.save(out, problem, channels, source.split, data.params, times, pieces(), data.read(0, 0, 1).dtype)
