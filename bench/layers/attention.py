"""What the transformers share. Tokens are (batch, token, channel)."""

from typing import Self

from pydantic import PositiveInt, model_validator
from torch import Tensor, nn

from bench.core.settings import Settings
from bench.layers.pointwise import mlp


class TransformerOptions(Settings):
    width: PositiveInt
    heads: PositiveInt
    layers: PositiveInt

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width must be a multiple of heads, which is {self.heads}")
        return self


def by_head(tokens: Tensor, heads: int) -> Tensor:
    """(batch, token, channel) as (batch, head, token, channel of the head)."""
    return tokens.unflatten(-1, (heads, -1)).transpose(1, 2)


def heads_joined(tokens: Tensor) -> Tensor:
    """The inverse of `by_head`."""
    return tokens.transpose(1, 2).flatten(2)


class TransformerBlock(nn.Module):
    """Attention, then a pointwise network twice as wide; each after a layer norm, and each with a skip."""

    def __init__(self, width: int, attention: nn.Module) -> None:
        super().__init__()
        self.attention = nn.Sequential(nn.LayerNorm(width), attention)
        self.feed = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width, width))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.attention(tokens)
        return tokens + self.feed(tokens)
