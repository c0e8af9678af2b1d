"""The same FNO, run by stock neuraloperator: a check on `fno`, and the yardstick for its speed."""

from typing import Any

from torch import Tensor, nn

from bench.core.errors import NotApplicable
from bench.core.model import Model
from bench.core.problem import Problem
from bench.layers.basis import PADDING, low_modes

from .fno import FNO, FNOOptions


def _activate_once(blocks: Any, arguments: tuple[Tensor, int], hidden: Tensor) -> Tensor:
    return nn.functional.gelu(hidden) if arguments[1] < blocks.n_layers - 1 else hidden


class StockFNO(Model):
    name = "fno-neuralop"
    label = "FNO (neuraloperator)"
    version = 1
    rates = {"quick-1d": 3e-3, "quick-2d": 3e-3, "quick-3d": 3e-3}
    predicts = "state"
    presets = FNO.presets
    Options = FNOOptions

    def __init__(self, problem: Problem, options: FNOOptions) -> None:
        if any(points % 2 for points in problem.grid[:-1]):
            raise NotApplicable("neuraloperator 2.0 misplaces modes where any axis but the last is odd")
        from neuralop.models import FNO as Network

        super().__init__(problem, options)
        highest = [numbers[-1] for numbers in low_modes(options.modes, problem.grid)]
        self.network = Network(
            n_modes=tuple(2 * k + 1 for k in highest),  # it counts both signs
            in_channels=self.inputs,
            out_channels=problem.channels,
            hidden_channels=options.width,
            n_layers=options.layers,
            positional_embedding=None,
            use_channel_mlp=False,
            domain_padding=[0 if wraps else PADDING / 2 for wraps in problem.periodic],
        )
        if options.activations == 1:
            self.network.fno_blocks.non_linearity = nn.Identity()
            self.network.fno_blocks.register_forward_hook(_activate_once)

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self.network(self.features(state, params))
