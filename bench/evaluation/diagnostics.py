"""How a trained model treats a small error, and what its latent state looks like. All of it is optional."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from bench.core.inputs import Inputs
from bench.core.model import Model
from bench.core.rollout import Rollout
from bench.core.trajectories import Array, Trajectories
from bench.evaluation.batches import read, read_mask, rollout_start
from bench.evaluation.cells import Cells
from bench.evaluation.isolation import on_a_copy
from bench.evaluation.metrics import ratio, worst_if_nan
from bench.numerics.norms import norms
from bench.system.randomness import keeping_random_state

STATES = 2  # test trajectories on whose middle frame the gains are measured
ITERATIONS = 12
_NUDGE = 1e-2  # of the state's norm; large enough for float32 differences

Diagnostics = tuple[dict[str, float], dict[str, Array]]


@torch.enable_grad()
def gain(step: Callable[[Tensor], Tensor], state: Tensor) -> float:
    """The largest factor by which `step` stretches a small error, by power iteration on its Jacobian.

    It is the mean over the batch of a lower bound on the local Lipschitz constant. A stochastic step draws the
    same noise each time.
    """

    def repeatable(start: Tensor) -> Tensor:
        with keeping_random_state(start.device):
            return step(start).clone()

    state = state.detach().requires_grad_()
    following, nudge = repeatable(state), _NUDGE * norms(state.detach())
    if (norms(repeatable(state) - following) > 1e-2 * nudge).any():
        raise ValueError("the step does not repeat, so its differences would measure noise")
    direction = torch.randn(state.shape, generator=torch.Generator().manual_seed(0)).to(state)
    for _ in range(ITERATIONS):
        direction = ratio(direction, norms(direction))
        with torch.no_grad():
            stretched = (repeatable(state + nudge * direction) - repeatable(state - nudge * direction)) / (2 * nudge)
        (direction,) = torch.autograd.grad(following, state, stretched, retain_graph=True)
    return float(worst_if_nan(norms(stretched).mean()))


def diagnose(model: Model, data: Trajectories, window: int) -> Diagnostics:
    """The one-step gain; for a latent model also the latent's gain, spread and path, and the reconstruction floor.

    What the model does not allow, such as a gradient through its step, is left out.
    """
    first = model.problem.history - 1
    frames = range(first, min(first + window, data.frames - 1) + 1)
    found: dict[str, float] = {}
    paths: dict[str, Array] = {}
    for part in (_field_gain, _latent_gain, _latent_path) if model.latent else (_field_gain,):
        nothing: Diagnostics = {}, {}
        numbers, arrays = on_a_copy(model, partial(part, data=data, frames=frames), nothing)
        found, paths = found | numbers, paths | arrays
    return found, paths


def _at(model: Model, data: Trajectories, rows: int, frame: int, steps: int = 1) -> tuple[Tensor, Inputs]:
    """A normalised frame of the first trajectories, with the inputs for so many steps."""
    field, inputs = rollout_start(model, data, range(min(rows, data.count)), frame, steps)
    return inputs.masked(model.scaling.normalise(field)), inputs


def _field_gain(model: Model, data: Trajectories, frames: range) -> Diagnostics:
    middle, inputs = _at(model, data, STATES, frames[(len(frames) - 1) // 2])

    def step(field: Tensor) -> Tensor:
        rollout = Rollout(model, inputs.masked(field), inputs)
        rollout.step()
        return rollout.field()

    return {"gain": gain(step, middle)}, {}


def _latent_gain(model: Model, data: Trajectories, frames: range) -> Diagnostics:
    rollout = Rollout(model, *_at(model, data, STATES, frames[(len(frames) - 1) // 2]))

    def step(state: Tensor) -> Tensor:
        rollout.state, rollout.frame = state, 0
        return rollout.step()

    return {"latent_gain": gain(step, rollout.state)}, {}


@torch.no_grad()
def _latent_path(model: Model, data: Trajectories, frames: range) -> Diagnostics:
    steps, stride = len(frames) - 1, math.ceil((len(frames) - 1) / 100)
    cells, states, floors = Cells(read_mask(data, range(1), model.scaling.increment.device)), [], []
    for frame in frames[::stride]:
        encoding = Rollout(model, *_at(model, data, 1, frame))
        states.append(encoding.state.clone())
        truth = read(data, range(1), frame, frame + 1, encoding.state.device)
        error = model.scaling.restore(encoding.field())[:, None] - truth
        floors.append(ratio(*(norms(cells.filled(field).double()) for field in (error, truth))))
    rollout = Rollout(model, *_at(model, data, 1, frames[0], steps))
    path = [rollout.state.clone()]
    for _ in range(steps // stride):
        rollout.skip(stride)
        path.append(rollout.state.clone())
    encoded = torch.cat(states)
    found = {
        "reconstruction": float(worst_if_nan(torch.cat(floors).mean())),
        "latent_spread": float(worst_if_nan(encoded.transpose(0, 1).flatten(1).std(1).mean())),
    }
    return found, _principal_paths(encoded.flatten(1), torch.cat(path).flatten(1))


def _principal_paths(encoded: Tensor, predicted: Tensor) -> dict[str, Array]:
    """Both latent paths in the plane of the encoded one's first two principal components."""
    if encoded.is_complex():
        encoded, predicted = (torch.view_as_real(path).flatten(1) for path in (encoded, predicted))
    if not encoded.isfinite().all():
        return {}
    centre = encoded.mean(0)
    plane = torch.linalg.svd((encoded - centre).T, full_matrices=False).U[:, :2]
    paths = {"latent_encoded": encoded, "latent_predicted": predicted}
    return {name: ((path - centre) @ plane).cpu().numpy() for name, path in paths.items()}
