"""The Fourier multipliers that the field is made of, each a learned sum of a few smooth functions of the wavenumber."""

import math
from contextlib import nullcontext
from itertools import combinations_with_replacement

import torch
from torch import Tensor, nn

from bench.core.problem import Problem

from .box import Box

SOFT = 6.0  # typical wavenumbers, past which a softened derivative stops growing
GAIN = 10.0  # no function multiplies a mode by more than so many times what it does to typical data
UNSEEN = 1e-9  # a mode with less than this share of the data's power is not driven, and fades
_TINY = 1e-12


def _functions(angles: Tensor, waves: Tensor) -> tuple[list[Tensor], list[Tensor]]:
    """The symbols of real operators: gentle ones, and the derivatives of orders two to four, which can be stiff.

    Args:
        waves: the wavenumbers in units of the data's typical one, (axis, mode).
    """
    size = waves.square().sum(0)
    one, softened, inverse = torch.ones_like(size), (1 + size / SOFT**2).rsqrt(), torch.where(size > 0, 1 / size, 0)
    first = list(1j * waves * (angles.abs() < math.pi - 1e-4))  # the Nyquist mode has no sign
    pairs = combinations_with_replacement(range(len(waves)), 2)
    second = [-waves[a].square() if a == b else first[a] * first[b] for a, b in pairs]
    filters = [1 / (1 + size), 1 / (1 + size / 9), inverse, torch.exp(-size / 4)]
    gentle = [one, *first, *(d * softened for d in first), *(d * softened**2 for d in second)]
    gentle += [d * low for d in (one, *first) for low in filters]
    # The diagonal second derivatives add up to the Laplacian, so one of them would add nothing here.
    gentle += [d * low for d in second[1:] for low in (filters[0], inverse)]
    # Differences over one and two cells, which is what a local convolution has.
    gentle += [f for angle in angles for n in (1, 2) for f in (1j * torch.sin(n * angle), 1 - torch.cos(n * angle))]
    return gentle, [*second, *(d * size for d in first), size.square()]


class Symbols(nn.Module):
    """The functions, in the units of the training data once `measure` has seen it.

    Attributes:
        gentle, all: the number of functions without and with the stiff ones, which come last.
        scales: makes each function give each channel a unit size, (channel, function).
        seen: near 1 for the modes that the data holds, and near 0 for the others.
    """

    table: (
        Tensor  # (function, mode × 2): real pairs, because a module's change of precision passes over complex numbers
    )
    scales: Tensor
    seen: Tensor

    def __init__(self, problem: Problem, box: Box, inputs: int) -> None:
        super().__init__()
        self.channels, self.spacing = problem.channels, problem.spacing
        for name, values in self._measured(box, torch.ones(inputs, 1) / len(box.counts)).items():
            self.register_buffer(name, values)

    def _measured(self, box: Box, power: Tensor) -> dict[str, Tensor]:
        power, waves = power * box.counts, box.angles * box.angles.new_tensor(self.spacing).reciprocal()[:, None]
        waves = waves / waves.abs().max().clamp(min=_TINY)  # so that the data's units cannot overflow
        state, moving = power[: self.channels].mean(0), waves.any(0)
        typical = (state @ waves.square().sum(0) / (state @ moving.to(state))).sqrt().nan_to_num(1).clamp(min=1e-6)
        gentle, stiff = (torch.stack([f + 0j for f in part]) for part in _functions(box.angles, waves / typical))
        self.gentle, self.all = len(gentle), len(gentle) + len(stiff)
        usual = (gentle.abs().square() @ state / state.sum()).nan_to_num(1).clamp(min=_TINY).sqrt()
        table = torch.cat([gentle / (gentle.abs() / (GAIN * usual[:, None])).clamp(min=1), stiff])
        scales = (power @ table.abs().square().T).clamp(min=_TINY).rsqrt()
        seen = torch.where(moving, state / (state + UNSEEN * state.sum() + _TINY**2), 1)
        return {"table": torch.view_as_real(table).flatten(1), "scales": scales, "seen": seen}

    def measure(self, box: Box, power: Tensor) -> None:
        """`power` is the mean square of each mode's amplitude, (channel, mode), with the predicted channels first."""
        for name, values in self._measured(box, power).items():
            self.get_buffer(name).copy_(values)

    def forward(self, weights: Tensor, scales: Tensor) -> Tensor:
        """Multipliers (..., mode), from the weights (..., function) of the first so many functions."""
        count = weights.shape[-1]
        with torch.autocast(weights.device.type, enabled=False) if not weights.is_meta else nullcontext():
            pairs = (weights * scales[..., :count]) @ self.table[:count]
        return torch.view_as_complex(pairs.unflatten(-1, (-1, 2)))
