"""One frame of dz/dt = Λ z + N, from the values of N at the frames around it."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

POINTS = 10


@lru_cache(maxsize=64)
@torch.inference_mode(False)
def _rule(nodes: int, start: int, dtype: torch.dtype, device: torch.device) -> tuple[Tensor, Tensor]:
    """Times before the frame's end, and each node's weight at them. They crowd at the end, where a stiff Λ looks."""
    x, weights = np.polynomial.legendre.leggauss(POINTS)
    root = (x + 1) / 2
    before = root**2
    lagrange = np.linalg.solve(np.vander(np.arange(nodes)).T, np.vander(start + 1 - before, nodes).T)
    return torch.tensor(before, dtype=dtype, device=device), torch.tensor(
        lagrange * weights * root, dtype=dtype, device=device
    )


def driven(rate: Tensor, terms: Tensor, start: int) -> Tensor:
    """∫ exp(Λ (start + 1 − t)) N(t) dt over one frame, for the polynomial N through `terms` at t = 0, 1, ….

    `terms` is (batch, channel, time, *mode); Λ, which is `rate`, and the result have one time.
    """
    before, weights = _rule(terms.shape[2], start, rate.dtype, rate.device)
    decays = (before[:, None] * rate.flatten(3)).exp()
    return ((weights @ decays).unflatten(3, rate.shape[3:]) * terms).sum(2, keepdim=True)
