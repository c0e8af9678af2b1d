"""Layers that act on the low Fourier modes of a field and drop the others."""

from typing import Any

import torch
from torch import Tensor, nn

from bench.layers.basis import Basis, Numbers, basis, count


class SpectralLayer(nn.Module):
    """Transforms, applies `mix` to the coefficients (mode, 2, batch, channel), and transforms back."""

    def __init__(self, numbers: Numbers, periodic: tuple[bool, ...]) -> None:
        super().__init__()
        self.numbers, self.periodic = numbers, periodic

    def mix(self, coefficients: Tensor, *context: Any) -> Tensor:
        raise NotImplementedError

    def kept(self, *context: Any) -> Numbers:
        return self.numbers

    def basis(self, field: Tensor, *context: Any, grid: tuple[int, ...] | None = None) -> Basis:
        return basis(grid or field.shape[:-2], self.kept(*context), self.periodic, field.dtype, field.device)

    def forward(self, field: Tensor, *context: Any, grid: tuple[int, ...] | None = None) -> Tensor:
        """The result lies on `grid`, by default the input's."""
        source = self.basis(field, *context)
        target = self.basis(field, *context, grid=grid) if grid else source
        return target.synthesise(self.mix(source.analyse(field), *context))


class SpectralConv(SpectralLayer):
    """Multiplies each kept mode by its own complex matrix."""

    def __init__(self, inputs: int, outputs: int, numbers: Numbers, periodic: tuple[bool, ...]) -> None:
        super().__init__(numbers, periodic)
        # The spread that neuraloperator starts from: a complex variance of 2 / (inputs + outputs).
        self.weight = nn.Parameter(torch.randn(count(numbers), 2 * inputs, outputs) * (inputs + outputs) ** -0.5)

    def mix(self, coefficients: Tensor, *context: Any) -> Tensor:
        return complex_product(coefficients, self.weight)


def complex_product(coefficients: Tensor, weight: Tensor) -> Tensor:
    """c W = c Re W + (i c) Im W for each mode, as one real product with W's real parts above its imaginary ones."""
    return torch.bmm(beside_turned(coefficients), weight).view(*coefficients.shape[:3], -1)


def turned(coefficients: Tensor) -> Tensor:
    """i c."""
    swapped = coefficients.flip(1)
    swapped.select(1, 0).neg_()
    return swapped


def beside_turned(coefficients: Tensor) -> Tensor:
    """c beside i c, as (mode, 2 · batch, 2 · channel)."""
    return torch.cat([coefficients, turned(coefficients)], -1).flatten(1, 2)


def to_complex(coefficients: Tensor) -> Tensor:
    """(mode, 2, batch, channel) as complex (mode, batch, channel), in at least single precision."""
    return torch.complex(*coefficients.to(torch.promote_types(coefficients.dtype, torch.float32)).unbind(1))


def to_pairs(coefficients: Tensor) -> Tensor:
    return torch.view_as_real(coefficients).movedim(-1, 1)


def complex_parameter(*shape: int, spread: float) -> nn.Parameter:
    """Complex normal weights as real pairs, for `torch.view_as_complex`."""
    return nn.Parameter(torch.randn(*shape, 2) * spread / 2**0.5)
