"""The wavelet neural operator, version 2, with periodized wavelets."""

import math

import numpy as np
import torch
from pydantic import PositiveInt, field_validator
from torch import Tensor, nn

from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.basis import PADDING
from bench.layers.fourier_stack import FourierStack
from bench.layers.pointwise import Pointwise, mlp
from bench.layers.product import along


def coarsest_bands(points: int, levels: int, wavelet: str) -> np.ndarray:
    """The matrix from a periodic signal to its coarsest approximation, then detail, coefficients.

    Its rows are orthonormal, so its transpose is the inverse transform with all finer details set to zero.
    """
    import pywt
    from scipy import sparse

    low = np.array(pywt.Wavelet(wavelet).dec_lo)
    taps = np.arange(len(low))
    high = (-1.0) ** (taps + 1) * low[::-1]
    bands = approximation = sparse.eye_array(points, format="csr")
    for _ in range(levels):
        size = approximation.shape[0]
        columns = (2 * np.arange(size)[:, None] + len(low) // 2 - taps) % size
        weights = np.repeat([low, high], size // 2, axis=0)
        rows = np.repeat(np.arange(size), len(low))
        bands = sparse.csr_array((weights.ravel(), (rows, columns.ravel())), (size, size)) @ approximation
        approximation = bands[: size // 2]
    return bands.toarray()


class WaveletConv(nn.Module):
    """Multiplies each coefficient of the coarsest bands by its own real matrix, and drops the finer details."""

    def __init__(self, problem: Problem, width: int, coarsest: int, wavelet: str) -> None:
        super().__init__()
        self.dims, positions = problem.dims, 1
        for axis, (points, wraps) in enumerate(zip(problem.grid, problem.periodic, strict=True)):
            levels = max(1, round(math.log2(points / coarsest)))
            # Zeros follow the signal, to keep open ends apart and to make its length divisible.
            padded = math.ceil(points * (1 if wraps else 1 + PADDING) / 2**levels) * 2**levels
            bands = torch.tensor(coarsest_bands(padded, levels, wavelet)[:, :points], dtype=torch.get_default_dtype())
            self.register_buffer(f"bands{axis}", bands.contiguous(), persistent=False)
            positions *= len(bands)
        self.weight = nn.Parameter(torch.rand(positions, width, width) / width**2)

    def forward(self, field: Tensor) -> Tensor:
        for axis in range(self.dims):
            field = along(self.get_buffer(f"bands{axis}"), field, axis)
        field = torch.bmm(field.flatten(0, -3), self.weight).view(field.shape)
        for axis in reversed(range(self.dims)):
            field = along(self.get_buffer(f"bands{axis}").T, field, axis)
        return field


class WNO(Model):
    name = "wno"
    label = "WNO"
    version = 1
    rates = {"quick-1d": 3e-3, "quick-2d": 3e-3, "quick-3d": 3e-3}
    predicts = "state"
    role = "paper"
    presets = {
        "2d": {"width": 30},
        "3d": {"width": 20, "coarsest": 8},
        "smoke": {"width": 8, "layers": 2, "coarsest": 4, "head": 16},
        "quick": {"width": 32, "head": 64},
        "quick-2d": {"width": 16, "head": 32},
        "quick-3d": {"width": 12, "head": 24, "coarsest": 4},
    }

    class Options(Settings):
        first_fields = "width layers head coarsest wavelet"

        width: PositiveInt = 64
        layers: PositiveInt = 4
        head: PositiveInt = 128
        coarsest: PositiveInt = 16  # about how many coefficients an axis each band keeps; it sets the levels
        wavelet: str = "db6"

        @field_validator("wavelet")
        @classmethod
        def _orthogonal(cls, name: str) -> str:
            import pywt

            if name not in pywt.wavelist(kind="discrete") or not pywt.Wavelet(name).orthogonal:
                raise ValueError("it must be an orthogonal wavelet of PyWavelets, such as haar, db6 or sym5")
            return name

    def __init__(self, problem: Problem, options: Options) -> None:
        super().__init__(problem, options)
        width = options.width
        self.network = FourierStack(
            Pointwise(self.inputs, width),
            [WaveletConv(problem, width, options.coarsest, options.wavelet) for _ in range(options.layers)],
            mlp(width, options.head, problem.channels),
            width,
            activation=mish,
        )

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self.network(self.features(state, params))


def mish(x: Tensor) -> Tensor:
    """x tanh(softplus x), from one sigmoid: several times quicker on a CPU than torch's own."""
    rest = torch.sigmoid(-x).square()
    return x * (2 / (1 + rest) - 1)
