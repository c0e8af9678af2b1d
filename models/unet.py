"""The modern U-Net of pdearena (arXiv 2209.15616): wide residual blocks with group norms, at several resolutions."""

import math

from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import gelu

from bench.core.model import Model, spread
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.convolution import GroupNorm, LocalConv, PointConv, UpConv, joined


class UNetOptions(Settings):
    width: PositiveInt = 64
    multipliers: tuple[PositiveInt, ...] = Field((1, 2, 2, 4), min_length=1)  # of the width, from level to level
    blocks: PositiveInt = 2  # a level on the way down; the way up has one more


class Block(nn.Module):
    """Twice (norm, GELU, convolution), plus the input. A condition is added between the two."""

    def __init__(self, inputs: int, outputs: int, periodic: tuple[bool, ...], conditions: int) -> None:
        super().__init__()
        self.first = nn.Sequential(GroupNorm(1, inputs), nn.GELU(), LocalConv(inputs, outputs, periodic))
        self.norm, self.last = GroupNorm(1, outputs), LocalConv(outputs, outputs, periodic)
        self.shortcut = PointConv(inputs, outputs) if inputs != outputs else nn.Identity()
        self.condition = nn.Linear(conditions, outputs) if conditions else None

    def forward(self, field: Tensor, condition: Tensor | None) -> Tensor:
        hidden = self.first(field)
        if self.condition:
            hidden = hidden + spread(self.condition(condition), hidden)
        return self.last(gelu(self.norm(hidden))) + self.shortcut(field)


class Level(nn.Module):
    """One resolution and all coarser ones. Its input and each block on the way down are joined to a block going up."""

    def __init__(self, outer: int, periodic: tuple[bool, ...], options: UNetOptions, conditions: int) -> None:
        super().__init__()
        width, further = outer * options.multipliers[0], options.multipliers[1:]

        def blocks(*sizes: tuple[int, int]) -> nn.ModuleList:
            return nn.ModuleList(Block(inputs, outputs, periodic, conditions) for inputs, outputs in sizes)

        self.down = blocks((outer, width), *[(width, width)] * (options.blocks - 1))
        self.coarser = Level(width, periodic, options.replace(multipliers=further), conditions) if further else None
        if self.coarser:
            self.reduce, self.expand = LocalConv(width, width, periodic, 2), UpConv(width, width, periodic)
        else:
            self.middle = blocks((width, width), (width, width))
        self.up = blocks(*[(2 * width, width)] * options.blocks, (width + outer, outer))

    def forward(self, field: Tensor, condition: Tensor | None) -> Tensor:
        skips = [field]
        for block in self.down:
            skips.append(field := block(field, condition))
        if self.coarser:
            field = self.expand(self.coarser(self.reduce(field), condition), field.shape[2:])
        else:
            for block in self.middle:
                field = block(field, condition)
        for block in self.up:
            field = block(joined(field, skips.pop()), condition)
        return field


class UNetwork(nn.Module):
    """From (batch, inputs, *grid) to the problem's channels. With `conditions`, it also takes (batch, conditions)."""

    def __init__(self, problem: Problem, inputs: int, options: UNetOptions, conditions: int = 0) -> None:
        super().__init__()
        width, periodic = options.width, problem.periodic
        self.lift, self.levels = LocalConv(inputs, width, periodic), Level(width, periodic, options, conditions)
        # The authors' 8 groups hold 8 channels each. Groups of one would remove every channel's mean.
        self.norm = GroupNorm(1 if width % 8 else math.gcd(8, width // 8), width)
        self.head = LocalConv(width, problem.channels, periodic)
        if conditions:  # as its authors do, so that every block starts as its shortcut
            for last in (self.head, *(block.last for block in self.modules() if isinstance(block, Block))):
                for weight in last.parameters():
                    nn.init.zeros_(weight)

    def forward(self, field: Tensor, condition: Tensor | None = None) -> Tensor:
        return self.head(gelu(self.norm(self.levels(self.lift(field), condition))))


class UNet(Model):
    name = "unet"
    label = "U-Net"
    version = 1
    predicts = "state"
    in_default_suites = False
    presets = {
        "3d": {"width": 32, "multipliers": (1, 2, 2)},
        "smoke": {"width": 4, "multipliers": (1, 2), "blocks": 1},
        "quick": {"width": 8, "multipliers": (1, 2, 2), "blocks": 1},
        "quick-3d": {"width": 4},
    }
    Options = UNetOptions

    def __init__(self, problem: Problem, options: UNetOptions) -> None:
        super().__init__(problem, options)
        self.network = UNetwork(problem, self.inputs, options)

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self.network(self.features(state, params))
