"""The one rollout loop, behind `Model.rollout` and the evaluator."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from numbers import Integral
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn.utils import parametrize

from bench.core import graphs
from bench.core.errors import UsageError, unknown
from bench.numerics.resample import resample

if TYPE_CHECKING:
    from bench.core.model import Model

Params = Mapping[str, float | Sequence[float] | Tensor] | Tensor | None
_GRAPHS: WeakKeyDictionary[Model, graphs.Graphs] = WeakKeyDictionary()


def fields_per_pass(grid: Sequence[int], device: torch.device, cpu_points: int = 16384) -> int:
    """How many fields to treat at once: what stays in a CPU's cache, or what keeps a GPU busy."""
    points = cpu_points * torch.get_num_threads() if device.type == "cpu" else 1 << 18
    return max(1, points // math.prod(grid))


def parameters(model: Model, given: Params, batch: int) -> Tensor:
    """The (batch, parameter) tensor for values given by name or in order; others keep their training value."""
    like, known = model.scaling.increment, {p.name: p.value for p in model.problem.params}
    try:
        if given is not None and not isinstance(given, Mapping):
            return torch.as_tensor(given).to(like).expand(batch, len(known))
        for name in (given or {}).keys() - known:
            raise unknown("parameter", name, known)
        columns = [torch.as_tensor(value).to(like).expand(batch) for value in {**known, **(given or {})}.values()]
    except RuntimeError as error:
        raise UsageError(f"params must hold one value, or {batch}, for each of {list(known)}") from error
    return torch.stack(columns, 1) if columns else like.new_empty(batch, 0)


def _advancer(model: Model, params: Tensor) -> Callable[[Tensor], Tensor]:
    # A graph keeps addresses, so it cannot serve weights that are recomputed, or a solver that reads its parameters.
    if not (graphs.wanted(params.device) and model.learns) or any(map(parametrize.is_parametrized, model.modules())):
        return model.advancer(params)
    if model not in _GRAPHS:
        _GRAPHS[model] = graphs.Graphs()
    captured, key = _GRAPHS[model], next(model.parameters()).data_ptr()
    return lambda state: captured.call(key, model.advance, state, params)


def _states(model: Model, start: Tensor, params: Tensor, positions: Sequence[float]) -> Iterator[Tensor]:
    state, frame = model.encode(model.scaling.normalise(start), params), 0
    advance = _advancer(model, params)
    for position in positions:
        while frame + 1 <= position:
            state, frame = advance(state), frame + 1
        yield state if position == frame else model.advance_partly(state, params, position - frame)


@torch.inference_mode()
def stream(model: Model, start: Tensor, params: Tensor, positions: Sequence[float], block: int) -> Iterator[Tensor]:
    """Predictions at rising `positions`, counted in frames, as (batch, time, channel, *grid) blocks."""
    states = _states(model, start, params, positions)
    # A decoder does not feed back, so it can take several frames as one batch.
    together = max(1, fields_per_pass(start.shape[2:], start.device) // len(start)) if model.latent else 1
    for _ in range(0, len(positions), block):
        fields, coming = [], islice(states, block)
        with parametrize.cached():
            while group := list(islice(coming, together)):
                fields += model.decode(torch.cat(group) if len(group) > 1 else group[0]).split(len(start))
        yield model.scaling.restore(torch.stack(fields, 1), start.dtype)


def _positions(steps: int | None, times: Sequence[float] | None, dt: float) -> Sequence[float]:
    if times is None:
        if not isinstance(steps, Integral) or steps < 1:
            raise UsageError(f"steps must be a whole number, at least 1, not {steps!r}")
        return range(1, steps + 1)
    positions = [float(time) / dt for time in torch.as_tensor(times, dtype=torch.float64).flatten()]
    if steps is not None:
        raise UsageError("give steps or times, not both")
    if not positions or positions != sorted(positions) or not all(0 <= p < math.inf for p in positions):
        raise UsageError("times must be finite, not negative, and in rising order")
    return [round(p) if math.isclose(p, round(p), rel_tol=1e-6) else p for p in positions]


def predict(model: Model, u0: Tensor, steps: int | None, times: Sequence[float] | None, given: Params) -> Tensor:
    problem, like = model.problem, model.scaling.increment
    u0 = torch.as_tensor(u0).detach()
    if u0.dim() != 2 + problem.dims or u0.shape[1] != problem.channels or not u0.numel():
        axes = ", ".join("xy"[: problem.dims])
        raise UsageError(f"u0 must be shaped (batch, {problem.channels}, {axes}), not {tuple(u0.shape)}")
    if u0.is_complex():
        raise UsageError("give a complex field as two channels, real and imaginary")
    positions, params = _positions(steps, times, problem.dt), parameters(model, given, len(u0))
    start = u0.to(like.device, torch.promote_types(u0.dtype, like.dtype))
    start = resample(start, problem.grid, problem.periodic)
    out = start.new_empty(len(u0), len(positions), *u0.shape[1:])
    group, block, was_training = fields_per_pass(problem.grid, like.device), 128, model.training
    model.eval()
    try:
        for first, values, rows in zip(start.split(group), params.split(group), out.split(group), strict=True):
            for fields, slot in zip(stream(model, first, values, positions, block), rows.split(block, 1), strict=True):
                slot.copy_(resample(fields, u0.shape[2:], problem.periodic))
    finally:
        model.train(was_training)
    return out
