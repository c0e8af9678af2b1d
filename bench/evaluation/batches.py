"""Test trajectories as tensors: the frames that a model starts from, its inputs, and the truth."""

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.inputs import Inputs
from bench.core.model import Model
from bench.core.trajectories import Array, Trajectories


def groups(count: int, size: int) -> list[range]:
    """The first `count` trajectories, at most `size` at a time."""
    return [range(first, min(first + size, count)) for first in range(0, count, size)]


def _stacked(arrays: list[Array], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(arrays)).to(device)


def read(data: Trajectories, rows: range, start: int, end: int, device: torch.device) -> Tensor:
    """Frames `start` to `end` − 1, as (batch, time, channel, *grid)."""
    return _stacked([data.read(row, start, end) for row in rows], device)


def read_mask(data: Trajectories, rows: range, device: torch.device) -> Tensor | None:
    """True where a cell holds data, (batch, *grid); None if all do."""
    return _stacked([data.mask(row) for row in rows], device) if data.mask else None


def read_static(data: Trajectories, rows: range, device: torch.device) -> Tensor | None:
    return _stacked([data.static(row) for row in rows], device) if data.static else None


def read_forcing(data: Trajectories, rows: range, start: int, end: int, device: torch.device) -> Tensor | None:
    return _stacked([data.forcing(row, start, end) for row in rows], device) if data.forcing else None


def check_start(model: Model, data: Trajectories, start: int) -> None:
    history = model.problem.history
    if not history - 1 <= start < data.frames - 1:
        raise UsageError(
            f"cannot predict from frame {start} with a history of {history} in trajectories of {data.frames} frames"
        )


def rollout_start(model: Model, data: Trajectories, rows: range, start: int, steps: int) -> tuple[Tensor, Inputs]:
    """Frame `start` of some trajectories in physical units, and the model's inputs for so many steps from there."""
    device, end = model.scaling.increment.device, min(start + steps + 1, data.frames)
    frames = read(data, rows, start + 1 - model.problem.history, start + 1, device)
    return frames[:, -1], _inputs(model, data, rows, frames, read_forcing(data, rows, start, end, device))


def single_steps(model: Model, data: Trajectories, row: int, start: int, end: int) -> tuple[Tensor, Inputs, Tensor]:
    """Frames `start` to `end` − 1 of one trajectory as a batch, each with its inputs and the frame after it."""
    device, history = model.scaling.increment.device, model.problem.history
    frames = read(data, range(row, row + 1), start + 1 - history, end + 1, device)[0]
    forcing = _windows(torch.tensor(data.forcing(row, start, end + 1), device=device), 2) if data.forcing else None
    inputs = _inputs(model, data, range(row, row + 1), _windows(frames[:-1], history), forcing)
    return frames[history - 1 : -1], inputs, frames[history:]


def _windows(frames: Tensor, length: int) -> Tensor:
    """Every run of `length` frames, as (run, length, ...)."""
    return frames.unfold(0, length, 1).movedim(-1, 1)


def _inputs(model: Model, data: Trajectories, rows: range, history: Tensor, forcing: Tensor | None) -> Inputs:
    """The inputs of a batch, which has either an entry for each of `rows`, or many entries from a single row."""

    def for_each(values: Tensor | None) -> Tensor | None:
        return None if values is None else values.expand(len(history), *values.shape[1:])

    return model.scaling.inputs(
        torch.tensor(data.params[rows.start : rows.stop]).expand(len(history), -1),
        static=for_each(read_static(data, rows, history.device)),
        forcing=forcing,
        mask=for_each(read_mask(data, rows, history.device)),
        past=history[:, :-1] if history.shape[1] > 1 else None,
    )
