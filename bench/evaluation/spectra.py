"""Energy by Fourier mode."""

import math

import torch
from torch import Tensor

from bench.evaluation.cells import Cells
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

    def power(self, field: Tensor, cells: Cells | None = None) -> Tensor:
        """|amplitude|² of each bin of the half spectrum, flattened. The field is zero in the masked cells.

        Those cells take the mean of the others, so that the mean stays in mode 0. The other modes are scaled up to
        make up for them, so that all modes add up to the mean square of the cells that hold data.
        """
        if cells and cells.share is not None:
            power = self.power(cells.centred(field)) / cells.share[..., None]
            power[..., 0] = cells.mean(field) ** 2
            return power
        spectrum = self.grid.forward(field).flatten(-len(self.grid.shape))
        return spectrum.real.square().addcmul_(spectrum.imag, spectrum.imag).div_(math.prod(self.grid.shape) ** 2)

    def by_band(self, power: Tensor) -> Tensor:
        """Mean square in the modes under 1/8 of the Nyquist mode, under 1/2 of it, and the rest."""
        return power @ (self.copies[:, None] * self._bands)

    def by_shell(self, power: Tensor) -> Tensor:
        """Mean square by rounded mode number; the shells add up to the field's."""
        return power.new_zeros(*power.shape[:-1], self._shells).index_add_(-1, self._shell, power * self.copies)

    def of(self, field: Tensor, cells: Cells) -> Tensor:
        """The spectrum of fields (batch, time, channel, *grid), as (batch, time, channel, shell)."""
        return self.by_shell(self.power(cells.filled(field.double()), cells))
