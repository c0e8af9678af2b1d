"""The Mamba neural operator, in its Galerkin host: a two-way selective scan over space."""

import math

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import silu, softplus

from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.fourier_stack import FourierStack, spectral_convs
from bench.layers.pointwise import Pointwise, mlp
from bench.layers.scan import scan_for


class Direction(nn.Module):
    """A causal scan of (batch, token, channel), whose dt, B and C depend on the tokens."""

    def __init__(self, inner: int, heads: int, state: int) -> None:
        super().__init__()
        self.sizes = heads, state, state
        self.select = Pointwise(inner, sum(self.sizes), bias=False)
        # Heads start spread over Mamba's ranges: A from −1 to −16, and dt from 1e-3 to 0.1.
        place = (torch.arange(heads) + 0.5) / heads
        self.log_rate = nn.Parameter(place * math.log(16))
        self.dt_bias = nn.Parameter((1e-3 * 100**place).expm1().log())
        self.skip = nn.Parameter(torch.ones(inner))

    def forward(self, x: Tensor) -> Tensor:
        dt, b, c = self.select(x).split(self.sizes, -1)
        scan = scan_for(x.device.type)[1]
        heads = x.unflatten(-1, (self.sizes[0], -1))
        y = scan(heads, softplus(dt + self.dt_bias), -self.log_rate.exp(), b[:, :, None], c[:, :, None])
        return torch.addcmul(y.flatten(2), self.skip, x)


class Mixer(nn.Module):
    def __init__(self, width: int, heads: int, state: int) -> None:
        super().__init__()
        inner = math.ceil(2 * width / heads) * heads
        self.expand, self.gate = Pointwise(width, inner, bias=False), Pointwise(width, inner, bias=False)
        self.ahead, self.behind = Direction(inner, heads, state), Direction(inner, heads, state)
        self.norm, self.project = nn.LayerNorm(inner), Pointwise(inner, width, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        x = silu(self.expand(tokens))
        both = self.ahead(x) + self.behind(x.flip(1)).flip(1)
        return self.project(self.norm(both) * silu(self.gate(tokens)))


class MNO(Model):
    name = "mno"
    label = "MNO"
    version = 1
    rates = {"quick-1d": 3e-3, "quick-2d": 3e-3, "quick-3d": 3e-3}
    predicts = "state"
    role = "paper"
    positional = True
    presets = {
        "3d": {"width": 32, "modes": 8},
        "smoke": {"width": 4, "layers": 1, "heads": 2, "state": 4, "head_width": 8, "modes": 4},
        "quick": {"width": 16, "layers": 2, "heads": 4, "state": 8},
        "quick-2d": {"width": 8, "layers": 1, "head_width": 16},
        "quick-3d": {"width": 8, "layers": 1, "head_width": 12, "modes": 6},
    }

    class Options(Settings):
        first_fields = "width layers heads state head_width head_layers modes"

        width: PositiveInt = 96
        layers: PositiveInt = 4
        heads: PositiveInt = 6
        state: PositiveInt = 16
        # The host's read-out: Fourier layers, then a pointwise network.
        head_width: PositiveInt = 32
        head_layers: NonNegativeInt = 2
        modes: PositiveInt = 12

    def __init__(self, problem: Problem, options: Options) -> None:
        super().__init__(problem, options)
        width, last = options.width, options.head_width
        self.lift = Pointwise(self.inputs, width)
        self.mixers = nn.ModuleList(Mixer(width, options.heads, options.state) for _ in range(options.layers))
        self.feeds = nn.ModuleList(mlp(width, width, width, activation=nn.SiLU) for _ in range(options.layers))
        self.head = FourierStack(
            Pointwise(width + len(self.scaling.position), last),
            spectral_convs(problem, last, options.modes, options.head_layers),
            mlp(last, 2 * last, problem.channels, activation=nn.SiLU),
            last,
            activation=silu,
            activate_last=True,
        )

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        tokens = self.lift(self.features(state, params).flatten(2).mT)
        for mixer, feed in zip(self.mixers, self.feeds, strict=True):
            tokens = tokens + mixer(tokens)
            tokens = tokens + feed(tokens)
        position = self.scaling.position.flatten(1).T.expand(state.shape[0], -1, -1)
        return self.head(torch.cat([tokens, position], -1).mT.unflatten(2, self.problem.grid))

    def provenance(self) -> dict[str, str]:
        return {"scan": scan_for(self.scaling.increment.device.type)[0]}
