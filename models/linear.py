"""The control that is linear: a least-squares fit of each Fourier mode. It shows how much of a problem that solves."""

from collections.abc import Iterator

import torch
from torch import Tensor

from bench.core.inputs import Inputs
from bench.core.model import Model
from bench.core.objectives import Batch
from bench.core.problem import Problem
from bench.core.settings import Settings
from bench.layers.modal import Modes, fit_steps


class Linear(Model):
    """The control that fits each Fourier mode by least squares.

    Each mode's change is a linear function of that mode in all channels, earlier frames and input fields.
    """

    name = "linear"
    label = "Linear"
    version = 1
    role = "control"
    predicts = "increment"
    in_default_suites = False

    weight: Tensor  # (mode, input, channel), as real pairs
    offset: Tensor

    def __init__(self, problem: Problem, options: Settings) -> None:
        super().__init__(problem, options)
        self.transform = Modes(problem)
        inputs = problem.history * problem.channels + len(problem.static) + 2 * len(problem.forcing)
        self.register_buffer("weight", torch.zeros(len(self.transform), inputs, problem.channels, 2))
        self.register_buffer("offset", torch.zeros(len(self.transform), problem.channels, 2))

    def _regressors(self, field: Tensor, inputs: Inputs) -> Tensor:
        timed = (None if inputs.past is None else inputs.past.flip(1), inputs.forcing)
        parts = [field, *(part.flatten(1, 2) for part in timed if part is not None), inputs.static]
        return torch.cat([part for part in parts if part is not None], 1)

    def fit(self, pairs: Iterator[Batch]) -> None:
        def spectra(pair: Batch) -> tuple[Tensor, Tensor]:
            before, after = pair.frames.double().unbind(1)
            return self.transform(self._regressors(before, pair.inputs_at(0))), self.transform(after - before)

        # Where the problem is the same everywhere, only the mean can have a steady source.
        steady = (self.transform.waves == 0).all(0) | (self.problem.needs_position or self.problem.mask)
        frames = [age * self.problem.channels for age in range(self.problem.history)]
        for buffer, fitted in zip(
            (self.weight, self.offset), fit_steps(map(spectra, pairs), steady, frames), strict=True
        ):
            buffer.copy_(torch.view_as_real(fitted))

    def step(self, state: Tensor, inputs: Inputs) -> Tensor:
        spectrum = self.transform(self._regressors(state, inputs)).transpose(0, 1)
        change = (spectrum @ torch.view_as_complex(self.weight)).transpose(0, 1) + torch.view_as_complex(self.offset)
        return state + self.transform.inverse(change)
