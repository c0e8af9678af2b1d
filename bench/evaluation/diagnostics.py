"""The quantities in the paper's Propositions 1 and 2, measured on a trained model."""

from collections.abc import Callable

import torch
from torch import Tensor

from bench.core.model import Model
from bench.core.trajectories import Array, Trajectories
from bench.evaluation.evaluate import read
from bench.evaluation.metrics import ratio, worst_if_nan
from bench.numerics.norms import norms

STATES = 2  # test trajectories on whose middle frame the gains are measured
ITERATIONS = 12
_NUDGE = 1e-2  # of the state's norm; large enough for float32 differences


def gain(step: Callable[[Tensor], Tensor], state: Tensor) -> float:
    """The largest factor by which `step` stretches a small error, by power iteration on its Jacobian.

    It is the mean over the batch of a lower bound on the local Lipschitz constant.
    """
    state = state.detach().requires_grad_()
    following, nudge = step(state), _NUDGE * norms(state.detach())
    direction = torch.randn(state.shape, generator=torch.Generator().manual_seed(0)).to(state)
    for _ in range(ITERATIONS):
        direction = ratio(direction, norms(direction))
        with torch.no_grad():
            stretched = (step(state + nudge * direction) - step(state - nudge * direction)) / (2 * nudge)
        (direction,) = torch.autograd.grad(following, state, stretched, retain_graph=True)
    return float(worst_if_nan(norms(stretched).mean()))


def diagnose(model: Model, data: Trajectories, window: int) -> tuple[dict[str, float], dict[str, Array]]:
    """The one-step gain; for a latent model also the latent's gain, spread and path, and the reconstruction floor."""
    like, rows = model.scaling.increment, range(min(STATES, data.count))
    params = torch.as_tensor(data.params[: len(rows)]).to(like)
    middle = model.scaling.normalise(read(data, rows, window // 2, window // 2 + 1, like.device)[:, 0])
    found = {"gain": gain(lambda field: model.decode(model.advance(model.encode(field, params), params)), middle)}
    if not model.latent:
        return found, {}
    found["latent_gain"] = gain(lambda state: model.advance(state, params), model.encode(middle, params))
    with torch.no_grad():
        stride = -(-window // 100)
        frames = torch.cat(
            [read(data, rows[:1], step, step + 1, like.device)[0] for step in range(0, window + 1, stride)]
        )
        encoded = torch.cat([model.encode(model.scaling.normalise(frame), params[:1]) for frame in frames.split(1)])
        decoded = torch.cat([model.scaling.restore(model.decode(state)) for state in encoded.split(1)])
        state, path = encoded[:1], [encoded[:1]]
        for step in range(1, window + 1):
            state = model.advance(state, params[:1])
            path += [state] * (step % stride == 0)
    floor = ratio(norms((decoded - frames).double()), norms(frames.double()))
    found["reconstruction"] = float(worst_if_nan(floor.mean()))
    found["latent_spread"] = float(worst_if_nan(encoded.transpose(0, 1).flatten(1).std(1).mean()))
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
