"""Λ(k), the stiff part of the vector field, which the integrator treats exactly."""

import torch
from torch import Tensor, nn

from bench.core.problem import Problem

from .coefficients import PowerLaw, Weights
from .spectrum import Spectrum


class LinearPart(nn.Module):
    """On the kept modes, diffusion of either sign and damping by k⁴. The others fade at a rate of their own."""

    def __init__(self, problem: Problem, conditions: int) -> None:
        super().__init__()
        self.pace, channels = problem.increment_rms, problem.channels
        self.diffusion = Weights(torch.full((channels, problem.dims), 0.1))
        self.log_damping = Weights(torch.zeros(channels, 2))
        self.diffusion_law, self.damping_law = PowerLaw((channels, 1), conditions), PowerLaw((channels, 2), conditions)

    def forward(self, spectrum: Spectrum, conditions: Tensor) -> Tensor:
        """Per frame, as (batch, channel, 1, *mode)."""
        kept, squares = spectrum.kept, spectrum.squares / spectrum.typical**2
        symbols = torch.cat([kept * squares, 0.01 * kept * squares.sum(0, keepdim=True) ** 2, 1 - kept[None]])
        diffusion = self.diffusion_law(self.diffusion(), conditions)
        damping = self.damping_law((2 * self.log_damping()).exp(), conditions)
        return torch.tensordot(-self.pace * torch.cat([diffusion, damping], 2), symbols, 1)[:, :, None]
