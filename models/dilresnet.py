"""The dilated ResNet of Stachenfeld et al. (arXiv 2112.15275), in pdearena's form."""

from pydantic import PositiveInt
from torch import Tensor, nn

from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.convolution import GroupNorm, LocalConv, PointConv, Residual

DILATIONS = (1, 2, 4, 8, 4, 2, 1)


class DilatedResNet(Model):
    name = "dilresnet"
    label = "DilResNet"
    version = 1
    predicts = "state"
    in_default_suites = False
    presets = {
        "3d": {"width": 48},
        "smoke": {"width": 4, "blocks": 1},
        "quick": {"width": 24, "blocks": 2},
        "quick-2d": {"width": 16},
        "quick-3d": {"width": 8, "blocks": 1},
    }

    class Options(Settings):
        width: PositiveInt = 128
        blocks: PositiveInt = 4
        norm: bool = False  # before each convolution

    def __init__(self, problem: Problem, options: Options) -> None:
        super().__init__(problem, options)
        width, blocks = options.width, [Residual() for _ in range(options.blocks)]
        for block in blocks:
            for dilation in DILATIONS:
                if options.norm:
                    block.append(GroupNorm(1, width))
                block.append(LocalConv(width, width, problem.periodic, dilation=dilation)).append(nn.GELU())
        lift = PointConv(self.inputs, width), nn.GELU(), PointConv(width, width), nn.GELU()
        head = PointConv(width, width), nn.GELU(), PointConv(width, problem.channels)
        self.network = nn.Sequential(*lift, *blocks, *head)

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self.network(self.features(state, params))
