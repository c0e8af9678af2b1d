"""Transolver (arXiv 2402.02366): points are softly sorted into a few slices, which attend to each other."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from bench.core.model import Model
from bench.core.problem import Problem
from bench.layers.attention import TransformerBlock, TransformerOptions
from bench.layers.convolution import LocalConv
from bench.layers.pointwise import Pointwise, mlp


class PhysicsAttention(nn.Module):
    """On the points of the grid as tokens, (batch, point, channel)."""

    def __init__(self, problem: Problem, width: int, heads: int, slices: int) -> None:
        super().__init__()
        self.grid, self.heads, inner = problem.grid, heads, width // heads
        self.local = LocalConv(width, 2 * width, problem.periodic)  # what a point is sorted by, and what it carries
        self.sort, self.temperature = nn.Linear(inner, slices), nn.Parameter(torch.full((heads, 1, 1), 0.5))
        self.query_key_value, self.out = nn.Linear(inner, 3 * inner, bias=False), Pointwise(width, width)

    def slices(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The points' shares in the slices, (batch, head, slice, point), and values, (batch, head, inner, point)."""
        local = self.local(points.mT.unflatten(2, self.grid)).flatten(2)
        # With the points last, the softmax and both products run along long rows.
        keys, values = local.contiguous().unflatten(1, (2, self.heads, -1)).unbind(1)
        sharpness = 1 / self.temperature.clamp(0.1, 5)
        scores = (sharpness * self.sort.weight) @ keys + sharpness * self.sort.bias[:, None]
        return scores.softmax(2), values

    def forward(self, points: Tensor) -> Tensor:
        shares, values = self.slices(points)
        tokens = shares @ values.mT / (shares.sum(3, keepdim=True) + 1e-5)
        tokens = scaled_dot_product_attention(*self.query_key_value(tokens).chunk(3, -1))
        return self.out((tokens.mT @ shares).flatten(1, 2).mT)


def reference_distances(problem: Problem, count: int) -> Tensor:
    """From each point to `count` reference points an axis, in a unit box and the short way round: (*places, *grid)."""
    squares = torch.zeros(())
    for axis, (points, wraps) in enumerate(zip(problem.grid, problem.periodic, strict=True)):
        places, x = (torch.arange(n) / (n if wraps else max(1, n - 1)) for n in (count, points))
        gaps = (places[:, None] - x).abs()
        shape = [1] * 2 * problem.dims
        shape[axis], shape[problem.dims + axis] = count, points
        squares = squares + (torch.minimum(gaps, 1 - gaps) if wraps else gaps).square().view(shape)
    return squares.sqrt()


class Transolver(Model):
    name = "transolver"
    label = "Transolver"
    version = 1
    predicts = "state"
    in_default_suites = False
    presets = {
        "3d": {"width": 64, "reference": 4},
        "smoke": {"width": 8, "heads": 2, "layers": 1, "slices": 4, "reference": 2},
        "quick": {"width": 32, "heads": 4, "layers": 2, "slices": 16},
        "quick-2d": {"width": 16, "heads": 2, "reference": 4},
        "quick-3d": {"width": 12, "heads": 2, "layers": 1, "reference": 2},
    }

    class Options(TransformerOptions):
        width: PositiveInt = 256
        heads: PositiveInt = 8
        layers: PositiveInt = 8
        slices: PositiveInt = 32
        reference: PositiveInt = 8  # points an axis, to which the distances give a point's position

    distances: Tensor

    def __init__(self, problem: Problem, options: Options) -> None:
        super().__init__(problem, options)
        width, distances = options.width, reference_distances(problem, options.reference).flatten(0, problem.dims - 1)
        self.register_buffer("distances", distances.flatten(1).T.contiguous(), persistent=False)
        attentions = (PhysicsAttention(problem, width, options.heads, options.slices) for _ in range(options.layers))
        self.network = nn.Sequential(
            mlp(self.inputs + len(distances), 2 * width, width),
            *(TransformerBlock(width, attention) for attention in attentions),
            nn.LayerNorm(width),
            Pointwise(width, problem.channels),
        )
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.normal_(layer.weight, std=0.02)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        points = torch.cat(
            [self.features(state, params).flatten(2).mT, self.distances.expand(state.shape[0], -1, -1)], 2
        )
        return self.network(points).mT.unflatten(2, self.problem.grid)
