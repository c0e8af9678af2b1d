"""A split of one case, written out exactly as the benchmark uses it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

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
    data = source.open(cache, device)

    def pieces() -> Iterator[hdf5.Piece]:
        for row in range(data.count):
            for number, block in enumerate(data.blocks(row, BLOCK)):
                yield slice(row, row + 1), number * BLOCK, block[None]

    times = problem.dt * np.arange(data.frames)
    export.save(out, problem, channels, source.split, data.params, times, pieces(), data.read(0, 0, 1).dtype)
