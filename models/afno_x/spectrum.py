"""The latent space: a field's Fourier spectrum. An axis that does not wrap is mirrored, so that it does."""

import math

import torch
from torch import Tensor, nn

from bench.core.problem import Problem
from bench.numerics.grid import FourierGrid


class Spectrum(nn.Module):
    """Wavenumbers count whole waves along the longest axis, so the data's units decide nothing."""

    squares: Tensor  # k² of each axis
    kept: Tensor  # 1 for the modes that products may feed
    typical: Tensor  # the wavenumber of the change between frames
    _views: Tensor
    _outlets: Tensor

    def __init__(self, problem: Problem, band: float) -> None:
        super().__init__()
        self.grid, self.open = problem.grid, [axis for axis, wraps in enumerate(problem.periodic) if not wraps]
        copies = [2 - wraps for wraps in problem.periodic]
        lengths = [n * length for n, length in zip(copies, problem.lengths, strict=True)]
        self._fourier = FourierGrid(
            tuple(n * points for n, points in zip(copies, problem.grid, strict=True)),
            tuple(2 * math.pi * length / max(lengths) for length in lengths),
            dtype=torch.get_default_dtype(),
        )
        k2 = self._fourier.k2
        outlets = torch.stack([torch.ones_like(k2), *(ik.expand_as(k2) for ik in self._fourier.ik)])
        buffers = {
            "squares": torch.stack([k.square().expand_as(k2) for k in self._fourier.k]),
            "kept": self._fourier.band(band).to(k2.dtype),
            # Pairs of real numbers, because a module's change of precision passes over complex ones.
            "_views": torch.view_as_real(torch.cat([outlets[:1], outlets[1:] / k2.clamp(min=1), outlets[1:]])),
            "_outlets": torch.view_as_real(outlets),
        }
        for name, values in buffers.items():
            self.register_buffer(name, values, persistent=False)
        self.register_buffer("typical", self.squares.max().sqrt().clamp(min=1))

    def measure(self, states: Tensor) -> None:
        change = states.diff(dim=2).abs().square().sum((0, 1, 2))
        self.typical.copy_(((change * self.squares).sum() / change.sum()).nan_to_num(1).clamp(min=1).sqrt())

    @property
    def views(self) -> Tensor:
        """The symbols of 1, ∇(−Δ)⁻¹ and ∇."""
        return torch.view_as_complex(self._views)

    @property
    def outlets(self) -> Tensor:
        """The symbols of 1 and ∇·, which take a source and a flux."""
        return torch.view_as_complex(self._outlets)

    def forward(self, field: Tensor, fluxes_at: int | None = None) -> Tensor:
        """Along `fluxes_at`, if given, lie a source and then fluxes, each of which changes sign in its own mirror."""
        for axis in self.open:
            image = field.flip(axis - len(self.grid))
            if fluxes_at is not None:
                image.select(fluxes_at, 1 + axis).neg_()
            field = torch.cat([field, image], axis - len(self.grid))
        return self._fourier.forward(field)

    def inverse(self, spectrum: Tensor) -> Tensor:
        field = self._fourier.inverse(spectrum)
        for axis in self.open:
            field = field.narrow(axis - len(self.grid), 0, self.grid[axis])
        return field
