"""The periodic box that the field is integrated on. An axis that does not wrap is lengthened until it does."""

import math

import torch
from torch import Tensor, nn

from bench.core.problem import Problem
from bench.core.scaling import coordinates

HARMONICS = 4  # of the position, on a periodic axis
WALL_REACHES = (1, 4)  # cells over which a feature that marks a wall fades


class Box(nn.Module):
    """Takes fields (batch, channel, *grid) to amplitudes (batch, channel, mode) on the box.

    Attributes:
        angles: the radians that each mode turns through from one cell to the next, (axis, mode).
        counts: 2 for a mode that also stands for its mirror image, and otherwise 1.
        position: features of each point of the box, (point, feature); none where the problem is the same everywhere.
    """

    angles: Tensor
    counts: Tensor
    position: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.grid, self.axes = problem.grid, tuple(range(-problem.dims, 0))
        self.walled = [axis for axis in self.axes if not problem.periodic[axis]]
        self.shape = [
            n + (axis in self.walled) * min(n, max(8, n // 4)) for axis, n in zip(self.axes, self.grid, strict=True)
        ]
        turns = [*map(torch.fft.fftfreq, self.shape[:-1]), torch.fft.rfftfreq(self.shape[-1])]
        angles = 2 * math.pi * torch.stack(torch.meshgrid(turns, indexing="ij")).flatten(1)
        self.register_buffer("angles", angles, persistent=False)
        self.register_buffer("counts", 1.0 + (angles[-1] > 0), persistent=False)
        self.register_buffer("position", self._position(problem), persistent=False)

    def _position(self, problem: Problem) -> Tensor:
        if not problem.needs_position:
            return torch.zeros(math.prod(self.shape), 0)
        axes = torch.meshgrid([(torch.arange(n) + 0.5) / n for n in self.grid], indexing="ij")
        depths = [x * self.grid[axis] for axis in self.walled for x in (axes[axis], 1 - axes[axis])]
        walls = [torch.exp(-depth / reach) for depth in depths for reach in WALL_REACHES]
        features = torch.stack([*coordinates(axes, problem.periodic, HARMONICS), *walls])
        return self.extended(features[None])[0].flatten(1).T.contiguous()

    def extended(self, field: Tensor, reflection: Tensor | None = None) -> Tensor:
        """Beyond each wall lies the field's mirror image, and the two images fade into each other.

        Args:
            reflection: the factor of each image, (wall, 2, channel). A velocity into a wall needs −1.
        """
        for wall, axis in enumerate(self.walled):
            added = self.shape[axis] - self.grid[axis]
            end, start = field.narrow(axis, -added, added).flip(axis), field.narrow(axis, 0, added).flip(axis)
            if reflection is not None:
                factors = reflection[wall].view(2, -1, *[1] * len(self.grid))
                end, start = end * factors[0], start * factors[1]
            along = ((torch.arange(added, device=field.device) + 0.5) * 2 / added - 0.5).clamp(0, 1).to(field.dtype)
            share = (along.square() * (3 - 2 * along)).view(-1, *[1] * (-1 - axis))
            field = torch.cat([field, torch.lerp(end, start, share)], axis)
        return field

    def cropped(self, field: Tensor) -> Tensor:
        for axis in self.walled:
            field = field.narrow(axis, 0, self.grid[axis])
        return field

    def forward(self, field: Tensor) -> Tensor:
        """Of a field that fills the box."""
        field = field.to(torch.promote_types(field.dtype, torch.float32))  # FFTs take no bfloat16
        return torch.fft.rfftn(field, dim=self.axes, norm="forward").flatten(2)

    def inverse(self, spectrum: Tensor) -> Tensor:
        return torch.fft.irfftn(spectrum.unflatten(2, (*self.shape[:-1], -1)), self.shape, self.axes, "forward")
