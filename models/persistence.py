"""The control that repeats its input. A model that does not beat it has learned nothing."""

from torch import Tensor

from bench.core.model import Model


class Persistence(Model):
    name = "persistence"
    label = "Persistence"
    version = 1
    role = "control"
    learns = False
    exact = True

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return state
