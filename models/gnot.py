"""GNOT (arXiv 2302.14376): query points draw on the input function by normalised linear attention."""

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from bench.core.model import Model
from bench.core.problem import Problem
from bench.layers.attention import TransformerOptions, by_head, heads_joined
from bench.layers.pointwise import Pointwise, ResidualMLP, mlp


class GNOTOptions(TransformerOptions):
    width: PositiveInt = 64
    heads: PositiveInt = 1
    layers: PositiveInt = 3
    experts: PositiveInt = 1  # pointwise networks, which a gate mixes by position
    depth: NonNegativeInt = 3  # hidden layers of the two encoders and of the head


class LinearAttention(nn.Module):
    """q + Σ_i (q·k_i) v_i / Σ_i q·k_i, with q and k softmaxed over channels. Its cost is linear in the points."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (Pointwise(width, width) for _ in range(4))

    def forward(self, queries: Tensor, sources: Tensor) -> Tensor:
        q, k = (by_head(part, self.heads).softmax(-1) for part in (self.query(queries), self.key(sources)))
        drawn = q @ (k.mT @ by_head(self.value(sources), self.heads))
        return self.out(heads_joined(q + drawn / (q @ k.sum(2)[..., None])))


class Experts(nn.Module):
    """The normalised mixture of pointwise networks."""

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.networks = nn.ModuleList(mlp(width, 4 * width, width) for _ in range(count))
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor, gates: Tensor | None) -> Tensor:
        outputs = [network(tokens) for network in self.networks]
        return self.norm(outputs[0] if gates is None else (torch.stack(outputs, -1) * gates[:, None]).sum(-1))


class Block(nn.Module):
    """Attention to the input function, then among the query points; experts follow each."""

    def __init__(self, coordinates: int, options: GNOTOptions) -> None:
        super().__init__()
        width, experts = options.width, options.experts
        self.gate = mlp(coordinates, 4 * width, 4 * width, experts) if experts > 1 else None
        self.query_norm, self.source_norm, self.own_norm = (nn.LayerNorm(width) for _ in range(3))
        self.cross, self.own = (LinearAttention(width, options.heads) for _ in range(2))
        self.first, self.second = (Experts(width, experts) for _ in range(2))

    def forward(self, tokens: Tensor, sources: Tensor, position: Tensor) -> Tensor:
        gates = self.gate(position).softmax(-1) if self.gate else None
        tokens = tokens + self.cross(self.query_norm(tokens), self.source_norm(sources))
        tokens = tokens + self.first(tokens, gates)
        normed = self.own_norm(tokens)
        tokens = tokens + self.own(normed, normed)
        return tokens + self.second(tokens, gates)


class GNOT(Model):
    name = "gnot"
    label = "GNOT"
    version = 1
    predicts = "state"
    positional = True
    in_default_suites = False
    presets = {
        "smoke": {"width": 8, "heads": 2, "layers": 1, "experts": 2, "depth": 1},
        "quick": {"width": 32, "layers": 1, "depth": 1},
        "quick-2d": {"width": 16},
        "quick-3d": {"width": 8},
    }
    Options = GNOTOptions

    def __init__(self, problem: Problem, options: GNOTOptions) -> None:
        super().__init__(problem, options)
        width, coordinates = options.width, len(self.scaling.position)
        varying = sum(parameter.varies for parameter in problem.params)
        self.trunk = ResidualMLP(coordinates + varying, width, width, options.depth)
        self.branch = ResidualMLP(self.inputs, width, width, options.depth)
        self.blocks = nn.ModuleList(Block(coordinates, options) for _ in range(options.layers))
        self.head = ResidualMLP(width, width, problem.channels, options.depth)

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        position = self.scaling.position.flatten(1).T
        queries = position[None]  # the same for the whole batch, unless a parameter varies
        if conditions := self.scaling.conditions(params, varying_only=True):
            told = torch.stack(conditions, 1)[:, None].expand(-1, len(position), -1)
            queries = torch.cat([queries.expand(state.shape[0], -1, -1), told], 2)
        tokens, sources = self.trunk(queries), self.branch(self.features(state, params).flatten(2).mT)
        for block in self.blocks:
            tokens = block(tokens, sources, position)
        return self.head(tokens).mT.unflatten(2, self.problem.grid)
