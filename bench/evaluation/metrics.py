"""Errors of single frames, in float64. Nothing has an absolute epsilon, so any amplitude scores alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from bench.evaluation.spectra import Spectra
from bench.numerics.differences import gradient


@dataclass(frozen=True)
class Geometry:
    spacing: Sequence[float]
    periodic: Sequence[bool]
    conserved: Sequence[int] = ()


def ratio(error: Tensor, size: Tensor) -> Tensor:
    """error / size, where no error on a field of no size counts as none."""
    return torch.where(error == 0, 0, error / size)


def _mean_product(a: Tensor, b: Tensor) -> Tensor:
    """The grid mean of a·b, for fields (batch, time, channel, *grid)."""
    return (a * b).flatten(3).mean(3)


class Comparison:
    """A prediction beside the truth, both (batch, time, channel, *grid), with the sums that metrics share."""

    def __init__(self, prediction: Tensor, truth: Tensor, spectra: Spectra) -> None:
        self.truth = truth.double()
        self.error = prediction - self.truth
        self.spectra, self.power = spectra, spectra.power(self.error)
        # Each of these is (batch, time, channel).
        self.error_square, self.truth_square = (_mean_product(f, f) for f in (self.error, self.truth))
        self.bias = self.error.flatten(3).mean(3)

    def metrics(self, geometry: Geometry) -> dict[str, Tensor]:
        """Each metric as (batch, time)."""
        error, truth = self.error, self.truth
        mse, size = self.error_square.mean(2), self.truth_square.mean(2)
        rough_error, rough_truth = (
            sum(_mean_product(slope, slope).mean(2) for slope in gradient(field, geometry.spacing, geometry.periodic))
            for field in (error, truth)
        )
        magnitude, values = error.abs().flatten(2), truth.flatten(3)
        highest, lowest = values.amax(3), values.amin(3)
        centred = values - values.mean(3, keepdim=True)
        variance, varies = _mean_product(centred, centred), highest > lowest
        covariance = (variance + _mean_product(centred, error.flatten(3))).sum(2)
        own_variance = 2 * covariance - variance.sum(2) + (self.error_square - self.bias**2).sum(2)
        correlation = covariance / (variance.sum(2) * own_variance).sqrt()
        # A channel that is flat has no spread to compare with, unless all are.
        counted = varies | ~varies.any(2, keepdim=True)
        vrmse = torch.where(counted, ratio(self.error_square, variance).sqrt(), 0).sum(2) / counted.sum(2)
        bands = ratio(self.spectra.by_band(self.power).mean(2), size[..., None]).sqrt()
        errors = {
            "rel_l2": ratio(mse, size).sqrt(),
            "rel_h1": ratio(mse + rough_error, size + rough_truth).sqrt(),
            "mse": mse,
            "rmse": mse.sqrt(),
            "mae": magnitude.mean(2),
            "max_error": magnitude.amax(2),
            "nrmse": ratio(mse.sqrt(), highest.amax(2) - lowest.amin(2)),
            "vrmse": vrmse,
            **dict(zip(("spectrum_low", "spectrum_mid", "spectrum_high"), bands.unbind(2), strict=True)),
        }
        if geometry.conserved:
            errors["conservation"] = ratio(self.bias[..., list(geometry.conserved)].abs().mean(2), size.sqrt())
        correlation = torch.where(mse == 0, 1, correlation.nan_to_num(0, 0, 0).clamp(-1, 1))
        return {key: worst_if_nan(value) for key, value in errors.items()} | {"correlation": correlation}


def worst_if_nan(errors: Tensor) -> Tensor:
    """Infinity, unlike NaN, survives every mean and loses every comparison."""
    return errors.nan_to_num(math.inf, math.inf)
