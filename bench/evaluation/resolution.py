"""A trained model on a finer grid than it was trained on: the network itself, and by resampling."""

from collections.abc import Callable

import torch
from torch import Tensor

from bench.core.errors import UsageError, one_line
from bench.core.model import Model
from bench.core.rollout import fields_per_pass, stream
from bench.core.trajectories import Trajectories
from bench.evaluation.batches import groups, read, read_forcing, read_mask, read_static, rollout_start
from bench.evaluation.cells import Cells
from bench.evaluation.metrics import relative_errors

VERSION = 1  # raise it when the same model gets other scores

# (model, data, trajectories, start, steps) -> the fields after these steps, (batch, step, channel, *grid)
Predictor = Callable[[Model, Trajectories, range, int, list[int]], Tensor]


def itself(model: Model, data: Trajectories, rows: range, start: int, steps: list[int]) -> Tensor:
    """The network takes and returns fields on the data's grid."""
    frame, inputs = rollout_start(model, data, rows, start, steps[-1])
    fields = next(stream(model, frame, inputs, steps, len(steps)))
    if fields.shape[2:] != frame.shape[1:]:
        raise UsageError(f"it returns {tuple(fields.shape[3:])} points for {tuple(frame.shape[2:])}")
    return fields


def resampled(model: Model, data: Trajectories, rows: range, start: int, steps: list[int]) -> Tensor:
    """As `Model.rollout` does it: on the model's own grid, with the result brought back."""
    device, history = model.scaling.increment.device, model.problem.history
    frames = read(data, rows, start + 1 - history, start + 1, device)
    return model.rollout(
        frames if history > 1 else frames[:, 0],
        params=torch.tensor(data.params[rows.start : rows.stop]),
        times=[step * model.problem.dt for step in steps],
        static=read_static(data, rows, device),
        forcing=read_forcing(data, rows, start, start + steps[-1] + 1, device),
        mask=read_mask(data, rows, device),
    )


def errors(predict: Predictor, model: Model, data: Trajectories, start: int, step: int) -> list[float]:
    """Mean Rel.L2 after one step and after `step`, from frame `start`."""
    device, steps, total = model.scaling.increment.device, [1, step], torch.zeros(2, dtype=torch.float64)
    group = fields_per_pass(data.read(0, 0, 1).shape[2:], device)
    for rows in groups(data.count, group):
        truth = torch.cat([read(data, rows, start + at, start + at + 1, device) for at in steps], 1)
        cells = Cells(read_mask(data, rows, device))
        total += relative_errors(predict(model, data, rows, start, steps), truth, cells).sum(0).cpu()
    return list((total / data.count).tolist())


def on_finer_grid(
    model: Model, moved: Callable[[], Model], data: Trajectories, start: int, step: int
) -> tuple[dict[str, list[float]], str]:
    """`errors` of the network itself and of resampling; and, if the network cannot change grid, why not.

    Args:
        moved: gives the model that is handed the finer fields.
    """
    found = {"resampled": errors(resampled, model, data, start, step)}
    try:
        return found | {"itself": errors(itself, moved(), data, start, step)}, ""
    except (MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        return found, one_line(error)
