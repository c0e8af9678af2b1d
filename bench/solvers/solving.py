"""Solving from a user's own fields."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.inputs import Inputs
from bench.core.pde import PDE
from bench.core.problem import AXES
from bench.core.registry import PDES, equation, pde_of
from bench.core.rollout import fields_per_pass
from bench.numerics.norms import norms
from bench.solvers.solver import NO_INPUTS, Solver
from bench.solvers.trials import solver_for

MAX_REFINEMENT = 1024
# What halving the time step may change in a frame, near each precision's noise.
TOLERANCE = {torch.float64: 1e-7, torch.float32: 2e-5}


@torch.no_grad()
def solve(name: str, u0: Tensor, frames: int, fields: Mapping[str, Any], values: Mapping[str, Any]) -> Tensor:
    """See `bench.solve`."""
    cls = PDES.get(name).cls
    if u0.dim() != 2 + cls.dims or u0.shape[1] != len(cls.channels) or not u0.numel():
        expected = ", ".join(["batch", str(len(cls.channels)), *AXES[: cls.dims]])
        raise UsageError(f"u0 of {cls.name} must be shaped ({expected}), not {tuple(u0.shape)}")
    if u0.dtype not in TOLERANCE or not u0.isfinite().all():
        raise UsageError(f"u0 must hold finite float32 or float64 values; it is {u0.dtype}")
    if not isinstance(frames, Integral) or frames < 0:
        raise UsageError(f"frames must be a whole number from 0 up, not {frames!r}")
    if unused := values.keys() & {"points", "warm_up", "train_steps", "test_steps", "observation_noise"}:
        raise UsageError(f"{min(unused)} shapes a data set; solve runs from u0, on its grid")
    shape, spectral = tuple(u0.shape[2:]), issubclass(cls, PDE)
    # A simulator may choose its substeps by its points, to stay stable.
    simulator = pde_of(equation(name, values if spectral else {**values, "points": max(shape)}, with_variants=False))
    solver = solver_for(simulator, shape, u0.dtype, u0.device)
    tolerance = TOLERANCE[u0.dtype] if spectral and "substeps" not in values else None
    inputs, group = _inputs(solver, fields, len(u0), frames), fields_per_pass(shape, u0.device, cpu_points=65536)
    out = u0.new_empty(len(u0), frames + 1, *u0.shape[1:])
    for first in range(0, len(u0), group):
        rows = slice(first, first + group)
        _fill(solver, out[rows], u0[rows], inputs.rows(rows), tolerance)
    if not (spectral or out.isfinite().all()):
        raise UsageError(f"{cls.name} blows up on the grid {shape}; give more substeps than {simulator.substeps}")
    return out


def _inputs(solver: Solver, fields: Mapping[str, Any], count: int, frames: int) -> Inputs:
    """Fields by name as inputs, each broadcast to (batch, *grid), and a forcing to (batch, frames + 1, *grid)."""
    names, shape = solver.inputs, solver.grid.shape
    if fields.keys() != set(names.names):
        wanted = ", ".join(names.names) or "none"
        raise UsageError(f"the inputs of {solver.name} are {wanted}, and inputs= names {', '.join(fields) or 'none'}")

    def stacked(chosen: tuple[str, ...], lead: tuple[int, ...]) -> Tensor | None:
        parts = []
        for name in chosen:
            field = solver.cast(torch.as_tensor(fields[name]))
            try:
                parts.append(field.expand(*lead, *shape))
            except RuntimeError:
                raise UsageError(f"{name} must be shaped {(*lead, *shape)}, not {tuple(field.shape)}") from None
        return torch.stack(parts, len(lead)) if parts else None

    mask = stacked(("mask",), (count,)) if "mask" in fields else None
    static, forcing = stacked(names.static, (count,)), stacked(names.forcing, (count, frames + 1))
    return replace(NO_INPUTS, static=static, forcing=forcing, mask=None if mask is None else mask != 0)


def _fill(solver: Solver, out: Tensor, start: Tensor, inputs: Inputs, tolerance: float | None) -> None:
    """Write `start` and the fields that follow it into `out`, shaped (batch, time, channel, *grid).

    With a tolerance, the first frame and every 25th are repeated at half the step. If that moves one by
    more, the step is halved and the frames since the last check are redone.
    """
    out[:, 0], frames, usual = start, out.shape[1] - 1, solver.simulator.substeps
    checked, done, substeps = solver.encode(start), 0, usual
    while done < frames:
        end = min(frames, done + 25) if done else 1
        before = state = checked
        for frame in range(done + 1, end + 1):
            before, state = state, solver.advance(state, substeps, inputs.during(frame - 1))
            out[:, frame] = inputs.masked(solver.decode(state))
        if tolerance is None or _agree(state, solver.advance(before, 2 * substeps, inputs.during(end - 1)), tolerance):
            checked, done = state, end
        elif (substeps := 2 * substeps) > MAX_REFINEMENT * usual:
            raise UsageError(f"the solution blows up before frame {end}, however short the time step")


def _agree(coarse: Tensor, fine: Tensor, tolerance: float) -> bool:
    gap, size = (norms(torch.view_as_real(part).double()) for part in (coarse - fine, fine))
    return bool(((gap <= tolerance * size) & size.isfinite()).all())
