"""The factorised FNO (arXiv 2111.13802): each axis is transformed alone, and all layers share the spectral weights."""

from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.basis import low_modes
from bench.layers.pointwise import Pointwise, batch_first, mlp, points_first
from bench.layers.spectral import SpectralConv


class SeparableConv(nn.Module):
    """K(z), the sum of one spectral convolution along each axis of (*grid, batch, channel)."""

    def __init__(self, problem: Problem, width: int, modes: int) -> None:
        super().__init__()
        self.axes = nn.ModuleList()
        for points, wraps in zip(problem.grid, problem.periodic, strict=True):
            self.axes.append(conv := SpectralConv(width, width, low_modes(modes, [points]), (wraps,)))
            nn.init.normal_(conv.weight, std=0.1 * (2 * width * modes) ** -0.5)  # the authors' Xavier start

    def _along(self, field: Tensor, axis: int) -> Tensor:
        lines = field.movedim(axis, 0)
        return self.axes[axis](lines.flatten(1, -2)).view(lines.shape).movedim(0, axis)

    def forward(self, field: Tensor) -> Tensor:
        return sum((self._along(field, axis) for axis in range(1, len(self.axes))), self._along(field, 0))


class FFNO(Model):
    name = "ffno"
    label = "F-FNO"
    version = 1
    predicts = "state"
    in_default_suites = False
    presets = {
        "smoke": {"width": 8, "modes": 4, "layers": 2, "head": 16},
        "quick": {"width": 32, "modes": 32, "layers": 4, "head": 32},
        "quick-2d": {"width": 16, "modes": 16, "head": 16},
        "quick-3d": {"width": 12, "modes": 12, "layers": 3, "head": 12},
    }

    class Options(Settings):
        width: PositiveInt = 64
        modes: PositiveInt = 16
        layers: PositiveInt = 24
        head: PositiveInt = 128

    def __init__(self, problem: Problem, options: Options) -> None:
        super().__init__(problem, options)
        width = options.width
        self.lift, self.conv = Pointwise(self.inputs, width), SeparableConv(problem, width, options.modes)
        self.feeds = nn.ModuleList(mlp(width, 4 * width, width, activation=nn.ReLU) for _ in range(options.layers))
        self.head = mlp(width, options.head, problem.channels, activation=nn.Identity)
        for layer in [module for module in self.modules() if isinstance(module, Pointwise)]:
            if layer.in_features > 1:  # a row of one weight has no direction to learn
                weight_norm(layer)

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        hidden = self.lift(points_first(self.features(state, params)))
        for feed in self.feeds[:-1]:
            hidden = hidden + feed(self.conv(hidden))
        # As in the authors' code, the head reads the last layer's update, and not the running sum.
        return batch_first(self.head(self.feeds[-1](self.conv(hidden))))
