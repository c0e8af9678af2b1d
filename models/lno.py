"""The latent neural operator (arXiv 2406.03923): a transformer on a few tokens that are learned averages of points."""

from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from bench.core.model import Model
from bench.core.problem import Problem
from bench.layers.attention import TransformerBlock, TransformerOptions, by_head, heads_joined
from bench.layers.pointwise import Pointwise, ResidualMLP


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.value, self.out = (Pointwise(width, width) for _ in range(3))
        self.key = Pointwise(width, width, bias=False)  # the softmax would cancel a bias

    def forward(self, tokens: Tensor) -> Tensor:
        q, k, v = (by_head(layer(tokens), self.heads) for layer in (self.query, self.key, self.value))
        return self.out(heads_joined(scaled_dot_product_attention(q, k, v)))


class LNO(Model):
    """The latent neural operator: a transformer on a few learned averages of points.

    One table of scores, made from position alone, takes points to tokens and tokens back to points.
    """

    name = "lno"
    label = "LNO"
    version = 1
    predicts = "state"
    positional = True
    in_default_suites = False
    presets = {
        "smoke": {"width": 8, "heads": 2, "layers": 1, "tokens": 4, "depth": 1},
        "quick": {"width": 48, "heads": 4, "layers": 2, "tokens": 64, "depth": 1},
        "quick-2d": {"width": 32},
        "quick-3d": {"width": 16, "tokens": 32},
    }

    class Options(TransformerOptions):
        width: PositiveInt = 256
        heads: PositiveInt = 8
        layers: PositiveInt = 8
        tokens: PositiveInt = 256
        depth: NonNegativeInt = 2  # hidden layers of each pointwise network

    def __init__(self, problem: Problem, options: Options) -> None:
        super().__init__(problem, options)
        width, depth = options.width, options.depth
        trunk = ResidualMLP(len(self.scaling.position), width, width, depth)
        self.scores = nn.Sequential(trunk, ResidualMLP(width, width, options.tokens, depth))
        self.branch = ResidualMLP(self.inputs, width, width, depth)
        attentions = (SelfAttention(width, options.heads) for _ in range(options.layers))
        self.blocks = nn.Sequential(*(TransformerBlock(width, attention) for attention in attentions))
        self.head = ResidualMLP(width, width, problem.channels, depth)

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        scores = self.scores(self.scaling.position.flatten(1).T)  # (point, token)
        tokens = scores.softmax(0).T @ self.branch(self.features(state, params).flatten(2).mT)
        return self.head(scores.softmax(1) @ self.blocks(tokens)).mT.unflatten(2, self.problem.grid)
