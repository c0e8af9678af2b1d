"""U-NO, the U-shaped neural operator, on neuraloperator's UNO."""

import contextlib
import io
from itertools import pairwise
from typing import Any

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.basis import low_modes
from bench.layers.pointwise import Pointwise, batch_first, points_first
from bench.layers.product import along
from bench.layers.spectral import SpectralConv
from bench.numerics.resample import interpolate

# The authors' Navier–Stokes model: each block's grid and width, as shares of the input's.
GRIDS = (3 / 4, 1 / 2, 1 / 4, 1 / 4, 1 / 2, 3 / 4, 1)
WIDTHS = (1.5, 3, 6, 6, 3, 1.5, 1)


class Block(nn.Module):
    """GELU(Spec(h) + resize(P h)), from one grid to another. The library's own block misplaces modes in 2D."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        old: tuple[int, ...],
        new: tuple[int, ...],
        modes: int,
        periodic: tuple[bool, ...],
    ) -> None:
        super().__init__()
        self.grid, coarser = new, tuple(map(min, old, new))
        # The authors keep two modes fewer than the coarser grid holds.
        numbers = low_modes(min(modes, max(2, max(coarser) // 2 - 2)), coarser)
        self.spectral, self.pointwise = SpectralConv(inputs, outputs, numbers, periodic), Pointwise(inputs, outputs)
        self.resized = [axis for axis in range(len(new)) if old[axis] != new[axis]]
        for axis in self.resized:
            matrix = interpolate(torch.eye(old[axis]), new[axis], periodic[axis]).T
            self.register_buffer(f"resize{axis}", matrix.contiguous(), persistent=False)

    def resize(self, hidden: Tensor) -> Tensor:
        for axis in self.resized:
            hidden = along(self.get_buffer(f"resize{axis}"), hidden, axis)
        return hidden

    def forward(self, field: Tensor, output_shape: object = None) -> Tensor:
        hidden = points_first(field)
        mixed = self.spectral(hidden, grid=self.grid)
        # Resizing and P commute, so the one that shrinks the field goes first.
        if self.pointwise.in_features <= self.pointwise.out_features:
            total = self.pointwise(self.resize(hidden), mixed)
        else:
            total = mixed + self.resize(self.pointwise(hidden))
        return batch_first(nn.functional.gelu(total))


class _Link(nn.Module):
    """UNO joins blocks only. Two of these stand at its ends, to carry the lifted input to the head."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, field: Tensor, output_shape: object = None) -> Tensor:
        return self.layer(field)


class UNO(Model):
    name = "uno"
    label = "U-NO"
    version = 1
    rates = {"quick-1d": 3e-3, "quick-2d": 1e-2, "quick-3d": 1e-2}
    predicts = "state"
    role = "paper"
    presets = {
        "2d": {"modes": 22},
        "3d": {"width": 8, "modes": 8},
        "smoke": {"width": 4, "modes": 4},
        "quick": {"width": 12, "modes": 24},
        "quick-2d": {"width": 6, "modes": 12},
        "quick-3d": {"width": 4, "modes": 6},
    }

    class Options(Settings):
        first_fields = "width modes"

        width: int = Field(32, ge=2)
        modes: PositiveInt = 94  # of the outer blocks

    def __init__(self, problem: Problem, options: Options) -> None:
        from neuralop.models import UNO as Network

        super().__init__(problem, options)
        width, dims = options.width, problem.dims
        grids = [tuple(max(2, round(share * points)) for points in problem.grid) for share in (1, *GRIDS)]
        moves = iter([None, *pairwise(grids), None])
        ends = iter([nn.GELU(), nn.Identity()])

        def block(in_channels: int, out_channels: int, **_: Any) -> nn.Module:
            if (move := next(moves)) is None:
                return _Link(next(ends))
            return Block(in_channels, out_channels, *move, options.modes, problem.periodic)

        widths = [round(share * width) for share in (1, *WIDTHS, 2)]
        with contextlib.redirect_stdout(io.StringIO()):  # it prints debugging lines
            self.network = Network(
                in_channels=self.inputs,
                out_channels=problem.channels,
                hidden_channels=width,
                lifting_channels=max(16, width // 2),  # the authors' 16: fewer would choke field and coordinates
                projection_channels=4 * width,
                positional_embedding=None,
                n_layers=len(widths),
                uno_out_channels=widths,
                uno_n_modes=[[options.modes] * dims] * len(widths),  # each block chooses its own modes and grid
                uno_scalings=[[1] * dims] * len(widths),
                horizontal_skips_map={6: 2, 7: 1, 8: 0},
                horizontal_skip="identity",
                operator_block=block,
            )

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self.network(self.features(state, params))
