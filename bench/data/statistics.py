"""The per-channel statistics that normalise every model's data. Masked cells have no part in them."""

from collections.abc import Iterable, Iterator

import numpy as np

from bench.core.problem import Statistics
from bench.core.trajectories import Array, Trajectories

BLOCK = 1 << 20  # values read at a time


def _cells(data: Trajectories, index: int, block: Array) -> Array:
    """A block (time, channel, *grid) of one trajectory as (time, channel, cell), with only the cells that hold data."""
    values = block.reshape(*block.shape[:2], -1)
    return values[..., data.mask(index).ravel()] if data.mask else values


def _moments(blocks: Iterable[Array]) -> tuple[Array, Array]:
    """The mean and spread by channel, in float64. Blocks merge by Chan's update, so a large mean cancels nothing."""
    count = 0
    for block in blocks:
        if not count:
            origin = block[0, :, :1].astype(np.float64)  # a constant channel then sums to exactly zero
            mean, squares = np.zeros((2, block.shape[1]))
        values = block - origin
        size, gap = values[:, 0].size, values.mean((0, 2)) - mean
        squares += size * values.var((0, 2)) + gap**2 * count * size / (count + size)
        count += size
        mean += gap * size / count
    mean += origin[:, 0]
    std = np.sqrt(squares / count)
    return mean, np.where(std > 0, std, np.where(mean != 0, np.abs(mean), 1))


def measure(data: Trajectories) -> Statistics:
    """One streaming pass over the training split."""
    first = data.read(0, 0, 1)
    frames, rows = max(1, BLOCK // first.size), range(data.count)
    moves, pairs = np.zeros(first.shape[1]), 0

    def states() -> Iterator[Array]:
        nonlocal moves, pairs
        for index in rows:
            for number, block in enumerate(data.blocks(index, frames)):
                values = _cells(data, index, block)
                change = np.diff(values.astype(np.float64), axis=0)
                moves, pairs = moves + np.square(change).sum((0, 2)), pairs + change[:, 0].size
                yield values[min(number, 1) :]  # later blocks repeat a frame

    mean, std = _moments(states())
    inputs = []
    if data.static:
        inputs.append(_moments(_cells(data, index, data.static(index)[None]) for index in rows))
    if data.forcing:
        spans = [(start, min(start + frames, data.frames)) for start in range(0, data.frames, frames)]
        inputs.append(_moments(_cells(data, index, data.forcing(index, *span)) for index in rows for span in spans))
    return Statistics(
        mean=tuple(mean),
        std=tuple(std),
        increment=tuple(np.sqrt(moves / pairs) / std),
        input_mean=tuple(value for means, _ in inputs for value in means),
        input_std=tuple(value for _, spreads in inputs for value in spreads),
    )
