"""The spectral generator neural operator: each layer is a step of an exponential integrator."""

import math
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import softplus
from torch.nn.utils.parametrize import register_parametrization

from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.basis import basis, count, low_modes
from bench.layers.fourier_stack import FourierStack
from bench.layers.pointwise import Pointwise, mlp
from bench.layers.spectral import complex_product


def norm_bound(matrices: Tensor) -> Tensor:
    """‖(MᴴM)⁴‖^(1/8) in the Frobenius norm: at least the spectral norm, and at most rank^(1/16) times it.

    Power iteration can fall short of the norm, and a decomposition a step would cost more than the model.
    """
    gram = matrices.mH @ matrices
    for _ in range(2):
        gram = gram @ gram
    return (gram.square().sum((-2, -1), keepdim=True)).clamp(min=1) ** (1 / 16)


class _Bounded(nn.Module):
    """Shrinks a matrix to a spectral norm of at most 1."""

    def forward(self, weight: Tensor) -> Tensor:
        return weight / norm_bound(weight)


class _BoundedComplex(nn.Module):
    """The same for complex matrices stored as real parts above imaginary ones."""

    def forward(self, weight: Tensor) -> Tensor:
        real, imaginary = weight.chunk(2, -2)
        as_real = torch.cat([weight, torch.cat([-imaginary, real], -2)], -1)  # it has the same singular values
        return weight / norm_bound(as_real)


class _Step(nn.Module):
    """From the free parameters to e^λ and β φ1(λ), with λ ≤ 0 falling and β in (0, 2) fading with the mode's radius."""

    radius: Tensor

    def __init__(self, radius: Tensor) -> None:
        super().__init__()
        self.register_buffer("radius", radius[:, None], persistent=False)

    def forward(self, free: Tensor) -> Tensor:
        own, (damping, slope, gain, fading) = free[:-4], free[-4:]
        rate = -softplus(own) - softplus(damping - softplus(slope) * self.radius)
        beta = 2 * torch.sigmoid(gain - softplus(fading) * self.radius)
        safe = rate.clamp(max=-1e-12)
        return torch.stack([rate.exp(), beta * safe.expm1() / safe])[:, :, None, None]


class Generator(nn.Module):
    """E_k = exp(λ_k) h_k + β_k φ1(λ_k) M_k g(h)_k on the kept modes."""

    def __init__(self, problem: Problem, width: int, modes: int) -> None:
        super().__init__()
        self.numbers, self.periodic = low_modes(modes, problem.grid), problem.periodic
        axes = torch.meshgrid([torch.tensor(list(kept)).float() for kept in self.numbers], indexing="ij")
        radius = torch.stack(axes).norm(dim=0).flatten()
        faint = math.log(math.expm1(1e-3))
        shared = torch.tensor([faint, faint, 0, faint])[:, None].expand(4, width)
        self.step = nn.Parameter(torch.cat([0.1 * torch.randn(count(self.numbers), width), shared]))
        self.mixing = nn.Parameter(torch.randn(count(self.numbers), 2 * width, width) / (8 * width) ** 0.5)
        self.forcing = mlp(width, 2 * width, width)
        register_parametrization(self, "step", _Step(radius / radius.max().clamp(min=1)), unsafe=True)
        register_parametrization(self, "mixing", _BoundedComplex())
        for layer in (self.forcing[0], self.forcing[2]):
            register_parametrization(layer, "weight", _Bounded())

    def forward(self, field: Tensor, *_: Any) -> Tensor:
        waves = basis(field.shape[:-2], self.numbers, self.periodic, field.dtype, field.device)
        carry, drive = self.step.unbind()
        forced = complex_product(waves.analyse(self.forcing(field)), self.mixing)
        return waves.synthesise(torch.addcmul(carry * waves.analyse(field), drive, forced))


class SGNO(Model):
    name = "sgno"
    label = "SGNO"
    version = 1
    rates = {"quick-1d": 3e-3, "quick-2d": 1e-2, "quick-3d": 1e-2}
    predicts = "increment"
    presets = {
        "2d": {"width": 5, "modes": 10, "layers": 9},
        "3d": {"width": 10, "modes": 6, "layers": 2},
        "smoke": {"width": 4, "modes": 4, "layers": 2, "head": 16},
        "quick": {"width": 16, "layers": 4, "head": 64},
        "quick-2d": {"width": 8, "head": 32},
        "quick-3d": {"width": 8, "head": 32},
    }

    class Options(Settings):
        first_fields = "width modes layers head"

        width: PositiveInt = 11
        modes: PositiveInt = 26
        layers: PositiveInt = 7
        head: PositiveInt = 128

    def __init__(self, problem: Problem, options: Options) -> None:
        super().__init__(problem, options)
        self.network = FourierStack(
            Pointwise(self.inputs, options.width),
            [Generator(problem, options.width, options.modes) for _ in range(options.layers)],
            mlp(options.width, options.head, problem.channels),
            options.width,
        )

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return torch.addcmul(state, self.scaling.increment, self.network(self.features(state, params)))
