"""APEBench's five reference networks (arXiv 2411.00180), with the sizes of its 1D comparison."""

import math
from functools import partial
from typing import Any

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.convolution import GroupNorm, LocalConv, PointConv, Residual, UpConv, joined
from bench.layers.fourier_stack import FourierStack, spectral_convs
from bench.layers.pointwise import Pointwise


class _Network(Model):
    role = "variant"
    predicts = "state"
    presets = {"smoke": {"width": 8, "depth": 2}}

    def __init__(self, problem: Problem, options: Any) -> None:
        super().__init__(problem, options)
        self.network = self.build(problem, options)

    def build(self, problem: Problem, options: Any) -> nn.Module:
        raise NotImplementedError

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self.network(self.features(state, params))


class ConvNet(_Network):
    """APEBench's Conv;34;10;relu: convolutions with ReLU between them."""

    name = "apebench-conv"
    label = "Conv (APEBench)"
    version = 1

    class Options(Settings):
        width: PositiveInt = 34
        depth: PositiveInt = 10  # hidden layers

    def build(self, problem: Problem, options: Options) -> nn.Module:
        layers: list[nn.Module] = []
        for inputs in [self.inputs] + [options.width] * (options.depth - 1):
            layers += [LocalConv(inputs, options.width, problem.periodic), nn.ReLU()]
        return nn.Sequential(*layers, LocalConv(options.width, problem.channels, problem.periodic))


class ResNet(_Network):
    """APEBench's Res;26;8;relu: blocks of ReLU(x + conv(ReLU(conv x)))."""

    name = "apebench-res"
    label = "Res (APEBench)"
    version = 1

    class Options(Settings):
        width: PositiveInt = 26
        depth: PositiveInt = 8  # blocks

    def build(self, problem: Problem, options: Options) -> nn.Module:
        conv = partial(LocalConv, options.width, options.width, problem.periodic)
        layers: list[nn.Module] = [PointConv(self.inputs, options.width)]
        for _ in range(options.depth):
            layers += [Residual(conv(), nn.ReLU(), conv()), nn.ReLU()]
        return nn.Sequential(*layers, PointConv(options.width, problem.channels))


def _double_conv(inputs: int, outputs: int, periodic: tuple[bool, ...]) -> nn.Module:
    layers: list[nn.Module] = []
    for width in (inputs, outputs):
        layers += [LocalConv(width, outputs, periodic), GroupNorm(1, outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class _Level(nn.Module):
    """Down to twice the width on half the grid, through the coarser levels, and up again to join the input."""

    def __init__(self, width: int, periodic: tuple[bool, ...], depth: int) -> None:
        super().__init__()
        self.down = nn.Sequential(LocalConv(width, width, periodic, 2), _double_conv(width, 2 * width, periodic))
        self.coarser = _Level(2 * width, periodic, depth - 1) if depth > 1 else nn.Identity()
        self.up, self.merge = UpConv(2 * width, width, periodic, points=3), _double_conv(2 * width, width, periodic)
        # APEBench counts a transposed convolution's fan-in by its inputs, and torch by its outputs.
        bound = 1 / math.sqrt(2 * width * 3 ** len(periodic))
        for weight in self.up.parameters():
            nn.init.uniform_(weight, -bound, bound)

    def forward(self, field: Tensor) -> Tensor:
        return self.merge(joined(field, self.up(self.coarser(self.down(field)), field.shape[2:])))


class UNet(_Network):
    """APEBench's UNet;12;2;relu: the classic U-Net, with group norms."""

    name = "apebench-unet"
    label = "UNet (APEBench)"
    version = 1

    class Options(Settings):
        width: PositiveInt = 12
        depth: PositiveInt = 2  # coarser grids

    def build(self, problem: Problem, options: Options) -> nn.Module:
        return nn.Sequential(
            _double_conv(self.inputs, options.width, problem.periodic),
            _Level(options.width, problem.periodic, options.depth),
            PointConv(options.width, problem.channels),
        )


class DilatedResNet(_Network):
    """APEBench's Dil;2;32;2;relu: residual blocks of (norm, convolution, ReLU) at dilations 1, 2, 4, 2, 1."""

    name = "apebench-dil"
    label = "Dil (APEBench)"
    version = 1

    class Options(Settings):
        width: PositiveInt = 32
        depth: PositiveInt = 2  # blocks
        doublings: NonNegativeInt = 2  # of the dilation

    def build(self, problem: Problem, options: Options) -> nn.Module:
        width, blocks = options.width, [Residual() for _ in range(options.depth)]
        for block in blocks:
            for place in range(-options.doublings, options.doublings + 1):
                conv = LocalConv(width, width, problem.periodic, dilation=2 ** (options.doublings - abs(place)))
                block.extend(nn.Sequential(GroupNorm(1, width), conv, nn.ReLU()))
        return nn.Sequential(PointConv(self.inputs, width), *blocks, PointConv(width, problem.channels))


class ClassicFNO(_Network):
    """APEBench's FNO;12;18;4;gelu: a linear lift and projection, and a GELU after every layer."""

    name = "apebench-fno"
    label = "FNO (APEBench)"
    version = 1

    class Options(Settings):
        width: PositiveInt = 18
        depth: PositiveInt = 4  # layers
        modes: PositiveInt = 12

    def build(self, problem: Problem, options: Options) -> nn.Module:
        width, mixers = options.width, spectral_convs(problem, options.width, options.modes, options.depth)
        for mixer in mixers:
            nn.init.normal_(mixer.weight, std=width**-2)
        lift, head = Pointwise(self.inputs, width), Pointwise(width, problem.channels)
        return FourierStack(lift, mixers, head, width, _jax_gelu, activate_last=True)


def _jax_gelu(x: Tensor) -> Tensor:
    """GELU's tanh form, which is JAX's default, as one sigmoid: several times quicker on a CPU than torch's."""
    return x * torch.sigmoid(math.sqrt(8 / math.pi) * torch.addcmul(x, x * x, x, value=0.044715))
