"""AFNO at its best: the paper's networks, with the baselines' bandwidth and repaired training."""

from pydantic import PositiveInt
from torch import Tensor

from bench.core.problem import Problem

from .model import AFNO, AFNOOptions, Share, Weights


class TunedOptions(AFNOOptions):
    modes: PositiveInt = 16
    pretrain: Share = 0.1
    weights: Weights = (1.0, 5.0, 0.1)  # reconstruction stays on


class TunedAFNO(AFNO):
    name = "afno-tuned"
    label = "AFNO (tuned)"
    version = 2
    rates = {"quick-1d": 1e-2, "quick-2d": 1e-2, "quick-3d": 1e-2}
    role = "extra"
    presets = {**AFNO.presets, "2d": {"modes": 12}, "3d": {"width": 32, "modes": 6}}
    Options = TunedOptions

    def __init__(self, problem: Problem, options: TunedOptions) -> None:
        super().__init__(problem, options)
        # Latent time counts in units of the data's own pace, so v is of order one whatever Δt is.
        self.step_size = problem.increment_rms

    def flow_loss(self, velocity: Tensor, change: Tensor, frames: Tensor) -> Tensor:
        """Eq. 27 in the field's units: the share of the latent's motion that is missed, times the field's motion.

        Shrinking the latent then gains nothing, and a window that hardly moves counts for little.
        """
        latent, field = change.square().mean(), (frames[:, 1] - frames[:, 0]).square().mean()
        return field * (self.step_size * velocity - change).square().mean() / latent.where(latent > 0, 1)
