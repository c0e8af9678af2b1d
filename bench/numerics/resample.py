"""Moving fields between grids that cover the same box."""

from collections.abc import Sequence

import torch
from torch import Tensor


def resample(field: Tensor, shape: Sequence[int], periodic: Sequence[bool]) -> Tensor:
    """The field's values on another grid of its trailing axes, whose point i lies at i / n of the box.

    A grid that divides the old one is taken by striding. Otherwise periodic axes are Fourier-interpolated,
    and the others linearly.
    """
    for axis, points, wraps in zip(range(-len(shape), 0), shape, periodic, strict=True):
        old = field.shape[axis]
        if old != points:
            line = field.movedim(axis, -1)
            line = interpolate(line, points, wraps) if old % points else line[..., :: old // points]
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
        spectrum[..., -1] *= 0.5 if points > old else 2
    return torch.fft.irfft(spectrum, n=points, norm="forward")


def _linear(line: Tensor, points: int) -> Tensor:
    old = line.shape[-1]
    position = torch.arange(points, device=line.device, dtype=line.dtype) * (old / points)
    left = position.long().clamp(max=old - 2)
    return torch.lerp(line[..., left], line[..., left + 1], position - left)
