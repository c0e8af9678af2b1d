"""Mamba-2's selective scan: s_i = exp(dt_i A) s_{i−1} + dt_i x_i B_iᵀ, y_i = s_i C_i, from s = 0.

x is (batch, length, head, p), dt is (batch, length, head), A is (head,), B and C are (batch, length, group, n).
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import pad

from bench.accel import mamba
from bench.accel.probes import enabled, probe

CHUNK = 16
# Decays are kept as logarithms to base 2, because exp2 is several times as quick as exp.
_FLOOR = -80.0  # 2 to any lower power is nothing in a sum, and slow to compute


def _decays(total: Tensor) -> Tensor:
    """2^(total_i − total_j) as a matrix, for j ≤ i. Differences come first, so nothing overflows."""
    return (total[..., :, None] - total[..., None, :]).clamp(_FLOOR, 0).exp2()


def _chunked(values: Tensor, size: int) -> Tensor:
    """(..., length, feature) as (..., chunk, size, feature), with zeros after the end."""
    spare = -values.shape[-2] % size
    return (pad(values, (0, 0, 0, spare)) if spare else values).unflatten(-2, (-1, size))


def _carried(ends: Tensor, log_decay: Tensor) -> Tensor:
    """The state that enters each chunk, from what each adds, (..., chunk, feature), and how far it decays.

    Many chunks are themselves taken in chunks, which keeps the cost linear.
    """
    count, size = ends.shape[-2], min(ends.shape[-2], 2 * CHUNK)
    total = _chunked(log_decay[..., None], size)[..., 0].cumsum(-1)
    states = _decays(total).tril() @ _chunked(ends, size)
    if count > size:
        entering = _carried(states[..., -1, :], total[..., -1])
        states = torch.addcmul(states, total.clamp(min=_FLOOR).exp2()[..., None], entering[..., None, :])
    return pad(states.flatten(-3, -2)[..., : count - 1, :], (0, 0, 1, 0))


def chunked_scan(x: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """Within a chunk the scan is a product of small matrices; between chunks only the state is passed on."""
    length, groups = x.shape[1], b.shape[2]
    # Everything becomes (batch, group, head of the group, chunk, place, feature).
    x, steps = (
        _chunked(t.transpose(1, 2).unflatten(1, (groups, -1)), CHUNK)
        for t in (x * dt[..., None], (dt * (a / math.log(2)))[..., None])
    )
    x = x.contiguous()
    b, c = (_chunked(t.transpose(1, 2)[:, :, None], CHUNK).contiguous() for t in (b, c))
    total = steps[..., 0].cumsum(-1)
    within = (_decays(total) * (c @ b.mT).tril()) @ x
    ends = (b * (total[..., -1:] - total).clamp(min=_FLOOR).exp2()[..., None]).mT @ x
    entering = _carried(ends.flatten(-2), total[..., -1]).view(ends.shape)
    y = within + (c * total.clamp(min=_FLOOR).exp2()[..., None]) @ entering
    return y.flatten(1, 2).flatten(2, 3)[:, :, :length].transpose(1, 2)


@probe
def _mamba_works() -> bool:
    return mamba.agrees_with(chunked_scan)


def scan_for(device_type: str) -> tuple[str, Callable[..., Tensor]]:
    """The scan's name and function: on CUDA mamba-ssm's, if it is installed and gives the results of ours."""
    if device_type == "cuda" and enabled() and _mamba_works():
        return "mamba-ssm", mamba.scan
    return "torch", chunked_scan
