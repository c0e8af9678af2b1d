"""The Fourier neural operator: neuraloperator's FNO without its channel MLP."""

from collections.abc import Callable
from typing import ClassVar, Literal

from pydantic import PositiveInt
from torch import Tensor, nn

from bench.core.model import Model, Output, Role
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.fourier_stack import FourierStack, spectral_convs
from bench.layers.pointwise import mlp


class FNOOptions(Settings):
    first_fields = "width modes layers activations"

    width: PositiveInt = 64
    modes: PositiveInt = 16
    layers: PositiveInt = 4
    # GELUs after each layer. Without its channel MLP neuraloperator 2.0 applies two in a row, which trains worse.
    activations: Literal[1, 2] = 1


def fourier_network(
    problem: Problem, inputs: int, options: FNOOptions, mixer: Callable[[], nn.Module] | None = None
) -> FourierStack:
    """FNO's network; with `mixer`, its spectral convolutions are replaced."""
    width, layers = options.width, options.layers
    mixers = [mixer() for _ in range(layers)] if mixer else spectral_convs(problem, width, options.modes, layers)
    lift, head = mlp(inputs, 2 * width, width), mlp(width, 2 * width, problem.channels)
    return FourierStack(lift, mixers, head, width, repeats=options.activations)


class FNO(Model):
    name = "fno"
    label = "FNO"
    version = 1
    rates = {"quick-1d": 3e-3, "quick-2d": 3e-3, "quick-3d": 3e-3}
    predicts: ClassVar[Output | None] = "state"
    role: ClassVar[Role] = "paper"
    presets = {
        "2d": {"width": 20, "modes": 12},
        "3d": {"width": 20, "modes": 8},
        "smoke": {"width": 8, "modes": 4, "layers": 2},
        "quick": {"width": 32},
        "quick-2d": {"width": 16},
        "quick-3d": {"width": 12, "modes": 6},
    }
    Options = FNOOptions

    def __init__(self, problem: Problem, options: FNOOptions) -> None:
        super().__init__(problem, options)
        self.network = fourier_network(problem, self.inputs, options)

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self.network(self.features(state, params))
