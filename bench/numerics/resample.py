"""Moving fields between grids that cover the same box."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor

Coarsening = Literal["sample", "average", "truncate"]


def resample(field: Tensor, shape: Sequence[int], periodic: Sequence[bool], how: Coarsening = "sample") -> Tensor:
    """The field's values on another grid of its trailing axes, whose point i lies at i / n of the box.

    To "sample", a grid that divides the old one is taken by striding. Otherwise periodic axes are
    Fourier-interpolated, and the others linearly; "truncate" always does so. To "average", the values are
    read as those of cells, and the integral over the box is kept.
    """
    for axis, points, wraps in zip(range(-len(shape), 0), shape, periodic, strict=True):
        old = field.shape[axis]
        if old != points:
            line = field.movedim(axis, -1)
            if how == "average":
                line = _average(line, points)
            elif how == "sample" and old % points == 0:
                line = line[..., :: old // points]
            else:
                line = interpolate(line, points, wraps)
            field = line.movedim(-1, axis)
    return field


def interpolate(line: Tensor, points: int, wraps: bool) -> Tensor:
    """Interpolate along the last axis. On a periodic one, modes that the new grid cannot hold are dropped."""
    return _fourier(line, points) if wraps else _linear(line, points)


def _fourier(line: Tensor, points: int) -> Tensor:
    old = line.shape[-1]
    fewer = min(old, points)
    spectrum = torch.fft.rfft(line, norm="forward")[..., : fewer // 2 + 1]
    if fewer % 2 == 0 and points != old:  # the Nyquist bin stands for two modes of the finer grid
        # Its imaginary part means nothing, and a GPU's transform does not always ignore it.
        spectrum[..., -1] = spectrum[..., -1].real * (0.5 if points > old else 2)
    return torch.fft.irfft(spectrum, n=points, norm="forward")


def _linear(line: Tensor, points: int) -> Tensor:
    old = line.shape[-1]
    position = torch.arange(points, device=line.device, dtype=line.dtype) * (old / points)
    left = position.long().clamp(max=old - 2)
    return torch.lerp(line[..., left], line[..., left + 1], position - left)


def _average(line: Tensor, points: int) -> Tensor:
    old = line.shape[-1]
    if old % points == 0:
        return line.unflatten(-1, (points, -1)).mean(-1)
    edges = torch.arange(points + 1, device=line.device) * old  # in units of 1 / points of an old cell
    cell = (edges // points).clamp(max=old - 1)
    exact = line.double()
    integral = exact.cumsum(-1)[..., cell] * points - exact[..., cell] * ((cell + 1) * points - edges)
    return (integral.diff() / old).to(line.dtype)
