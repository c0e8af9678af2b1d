"""The Fourier neural operator (Li et al. 2021): neuraloperator's FNO without its channel MLP."""

from pydantic import PositiveInt
from torch import Tensor

from bench.core.model import Model
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.fourier_stack import FourierStack, spectral_convs
from bench.layers.pointwise import mlp

# The sizes that the FNO family shares.
SIZES = {
    "2d": {"width": 20, "modes": 12},
    "smoke": {"width": 8, "modes": 4, "layers": 2},
    "quick": {"width": 32},
    "quick-2d": {"width": 16},
}


class FNOOptions(Settings):
    width: PositiveInt = 64
    modes: PositiveInt = 16
    layers: PositiveInt = 4


class FNO(Model):
    name = "fno"
    label = "FNO"
    role = "paper"
    presets = SIZES
    Options = FNOOptions

    def __init__(self, problem: Problem, options: FNOOptions) -> None:
        super().__init__(problem, options)
        width = options.width
        self.network = FourierStack(
            mlp(self.inputs, 2 * width, width),
            spectral_convs(problem, width, options.modes, options.layers),
            mlp(width, 2 * width, problem.channels),
            width,
        )

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return self.network(self.features(state, params))
