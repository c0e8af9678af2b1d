"""Users' metrics, by step. One that fails is left empty, with its cause, and costs no other score."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from bench.core.errors import UsageError, one_line
from bench.core.metric import Metric, find_metric
from bench.evaluation.cells import Cells
from bench.evaluation.names import METRICS
from bench.system.randomness import keeping_random_state


def own_metrics(given: Sequence[str | Metric]) -> list[Metric]:
    """The metrics that references such as "my.py:name" stand for. Each needs a name of its own."""
    found = list(dict.fromkeys(entry if isinstance(entry, Metric) else find_metric(entry).metric for entry in given))
    names = [metric.name.lower() for metric in found]
    for name in names:
        if name in METRICS or name in ("step", "pde", "model", "seed") or names.count(name) > 1:
            raise UsageError(f"the name {name!r} is taken by another metric or column; rename your metric")
    return found


@torch.no_grad()
def measure(metric: Metric, members: Tensor, truth: Tensor, cells: Cells) -> Tensor:
    """A metric as (batch, time), for members (batch, member, time, channel, *grid).

    Raises:
        UsageError: with the cause, whatever went wrong in the user's function.
    """
    # Copies, since the function may work in place.
    by_member = [cells.filled(member.double(), math.nan) for member in members.unbind(1)]
    prediction = torch.stack(by_member, 2).flatten(0, 1)
    finite = torch.stack([cells.filled(member).isfinite().flatten(2).all(2) for member in members.unbind(1)]).all(0)
    frames = cells.filled(truth.to(torch.float64, copy=True), math.nan).flatten(0, 1)
    values = frames.new_full(finite.shape, -math.inf if metric.higher_is_better else math.inf)
    if not finite.any():
        return values

    def called(rows: Tensor) -> Tensor:
        try:
            with keeping_random_state(truth.device):
                found = torch.as_tensor(metric.function(prediction[rows], frames[rows])).to(values)
        except (Exception, SystemExit) as error:
            raise UsageError(one_line(error)) from error
        if found.shape != rows.shape:
            raise UsageError(f"it must return one value a frame, shaped ({len(rows)},), not {tuple(found.shape)}")
        return found

    rows = finite.flatten().nonzero()[:, 0]
    found = called(rows)
    # `prediction - truth` broadcasts every frame against every other. Given one frame at a time, it is right.
    if len(rows) > 1 and not all(found[end].isclose(called(rows[[end]])[0], 1e-9, 0) for end in (0, -1)):
        found = torch.cat([called(row) for row in rows.split(1)])
    if found.isnan().any():
        raise UsageError("it returned NaN" if cells.valid is None else "it returned NaN; masked cells are NaN")
    return values.masked_scatter(finite, found)
