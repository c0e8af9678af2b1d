"""A uniform grid, and the Fourier transform that it has where it is periodic."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

CPU = torch.device("cpu")


@dataclass(frozen=True)
class FourierGrid:
    """Transforms act on the trailing axes. A real field keeps half of the last one.

    Point i of an axis lies at i / n of its length, or with `centred` in the middle of cell i.
    """

    shape: tuple[int, ...]
    lengths: tuple[float, ...]
    complex_field: bool = False
    dtype: torch.dtype = torch.float64
    device: torch.device = CPU
    centred: bool = False

    @property
    def spacing(self) -> tuple[float, ...]:
        return tuple(length / points for length, points in zip(self.lengths, self.shape, strict=True))

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(range(-len(self.shape), 0))

    def forward(self, field: Tensor) -> Tensor:
        transform = torch.fft.fftn if self.complex_field else torch.fft.rfftn
        return transform(field, dim=self.axes)

    def inverse(self, spectrum: Tensor) -> Tensor:
        transform = torch.fft.ifftn if self.complex_field else torch.fft.irfftn
        return transform(spectrum, s=self.shape, dim=self.axes)

    def _along(self, values: Tensor, axis: int) -> Tensor:
        return values.to(self.device, self.dtype).reshape(-1, *[1] * (len(self.shape) - 1 - axis))

    @cached_property
    def x(self) -> list[Tensor]:
        """Coordinates, one broadcastable tensor an axis."""
        return [
            self._along((torch.arange(n, dtype=torch.float64) + self.centred / 2) * length / n, axis)
            for axis, (n, length) in enumerate(zip(self.shape, self.lengths, strict=True))
        ]

    @cached_property
    def modes(self) -> list[Tensor]:
        """Whole mode numbers, one broadcastable tensor an axis."""
        numbers = [(torch.arange(n) + n // 2) % n - n // 2 for n in self.shape]
        if not self.complex_field:
            numbers[-1] = torch.arange(self.shape[-1] // 2 + 1)
        return [self._along(values, axis) for axis, values in enumerate(numbers)]

    @cached_property
    def k(self) -> list[Tensor]:
        """Angular wavenumbers."""
        return [m * (2 * math.pi / length) for m, length in zip(self.modes, self.lengths, strict=True)]

    @cached_property
    def ik(self) -> list[Tensor]:
        """Symbols of the first derivatives. The Nyquist mode has no sign, so its derivative is zero."""
        return [1j * k * (2 * m.abs() != n) for k, m, n in zip(self.k, self.modes, self.shape, strict=True)]

    @cached_property
    def k2(self) -> Tensor:
        """|k|², the symbol of −Δ."""
        return torch.stack(torch.broadcast_tensors(*self.k)).square().sum(0)

    def band(self, share: float) -> Tensor:
        """True for the modes under `share` of the Nyquist mode on every axis."""
        inside = [m.abs() < share * n / 2 - 1e-6 for m, n in zip(self.modes, self.shape, strict=True)]
        return torch.stack(torch.broadcast_tensors(*inside)).all(0)

    def series(self, coefficients: np.ndarray) -> Tensor:
        """The complex field Σ c_m exp(i k_m·x), for c with modes −M..M on each axis; the same on any grid."""
        field = torch.from_numpy(coefficients).to(self.device, torch.complex128)
        for x, length, count in zip(self.x, self.lengths, coefficients.shape, strict=True):
            numbers = torch.arange(count, device=self.device) - count // 2
            waves = torch.exp(2j * math.pi / length * numbers[:, None] * x.double().flatten())
            field = torch.tensordot(field, waves, dims=([0], [0]))
        return field


class NumpyGrid:
    """The same grid for code in NumPy: its attributes and methods give and take arrays in place of tensors."""

    def __init__(self, grid: FourierGrid) -> None:
        self._grid = grid

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._grid, name)
        if name in ("forward", "inverse"):
            return lambda array: value(torch.from_numpy(np.array(array))).numpy()
        return (lambda *args: _arrays(value(*args))) if callable(value) else _arrays(value)


def _arrays(value: Any) -> Any:
    if isinstance(value, list):
        return [_arrays(part) for part in value]
    return value.numpy().copy() if isinstance(value, Tensor) else value
