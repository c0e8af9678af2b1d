import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import bench
from bench.evaluation.names import METRICS
from bench.evaluation.spectra import Spectra


def pair(*shape):
    truth = torch.randn(*shape, dtype=torch.float64) + 0.5
    return truth + 0.3 * torch.randn(*shape, dtype=torch.float64), truth


def test_each_metric_is_its_formula():
    prediction, truth = pair(5, 3, 2, 9, 12)
    errors = bench.score(prediction, truth, length=(2.0, 3.0))
    p, t = prediction.numpy(), truth.numpy()
    e, frame = p - t, (2, 3, 4)

    def h1(f):
        slopes = [(np.roll(f, -1, axis) - np.roll(f, 1, axis)) / (2 * dx) for axis, dx in ((3, 2 / 9), (4, 3 / 12))]
        return np.sqrt((f**2 + slopes[0] ** 2 + slopes[1] ** 2).sum(frame))

    rmse = np.sqrt((e**2).mean(frame))
    dp, dt = (f - f.mean((3, 4), keepdims=True) for f in (p, t))
    expected = {
        "rel_l2": np.sqrt((e**2).sum(frame) / (t**2).sum(frame)),
        "rel_h1": h1(e) / h1(t),
        "mse": rmse**2,
        "rmse": rmse,
        "mae": np.abs(e).mean(frame),
        "max_error": np.abs(e).max(frame),
        "nrmse": rmse / np.ptp(t, frame),
        "vrmse": (np.sqrt((e**2).mean((3, 4))) / t.std((3, 4))).mean(2),
        "correlation": (dp * dt).sum(frame) / np.sqrt((dp**2).sum(frame) * (dt**2).sum(frame)),
        "frmse": rmse,
        "crmse": rmse.cumsum(1),
    }
    for key, values in expected.items():
        np.testing.assert_allclose(errors[key], values.mean(0), rtol=1e-10, err_msg=key)
    assert list(errors.index) == [1, 2, 3]
    assert set(errors) <= set(METRICS)


def test_derivatives_do_not_wrap_an_open_axis():
    ramp = torch.arange(10.0).view(1, 1, 1, 10) / 10
    expected = math.sqrt(float(ramp.square().mean()) + 1)  # the ramp's slope is 1 everywhere, its ends too
    assert bench.score(ramp + 1, torch.ones_like(ramp), periodic=False)["rel_h1"][1] == pytest.approx(expected)


@given(st.integers(-30, 15))
def test_relative_metrics_are_the_same_at_any_amplitude(exponent):
    prediction, truth = pair(2, 2, 1, 16)
    keys = ["rel_l2", "rel_h1", "nrmse", "vrmse", "correlation", "spectrum_mid", "diverged"]
    scaled = bench.score((prediction * 10.0**exponent).float(), (truth * 10.0**exponent).float())
    np.testing.assert_allclose(scaled[keys], bench.score(prediction, truth)[keys], rtol=1e-5)


@pytest.mark.parametrize(("mode", "band"), [((3, -5), "mid"), ((-1, 2), "low"), ((20, -9), "high")])
def test_an_error_in_one_mode_shows_in_its_band_alone(mode, band):
    x = torch.arange(64, dtype=torch.float64) / 64
    truth = torch.ones(1, 1, 1, 64, 64, dtype=torch.float64)
    errors = bench.score(truth + 0.1 * torch.cos(2 * math.pi * (mode[0] * x[:, None] + mode[1] * x)), truth).loc[1]
    for name in ("low", "mid", "high"):
        assert errors[f"spectrum_{name}"] == pytest.approx(0.1 / math.sqrt(2) * (name == band), abs=1e-12)


@given(st.lists(st.integers(2, 17), min_size=1, max_size=3).map(tuple))
def test_spectra_satisfy_parseval(shape):
    spectra, field = Spectra(shape, torch.device("cpu")), torch.randn(shape, dtype=torch.float64) + 1
    for grouped in (spectra.by_shell, spectra.by_band):
        assert grouped(spectra.power(field)).sum() == pytest.approx(field.square().mean())


@pytest.mark.parametrize("wild", [math.nan, math.inf, 1e4])
def test_a_diverged_rollout_stays_in_the_mean_and_stays_diverged(wild):
    prediction, truth = pair(4, 3, 1, 8)
    prediction[1, 1] = wild
    errors = bench.score(prediction, truth)
    assert list(errors["diverged"]) == [0, 0.25, 0.25]
    assert errors["rel_l2"][2] > 1000
    assert not errors.isna().any(axis=None)


def test_an_exact_prediction_of_nothing_has_no_error():
    zeros = torch.zeros(1, 1, 1, 8)
    assert bench.score(zeros, zeros).loc[1, ["rel_l2", "rel_h1", "nrmse", "vrmse", "diverged"]].tolist() == [0] * 5


def test_score_refuses_the_input_frame_and_a_broken_truth():
    prediction, truth = pair(2, 4, 1, 8)
    with pytest.raises(bench.UsageError, match="one shape"):
        bench.score(prediction[:, 1:], truth)
    with pytest.raises(bench.UsageError, match="NaN"):
        bench.score(prediction, truth * math.nan)
