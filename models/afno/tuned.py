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
    version = 1
    rates = {"quick-1d": 1e-2, "quick-2d": 1e-2}
    role = "extra"
    presets = {**AFNO.presets, "2d": {"modes": 12}}
    Options = TunedOptions

    def __init__(self, problem: Problem, options: TunedOptions) -> None:
        super().__init__(problem, options)
        # Latent time counts in units of the data's own pace, so v is of order one whatever Δt is.
        self.step_size = problem.pace

    def flow_loss(self, velocity: Tensor, state: Tensor, following: Tensor) -> Tensor:
        """Eq. 27 relative to the latent's own motion, so that shrinking the latent gains nothing."""
        change = following - state
        motion = change.square().mean()
        return self.step_size**2 * (self.step_size * velocity - change).square().mean() / motion.where(motion > 0, 1)
