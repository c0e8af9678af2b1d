"""The frames that are stored of a simulation: coarsened, checked, and with their noise."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import UsageError
from bench.core.inputs import Inputs
from bench.core.simulator import Simulator
from bench.numerics.resample import resample
from bench.solvers.flow import Flow
from bench.solvers.seeding import stream


def regrid(simulator: Simulator, field: Tensor, shape: Sequence[int], mask: Tensor | None = None) -> Tensor:
    """A field (batch, ..., *grid) on another grid, in the simulator's way. Cells outside `mask` count for nothing."""
    how = simulator.axis_periodic(), simulator.coarsening or "sample"
    if mask is None:
        return resample(field, shape, *how)
    mask = mask.view(len(mask), *[1] * (field.dim() - 1 - len(shape)), *mask.shape[2:])
    share = resample(mask.to(field.dtype), shape, *how)
    return torch.where(share >= 0.5, resample(torch.where(mask, field, 0), shape, *how) / share, 0)


def regrid_inputs(simulator: Simulator, inputs: Inputs, shape: Sequence[int]) -> Inputs:
    """A coarse cell holds data if at least half of it does."""
    fields = {"static": inputs.static, "forcing": inputs.forcing}
    moved = {name: regrid(simulator, field, shape, inputs.mask) for name, field in fields.items() if field is not None}
    if inputs.mask is not None:
        moved["mask"] = regrid(simulator, inputs.mask.double(), shape) >= 0.5
    return Inputs(inputs.params, **moved)


def frames(flow: Flow, steps: int, shape: Sequence[int]) -> Iterator[tuple[Tensor, Inputs]]:
    """Frames 0 to `steps` of some trajectories, in float32 on a grid of `shape`, each with the inputs of its time."""
    solver, simulator, name, field = flow.solver, flow.solver.simulator, flow.solver.name, flow.field()
    if not field.isfinite().all():
        raise UsageError(f"{name}.initial returned values that are not finite")
    noise = [stream(flow.split, row, "noise") for row in flow.rows]
    previous, first_size = None, _size(field)
    while flow.frame < 0:
        flow.advance()
    for step in range(steps + 1):
        if step:
            flow.advance()
        field = flow.field()
        frame = regrid(simulator, field, shape, flow.inputs.mask).float()
        if not frame.isfinite().all() or _unstable(field, first_size):
            raise UsageError(f"{name} blows up by frame {step}; try a larger {name}.substeps")
        if previous is not None and step <= simulator.train_steps and (frame == previous).flatten(1).all(1).any():
            raise UsageError(f"{name} does not change from frame {step - 1} to {step}; it is steady")
        if step and (step % 10 == 0 or step == steps) and solver.unresolved(flow.state):
            raise UsageError(f"{name} is not resolved at frame {step}; raise {name}.points and {name}.substeps")
        previous, first_size = frame, torch.where(first_size > 0, first_size, _size(field))
        inputs = regrid_inputs(simulator, flow.inputs, shape)
        if simulator.observation_noise and flow.split == "train":
            draws = np.stack([rng.standard_normal(frame.shape[1:], np.float32) for rng in noise])
            frame = inputs.masked(frame + simulator.observation_noise * torch.from_numpy(draws).to(frame))
        yield frame, inputs


def _size(field: Tensor) -> Tensor:
    return torch.linalg.vector_norm(field.flatten(1), dim=1)


def _unstable(field: Tensor, first_size: Tensor) -> bool:
    """An unstable scheme can take many frames to overflow. Long before that, its field is huge and jagged."""
    size = _size(field)
    if not (huge := (size > 1e6 * first_size) & (first_size > 0)).any():
        return False
    roughness = torch.stack([_size(field.diff(dim=axis)) for axis in range(2, field.dim())]).amax(0)
    return bool((huge & (roughness > size)).any())
