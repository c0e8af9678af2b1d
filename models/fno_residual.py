"""The control for the output form: FNO predicting the increment, in units of the increments' spread."""

import torch
from torch import Tensor

from .fno import FNO


class ResidualFNO(FNO):
    name = "fno-residual"
    label = "FNO-residual"
    version = 1
    rates = {"quick-1d": 3e-3, "quick-2d": 3e-3, "quick-3d": 3e-3}
    predicts = "increment"
    role = "control"

    def advance(self, state: Tensor, params: Tensor) -> Tensor:
        return torch.addcmul(state, self.scaling.increment, super().advance(state, params))
