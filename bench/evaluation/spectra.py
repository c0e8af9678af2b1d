"""Energy by Fourier mode."""

import math

import torch
from torch import Tensor

from bench.numerics.grid import FourierGrid


class Spectra:
    def __init__(self, shape: tuple[int, ...], device: torch.device) -> None:
        self.grid = grid = FourierGrid(shape, (1.0,) * len(shape), device=device)
        self.radius = torch.stack(torch.broadcast_tensors(*grid.modes)).norm(dim=0).flatten()
        last = grid.modes[-1].expand(grid.k2.shape).flatten()
        # A bin of the half spectrum also stands for its mirror image, unless it is its own.
        self.copies = torch.where((last == 0) | (2 * last == shape[-1]), 1.0, 2.0).double()
        edges = torch.tensor([min(shape) / 16, min(shape) / 4], dtype=torch.float64, device=device)
        self._bands = torch.nn.functional.one_hot(torch.bucketize(self.radius, edges, right=True), 3).double()
        self._shell = self.radius.round().long()
        self._shells = round(math.hypot(*(points // 2 for points in shape))) + 1

    def power(self, field: Tensor) -> Tensor:
        """|amplitude|² of each bin of the half spectrum, flattened."""
        spectrum = self.grid.forward(field).flatten(-len(self.grid.shape))
        return spectrum.real.square().addcmul_(spectrum.imag, spectrum.imag).div_(math.prod(self.grid.shape) ** 2)

    def by_band(self, power: Tensor) -> Tensor:
        """Mean square in the modes under 1/8 of the Nyquist mode, under 1/2 of it, and the rest."""
        return power @ (self.copies[:, None] * self._bands)

    def by_shell(self, power: Tensor) -> Tensor:
        """Mean square by rounded mode number; the shells add up to the field's."""
        return power.new_zeros(*power.shape[:-1], self._shells).index_add_(-1, self._shell, power * self.copies)
