"""The cheap error that learning curves are drawn from."""

from bench.core.model import Model
from bench.core.prediction import evaluating
from bench.core.rollout import fields_per_pass, stream
from bench.core.trajectories import Trajectories
from bench.evaluation.batches import check_start, groups, read, read_mask, rollout_start
from bench.evaluation.cells import Cells
from bench.evaluation.metrics import relative_errors
from bench.system.randomness import keeping_random_state

BLOCK = 16  # frames that are compared at a time


def validation_error(model: Model, data: Trajectories, steps: int, count: int) -> float:
    """Mean Rel.L2 over a rollout of `steps` steps of the first `count` trajectories; infinite if it is not finite.

    Training goes on as if this had not been called: the model's mode and the random generators are put back.
    """
    start = model.problem.history - 1
    check_start(model, data, start)
    device, steps, count = model.scaling.increment.device, min(steps, data.frames - 1 - start), min(count, data.count)
    batches = groups(count, fields_per_pass(model.problem.grid, device))
    with evaluating(model), keeping_random_state(device):
        return sum(_summed_error(model, data, rows, start, steps) for rows in batches) / (count * steps)


def _summed_error(model: Model, data: Trajectories, rows: range, start: int, steps: int) -> float:
    frame, inputs = rollout_start(model, data, rows, start, steps)
    cells, total, first = Cells(read_mask(data, rows, frame.device)), 0.0, start + 1
    for prediction in stream(model, frame, inputs, range(1, steps + 1), BLOCK):
        truth = read(data, rows, first, first := first + prediction.shape[1], frame.device)
        total += float(relative_errors(prediction, truth, cells).sum())
    return total
