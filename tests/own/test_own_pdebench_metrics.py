"""PDEBench's metrics against their formulas, evaluated directly."""

import math

import numpy as np
import pytest

import bench


def amplitudes(error):
    """F(k) of errors (batch, *grid), on the unit box."""
    if error.ndim == 2:
        return np.sqrt((np.abs(np.fft.rfft(error)) ** 2).mean(0)) / error.shape[1]
    grid = error.shape[1:]
    power, rings = np.mean([np.abs(np.fft.fftn(field)) ** 2 for field in error], 0), np.zeros(min(grid) // 2)
    for mode in np.ndindex(*(points // 2 for points in grid)):
        if (k := math.isqrt(sum(i * i for i in mode))) < len(rings):
            rings[k] += power[mode]
    return np.sqrt(rings) / math.prod(grid)


@pytest.mark.parametrize("grid", [(32,), (37,), (16,), (28, 40), (41, 27), (11, 14, 13)])
def test_formulas(grid):
    truth, error = np.random.default_rng(0).normal(0.3, 1, (2, 5, 3, 2, *grid))
    found = bench.score(truth + error, truth).filter(like="pdebench")
    for step in range(3):
        by_channel = []
        for e, u in zip(error[:, step].swapaxes(0, 1), truth[:, step].swapaxes(0, 1), strict=True):
            f, e, u = amplitudes(e), e.reshape(5, -1), u.reshape(5, -1)
            bands = {"low": f[:4], "mid": f[4:12], "high": f[12:]}
            by_channel.append(
                {
                    "pdebench_nrmse": np.sqrt((e**2).mean(1) / (u**2).mean(1)).mean(),
                    "pdebench_crmse": np.sqrt((e.mean(1) ** 2).mean()),
                    **{f"pdebench_frmse_{name}": band.mean() for name, band in bands.items() if band.size},
                }
            )
        expected = {key: (by_channel[0][key] + by_channel[1][key]) / 2 for key in by_channel[0]}
        assert found.iloc[step].to_dict() == pytest.approx(expected, rel=1e-10)
