"""Learned numbers that may depend on the physical parameters."""

import torch
from torch import Tensor, nn

STRIDE = 6.0  # weights are stored divided by this, so that the usual learning rates carry them far enough


class Weights(nn.Module):
    """A `sparse` weight is a signed square: near zero, where most belong, the optimiser's jitter hardly moves it."""

    def __init__(self, start: Tensor, sparse: bool = False) -> None:
        super().__init__()
        self.sparse = sparse
        self.stored = nn.Parameter((start.sign() * start.abs().sqrt() if sparse else start) / STRIDE)

    def forward(self) -> Tensor:
        weights = STRIDE * self.stored
        return weights * weights.abs() if self.sparse else weights


class PowerLaw(nn.Module):
    """exp(exponents · conditions): a power of each parameter that varies, or its exponential if it is not positive."""

    def __init__(self, shape: tuple[int, ...], conditions: int) -> None:
        super().__init__()
        self.exponents = Weights(0.01 * torch.randn(*shape, conditions), sparse=True) if conditions else None

    def forward(self, values: Tensor, conditions: Tensor) -> Tensor:
        """`values` times the law, with a first axis for the batch; of length one where nothing varies."""
        if self.exponents is None:
            return values[None]
        return values * (self.exponents() @ conditions.T).movedim(-1, 0).exp()

    def size(self) -> Tensor | float:
        return 0.0 if self.exponents is None else self.exponents().abs().sum()
