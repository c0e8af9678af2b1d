"""DeepONet, on deepxde: G(u)(x) = Σ_p branch_p(u) · trunk_p(x) + c."""

import contextlib
import io
import math
import os
import sys
from functools import cache
from typing import Any
from unittest.mock import MagicMock, patch

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.scaling import coordinates
from bench.core.settings import Settings
from bench.layers.pointwise import Pointwise

# deepxde imports these for plots and sampling, which its networks do not use. matplotlib writes to the home folder.
_UNUSED = ("matplotlib", "matplotlib.pyplot", "mpl_toolkits.mplot3d", "sklearn", "skopt")


def _take_modules() -> dict[str, Any]:
    names = [name for name in sys.modules if name.partition(".")[0] == "deepxde" or name in _UNUSED]
    return {name: sys.modules.pop(name) for name in names}


@cache
def _network_class() -> Any:
    """A private import of deepxde, without its banner, its files, its MPI start-up or its default device."""
    others = _take_modules()
    sys.modules.update(dict.fromkeys(_UNUSED, MagicMock()))
    try:
        with (
            patch.dict(os.environ, DDE_BACKEND="pytorch"),
            patch.object(torch, "set_default_device"),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            os.environ.pop("OMPI_COMM_WORLD_SIZE", None)
            from deepxde.nn import DeepONetCartesianProd
    finally:
        _take_modules()
        sys.modules.update(others)
    return DeepONetCartesianProd


def _convolutional_branch(inputs: int, grid: tuple[int, ...], filters: int, width: int, outputs: int) -> nn.Module:
    """The branch of the authors' 2D examples, which serves 3D too."""
    conv = nn.Conv2d if len(grid) == 2 else nn.Conv3d
    features = 2 * filters * math.prod(math.ceil(points / 4) for points in grid)
    layers = [conv(inputs, filters, 5, 2, 2), conv(filters, 2 * filters, 5, 2, 2)]
    dense = [nn.Linear(features, width), nn.Linear(width, outputs)]
    for layer in (*layers, *dense):
        nn.init.xavier_normal_(layer.get_parameter("weight"))
        nn.init.zeros_(layer.get_parameter("bias"))
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), nn.Flatten(), dense[0], nn.ReLU(), dense[1])


class DeepONet(Model):
    name = "deeponet"
    label = "DeepONet"
    version = 1
    rates = {"quick-1d": 1e-3, "quick-2d": 1e-3, "quick-3d": 1e-3}
    predicts = "state"
    role = "paper"
    presets = {
        "3d": {"filters": 16},
        "smoke": {"width": 16, "basis": 16, "filters": 4},
        "quick": {"filters": 16},
        "quick-3d": {"width": 64, "basis": 64, "filters": 8},
    }

    class Options(Settings):
        first_fields = "width basis filters"

        width: PositiveInt = 128
        basis: PositiveInt = 128  # p, the number of trunk functions
        filters: PositiveInt = 64  # of the first convolution of the branch, in 2D and 3D

    queries: Tensor

    def __init__(self, problem: Problem, options: Options) -> None:
        super().__init__(problem, options)
        axes = torch.meshgrid([torch.arange(points) / points for points in problem.grid], indexing="ij")
        self.register_buffer("queries", self.trunk_input(*(axis.flatten() for axis in axes)), persistent=False)
        width, outputs = options.width, options.basis * problem.channels
        branch: list[Any] = [self.inputs * problem.grid[0], width, width, width, outputs]
        if problem.dims > 1:
            # deepxde reads the last entry as the width of the output.
            branch = [None, _convolutional_branch(self.inputs, problem.grid, options.filters, width, outputs), outputs]
        trunk = [self.queries.shape[1], *[width] * (1 + problem.dims), options.basis]
        activation = "tanh" if problem.dims == 1 else "relu"
        strategy = "split_branch" if problem.channels > 1 else None
        self.network = _network_class()(branch, trunk, activation, "Glorot normal", problem.channels, strategy)
        for layer in self.network.trunk.linears:  # the trunk is most of the work, and Pointwise is a quicker Linear
            layer.__class__ = Pointwise

    def trunk_input(self, *positions: Tensor) -> Tensor:
        """Features of query points in [0, 1). Two harmonics make the output periodic where the problem is."""
        return coordinates(positions, self.problem.periodic, harmonics=2).T.contiguous()

    def query(self, state: Tensor, params: Tensor, queries: Tensor) -> Tensor:
        """The next frame at any points, as (batch, channel, point)."""
        sensors = self.features(state, params)
        values = self.network((sensors.flatten(1) if self.problem.dims == 1 else sensors, queries))
        return values.view(state.shape[0], len(queries), -1).mT

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self.query(state, params, self.queries).unflatten(2, self.problem.grid)
