"""PDEBench's nRMSE, cRMSE and fRMSE, written from their formulas, with the whole test set as one batch."""

import torch
from torch import Tensor

from bench.evaluation.metrics import Comparison, ratio, worst_if_nan

_BANDS = {"low": slice(0, 4), "mid": slice(4, 12), "high": slice(12, None)}


def terms(comparison: Comparison) -> Tensor:
    """What is averaged over trajectories, as (batch, time, channel, term): nRMSE, bias², then power by mode."""
    power, shape = comparison.power, comparison.spectra.grid.shape
    if (dims := len(shape)) > 1:  # it looks at one quadrant or octant, in rings of whole radius
        rings = min(shape) // 2
        quadrant = power.unflatten(-1, (*shape[:-1], -1))[(..., *[slice(rings)] * dims)].flatten(-dims)
        k = torch.arange(rings, device=power.device).double()
        ring = torch.cartesian_prod(*[k * k] * dims).sum(1).sqrt().long().clamp(max=rings)
        power = power.new_zeros(*power.shape[:-1], rings + 1).index_add_(-1, ring, quadrant)[..., :rings]
    nrmse = ratio(comparison.error_square, comparison.truth_square).sqrt()
    return torch.cat([nrmse[..., None], comparison.bias[..., None] ** 2, power], -1)


def metrics(means: Tensor) -> dict[str, Tensor]:
    """The metrics by step, from the mean of `terms`. A band that the grid lacks is left out."""
    amplitudes = means[..., 2:].sqrt()
    found = {"pdebench_nrmse": means[..., 0], "pdebench_crmse": means[..., 1].sqrt()}
    for name, modes in _BANDS.items():
        if amplitudes[..., modes].numel():
            found[f"pdebench_frmse_{name}"] = amplitudes[..., modes].mean(-1)
    return {key: worst_if_nan(values.mean(-1)) for key, values in found.items()}
