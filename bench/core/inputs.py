"""What a model is given besides its state. Inputs are never predicted or scored."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Inputs:
    """The inputs of a batch of trajectories. Those that the problem lacks are None.

    Attributes:
        params: physical parameters in their own units, (batch, parameter).
        static: normalised fields that do not change in time, (batch, field, *grid).
        forcing: normalised fields that drive the system, (batch, time, field, *grid), from the time of the input
            frame on. `Model.step` sees two times: the start and the end of its step.
        mask: True where a cell holds data, (batch, 1, *grid). Every normalised field is zero in the other cells.
        past: the normalised frames before the input frame, oldest first, (batch, history − 1, channel, *grid).
    """

    params: Tensor
    static: Tensor | None = None
    forcing: Tensor | None = None
    mask: Tensor | None = None
    past: Tensor | None = None

    def tensors(self) -> dict[str, Tensor]:
        return {name: tensor for name, tensor in vars(self).items() if tensor is not None}

    def holding(self, tensors: Iterable[Tensor]) -> Self:
        """With other values, in the order of `tensors()`."""
        return type(self)(**dict(zip(self.tensors(), tensors, strict=True)))

    def rows(self, chosen: slice | Tensor) -> Self:
        """The inputs of some of the trajectories."""
        return type(self)(**{name: tensor[chosen] for name, tensor in self.tensors().items()})

    def copy(self) -> Self:
        return type(self)(**{name: tensor.clone() for name, tensor in self.tensors().items()})

    def during(self, step: int) -> Self:
        """With the forcing at both ends of one step. After its last time, the forcing holds still."""
        if self.forcing is None:
            return self
        last = self.forcing.shape[1] - 1
        return replace(self, forcing=torch.stack([self.forcing[:, min(step + end, last)] for end in (0, 1)], 1))

    def after(self, frames: Tensor) -> Self:
        """With `frames`, (batch, time, channel, *grid), as the newest of the past ones."""
        if self.past is None:
            return self
        return replace(self, past=torch.cat([self.past, frames], 1)[:, -self.past.shape[1] :])

    def masked(self, field: Tensor) -> Tensor:
        """A field (batch, channel, *grid) with zero in the cells that hold no data."""
        return field if self.mask is None else torch.where(self.mask, field, 0)

    def channels(self) -> list[Tensor]:
        """The static fields, the forcing and the mask, each as (batch, channel, *grid)."""
        forcing = None if self.forcing is None else self.forcing.flatten(1, 2)
        return [part.to(self.params.dtype) for part in (self.static, forcing, self.mask) if part is not None]
