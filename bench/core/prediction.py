"""A model as users call it: tensors in physical units, checked, and brought to the model's grid and back."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from bench.core.ensemble import stream_members
from bench.core.errors import UsageError, unknown
from bench.core.inputs import Inputs
from bench.core.problem import AXES
from bench.core.rollout import Rollout, fields_per_pass
from bench.numerics.resample import resample

if TYPE_CHECKING:
    from bench.core.model import Model

Params = Mapping[str, float | Sequence[float] | Tensor] | Tensor | None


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


def frame_positions(steps: int | None, times: Sequence[float] | None, dt: float) -> Sequence[float]:
    """The wanted outputs, in frames after the input."""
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


def _history(model: Model, u0: Tensor) -> Tensor:
    """The input frames as (batch, history, channel, *grid)."""
    problem = model.problem
    frames = u0[:, None] if problem.history == 1 else u0
    if frames.dim() != 3 + problem.dims or frames.shape[1:3] != (problem.history, problem.channels) or not u0.numel():
        sizes = [problem.channels] if problem.history == 1 else [problem.history, problem.channels]
        expected = ", ".join(["batch", *map(str, sizes), *AXES[: problem.dims]])
        raise UsageError(f"u0 must be shaped ({expected}), not {tuple(u0.shape)}")
    if u0.is_complex():
        raise UsageError("give a complex field as two channels, real and imaginary")
    return frames


def _checked(name: str, given: Tensor | None, names: Sequence[str], shape: tuple[int, ...]) -> Tensor | None:
    """An input that the model needs, expanded to `shape`. Only its batch axis may have one entry for all."""
    if given is None or not names:
        if names:
            raise UsageError(f"this model was trained with {', '.join(names)}; give {name}= shaped {shape}")
        if given is not None:
            raise UsageError(f"this model was trained without {name}=, so it cannot take it")
        return None
    given = torch.as_tensor(given)
    if given.is_complex():
        raise UsageError(f"give a complex field in {name} as two, real and imaginary")
    if name == "forcing" and given.dim() == len(shape):
        given = given[:, : shape[1]]
    if given.dim() != len(shape) or given.shape[1:] != shape[1:] or len(given) not in (1, shape[0]):
        raise UsageError(f"{name} must be shaped {shape}, not {tuple(given.shape)}")
    return given.expand(shape)


def _prepare(
    model: Model,
    frames: Tensor,
    steps: int,
    params: Params,
    static: Tensor | None = None,
    forcing: Tensor | None = None,
    mask: Tensor | None = None,
) -> tuple[Tensor, Inputs, Tensor | None]:
    """The last frame and the inputs on the model's grid and device, and the mask on the caller's grid."""
    problem, like, batch, grid = model.problem, model.scaling.increment, len(frames), tuple(frames.shape[3:])
    if problem.mask and mask is None:
        mask = ~frames[:, -1].isnan().any(1)
    static = _checked("static", static, problem.static, (batch, len(problem.static), *grid))
    forcing = _checked("forcing", forcing, problem.forcing, (batch, steps + 1, len(problem.forcing), *grid))
    mask = _checked("mask", mask, ["a mask"] if problem.mask else [], (batch, *grid))
    valid = None if mask is None else mask.to(like.device, torch.bool)[:, None]
    if valid is not None and not valid.flatten(1).any(1).all():
        raise UsageError("every cell of a trajectory is masked or NaN; the mask is True where a cell holds data")

    def on_grid(field: Tensor) -> Tensor:
        field = field.to(like.device, torch.promote_types(field.dtype, like.dtype))
        if valid is not None:  # the mean takes the place of missing values, which interpolation would spread
            cells, axes = valid if field.dim() == valid.dim() else valid[:, None], tuple(range(-len(grid), 0))
            mean = torch.where(cells, field, 0).sum(axes, keepdim=True) / cells.sum(axes, keepdim=True)
            field = torch.where(cells, field, mean)
        return resample(field, problem.grid, problem.periodic)

    frames = on_grid(frames)
    inputs = model.scaling.inputs(
        parameters(model, params, batch),
        static=None if static is None else on_grid(static),
        forcing=None if forcing is None else on_grid(forcing),
        mask=None if valid is None else torch.nn.functional.interpolate(valid.float(), problem.grid)[:, 0].bool(),
        past=frames[:, :-1] if problem.history > 1 else None,
    )
    return frames[:, -1], inputs, valid


def next_frame(model: Model, field: Tensor, params: Params, **fields: Tensor) -> Tensor:
    problem = model.problem
    if not isinstance(field, Tensor) or field.shape[-1 - problem.dims :] != (problem.channels, *problem.grid):
        raise UsageError("a model takes a tensor (batch, channel, *grid) on its own grid; `rollout` takes any")
    start, inputs, valid = _prepare(model, _history(model, field), 1, params, **fields)
    rollout = Rollout(model, inputs.masked(model.scaling.normalise(start)), inputs)
    rollout.step()
    following = model.scaling.restore(rollout.field())
    return following if valid is None else torch.where(valid, following, math.nan)


@contextmanager
def evaluating(model: Model) -> Iterator[None]:
    """The model in evaluation mode. Afterwards each of its parts has the mode that it had, a frozen one too."""
    modes = {part: part.training for part in model.modules()}
    model.eval()
    try:
        yield
    finally:
        for part, training in modes.items():
            part.training = training


def predict(
    model: Model,
    u0: Tensor,
    steps: int | None,
    times: Sequence[float] | None,
    params: Params,
    members: int | None = None,
    **fields: Tensor | None,
) -> Tensor:
    """`Model.rollout`, which describes the arguments."""
    problem, frames = model.problem, _history(model, torch.as_tensor(u0).detach())
    positions, count = frame_positions(steps, times, problem.dt), 1 if members is None else members
    if not isinstance(count, Integral) or count < 1:
        raise UsageError(f"members must be a whole number, at least 1, not {members!r}")
    start, inputs, valid = _prepare(model, frames, math.ceil(positions[-1]), params, **fields)
    out = start.new_empty(len(frames), count, len(positions), *frames.shape[2:])
    group, block = max(1, fields_per_pass(problem.grid, start.device) // count), 128
    with evaluating(model):
        for first in range(0, len(out), group):
            rows = slice(first, first + group)
            blocks = stream_members(model, start[rows], inputs.rows(rows), positions, block, count)
            for predicted, slot in zip(blocks, out[rows].split(block, 2), strict=True):
                slot.copy_(resample(predicted, out.shape[4:], problem.periodic))
    if valid is not None:
        out.masked_fill_(~valid[:, None, None], math.nan)
    return out[:, 0] if members is None else out
