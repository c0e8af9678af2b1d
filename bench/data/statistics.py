"""The per-channel statistics that normalise every model's data."""

import math

import numpy as np

from bench.core.problem import Statistics
from bench.core.trajectories import Trajectories

BLOCK = 1 << 20  # values read at a time


def measure(data: Trajectories) -> Statistics:
    """One streaming pass in float64. Blocks merge by Chan's update, so a large mean cannot cancel the spread."""
    first = data.read(0, 0, 1).astype(np.float64)
    channels = first.shape[1]
    origin = first.reshape(channels, -1)[:, :1]  # a constant channel then sums to exactly zero
    count, mean, squares, moves = 0, np.zeros(channels), np.zeros(channels), np.zeros(channels)
    for index in range(data.count):
        for number, block in enumerate(data.blocks(index, max(1, BLOCK // first.size))):
            values = block.reshape(len(block), channels, -1) - origin
            moves += np.square(np.diff(values, axis=0)).sum((0, 2))
            values = values[min(number, 1) :]  # later blocks repeat a frame
            size, gap = values.size // channels, values.mean((0, 2)) - mean
            squares += size * values.var((0, 2)) + gap**2 * count * size / (count + size)
            count += size
            mean += gap * size / count
    mean += origin[:, 0]
    std = np.sqrt(squares / count)
    std = np.where(std > 0, std, np.where(mean != 0, np.abs(mean), 1))
    pairs = data.count * (data.frames - 1) * math.prod(first.shape[2:])
    return Statistics(mean=tuple(mean), std=tuple(std), increment=tuple(np.sqrt(moves / pairs) / std))
