import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scoring_tools import model_of, normal, scored, trajectories

import bench

BANDS = ["spectrum_low", "spectrum_mid", "spectrum_high"]
TRUTH, MEMBERS = normal(2, 3, 2, 9, 12) + 5, normal(2, 4, 3, 2, 9, 12, seed=1) + 5


def test_a_masked_border_scores_as_the_box_inside_it():
    mask = np.zeros((9, 12), bool)
    mask[2:, 1:-3] = True
    masked = bench.score(MEMBERS, TRUTH, mask=mask, length=(9, 12))
    inside = bench.score(MEMBERS[..., 2:, 1:-3], TRUTH[..., 2:, 1:-3], length=(7, 8), periodic=False)
    by_cell = [key for key in inside if key not in BANDS and "pdebench_frmse" not in key]
    pd.testing.assert_frame_equal(masked[by_cell], inside[by_cell], rtol=1e-10)


def test_masked_spectra_add_up_and_keep_a_bias_in_mode_zero():
    truth = np.where(normal(9, 12) > 0, TRUTH, math.nan)[:1]
    errors = bench.score(MEMBERS[:1, 0], truth)
    assert_allclose(np.linalg.norm(errors[BANDS], axis=1), errors.rel_l2)
    biased = bench.score(truth + 0.1, truth)
    assert_allclose(biased.spectrum_low, biased.rel_l2)
    assert_allclose(biased[["spectrum_mid", "spectrum_high"]], 0, atol=1e-14)


def test_nan_a_mask_and_a_masked_array_say_the_same():
    mask = normal(2, 9, 12) > 0
    filled = np.where(mask[:, None, None], TRUTH, -9999.0)
    expected = bench.score(MEMBERS, filled, mask=mask)
    for truth in (np.where(filled == -9999, math.nan, filled), np.ma.masked_equal(filled, -9999)):
        pd.testing.assert_frame_equal(bench.score(MEMBERS, truth), expected)


@pytest.mark.parametrize("step", [0, 2])
def test_a_nan_that_does_not_stay_is_refused(step):
    truth = TRUTH.copy()
    truth[0, step, 0, 4, 4] = math.nan
    with pytest.raises(bench.UsageError, match="NaN"):
        bench.score(TRUTH, truth)


@pytest.mark.parametrize("junk", [-9999.0, math.nan, math.inf])
def test_what_masked_cells_hold_changes_no_score(junk):
    mask, values = normal(2, 9, 12) > -0.5, normal(2, 6, 1, 9, 12)
    model = model_of(lambda state, inputs: state.roll(1, -1) + inputs.past[:, 0], (9, 12), mask=True, history=2)
    clean, dirty = (
        scored(model, trajectories(np.where(mask[:, None, None], values, fill), mask=mask), start=1, members=2)
        for fill in (0, junk)
    )
    assert (dirty.one_step, dirty.summary) == (clean.one_step, clean.summary)
    for key, expected in (clean.curves | clean.arrays).items():
        assert_array_equal((dirty.curves | dirty.arrays)[key], expected, err_msg=key)
    assert np.isfinite(list(dirty.curves.values())).all()
    assert_array_equal(np.isnan(dirty.arrays["sample_truth"][0]), ~mask[0])


def test_a_3d_wave_on_an_odd_grid_has_the_errors_of_its_phase():
    grid, mode, shift = (7, 9, 11), np.array([1, 2, 2]), 0.3
    phase = np.tensordot(2 * np.pi * mode / grid, np.indices(grid), 1)
    values = np.stack([np.sin(phase - shift * frame) for frame in range(5)])[None, :, None]
    result = scored(model_of(lambda state, inputs: state, grid), values)
    lag = shift * np.arange(1, 5)
    for key in ("rel_l2", "rel_h1", "vrmse", "spectrum_high"):
        assert_allclose(result.curves[key], 2 * np.sin(lag / 2), err_msg=key)
    assert_allclose(result.curves["correlation"], np.cos(lag))
    spectrum = result.arrays["spectrum_truth"]
    assert_allclose(spectrum, 0.5 * (np.arange(len(spectrum)) == 3), atol=1e-14)
    assert_allclose(result.arrays["sample_truth"], values[0, :, 0, :, :, 5], atol=1e-3)
    assert_allclose(bench.score(values[:, [0] * 4], values[:, 1:]).rel_h1, result.curves["rel_h1"])
