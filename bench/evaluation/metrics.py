"""Errors of single frames, in float64. Nothing has an absolute epsilon, so any amplitude scores alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from bench.evaluation.cells import Cells
from bench.evaluation.spectra import Spectra


@dataclass(frozen=True)
class Geometry:
    spacing: Sequence[float]
    periodic: Sequence[bool]
    conserved: Sequence[int] = ()


def ratio(error: Tensor, size: Tensor) -> Tensor:
    """error / size, where no error on a field of no size counts as none."""
    return torch.where(error == 0, 0, error / size)


class Comparison:
    """A prediction beside the truth, both (batch, time, channel, *grid), with the sums that metrics share."""

    def __init__(self, prediction: Tensor, truth: Tensor, spectra: Spectra, cells: Cells) -> None:
        self.truth = cells.filled(truth.double())
        self.error = cells.filled(prediction - self.truth)
        self.spectra, self.cells, self.power = spectra, cells, spectra.power(self.error, cells)
        # Each of these is (batch, time, channel).
        self.error_square, self.truth_square = (cells.mean(f * f) for f in (self.error, self.truth))
        self.bias = cells.mean(self.error)

    def metrics(self, geometry: Geometry) -> dict[str, Tensor]:
        """Each metric as (batch, time)."""
        error, truth, cells = self.error, self.truth, self.cells
        mse, size = self.error_square.mean(2), self.truth_square.mean(2)
        rough_error, rough_truth = (
            sum(cells.mean(slope * slope).mean(2) for slope in cells.gradient(f, geometry.spacing, geometry.periodic))
            for f in (error, truth)
        )
        magnitude, centred, (lowest, highest) = error.abs(), cells.centred(truth), cells.extremes(truth)
        variance, varies = cells.mean(centred * centred), highest > lowest
        covariance = (variance + cells.mean(centred * error)).sum(2)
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
            "mae": cells.mean(magnitude).mean(2),
            "max_error": magnitude.flatten(2).amax(2),
            "nrmse": ratio(mse.sqrt(), highest.amax(2) - lowest.amin(2)),
            "vrmse": vrmse,
            **dict(zip(("spectrum_low", "spectrum_mid", "spectrum_high"), bands.unbind(2), strict=True)),
        }
        if geometry.conserved:
            errors["conservation"] = ratio(self.bias[..., list(geometry.conserved)].abs().mean(2), size.sqrt())
        correlation = torch.where(mse == 0, 1, correlation.nan_to_num(0, 0, 0).clamp(-1, 1))
        return {key: worst_if_nan(value) for key, value in errors.items()} | {"correlation": correlation}


def relative_errors(prediction: Tensor, truth: Tensor, cells: Cells) -> Tensor:
    """Rel.L2 alone, as (batch, time)."""
    truth = truth.double()
    error, size = (torch.linalg.vector_norm(cells.filled(f).flatten(2), dim=2) for f in (prediction - truth, truth))
    return worst_if_nan(ratio(error, size))


def worst_if_nan(errors: Tensor) -> Tensor:
    """Infinity, unlike NaN, survives every mean and loses every comparison."""
    return errors.nan_to_num(math.inf, math.inf)
