import math

import numpy as np
import pytest
import scoringrules
import torch
from numpy.testing import assert_allclose
from scoring_tools import model_of, normal, scored

import bench
from bench.evaluation import cost


@pytest.mark.parametrize("count", [2, 7])
def test_crps_is_the_fair_one_of_scoringrules_and_other_errors_are_those_of_the_mean(count):
    members, truth = normal(3, count, 4, 2, 5, 6), normal(3, 4, 2, 5, 6, seed=1)
    errors, of_mean = bench.score(members, truth), bench.score(members.mean(1), truth)
    expected = scoringrules.crps_ensemble(truth, np.moveaxis(members, 1, -1), estimator="fair", backend="numpy")
    assert_allclose(errors.crps, expected.mean((0, 2, 3, 4)), rtol=1e-10)
    assert_allclose(errors[of_mean.columns], of_mean, rtol=1e-10)
    assert "crps" not in of_mean


@pytest.mark.parametrize(("count", "coverage"), [(4, 3 / 5), (19, 0.9), (50, 0.9)])
def test_a_calibrated_ensemble(count, coverage):
    errors = bench.score(normal(20, count, 1, 1, 1000), normal(20, 1, 1, 1000, seed=1)).loc[1]
    assert errors.crps == pytest.approx(1 / math.sqrt(math.pi), rel=0.02)
    assert errors.spread_skill == pytest.approx(1, rel=0.02)
    assert errors.coverage == pytest.approx(coverage, abs=0.01)


def test_a_member_that_blows_up_is_a_diverged_rollout():
    members = normal(2, 3, 2, 1, 8)
    members[0, 1, 1] = math.nan
    errors = bench.score(members, normal(2, 2, 1, 8, seed=1))
    assert errors.loc[2, ["crps", "rel_l2", "diverged"]].tolist() == [math.inf, math.inf, 0.5]
    assert not errors.isna().any(axis=None)


@pytest.mark.parametrize("noise", [torch.randn_like, lambda state: torch.randn(state.shape[1:])])
def test_the_members_of_a_random_walk_are_calibrated_even_if_a_batch_shares_its_noise(noise):
    model = model_of(lambda state, inputs: state + noise(state), (512,))
    result = scored(model, normal(4, 5, 1, 512).cumsum(1), members=6)
    assert_allclose([*result.curves["spread_skill"], result.one_step["spread_skill"]], 1, rtol=0.07)
    assert_allclose(result.curves["crps"], np.sqrt(np.arange(1, 5) / np.pi), rtol=0.07)
    # Each member is as rough as the truth, though their mean is not.
    assert result.arrays["spectrum_prediction"].sum() == pytest.approx(result.arrays["spectrum_truth"].sum(), rel=0.1)
    members = model.rollout(torch.zeros(2, 1, 512), 3, members=6)
    assert members.shape == (2, 6, 3, 1, 512)
    assert float(members[:, :, 2].var(1).mean()) == pytest.approx(3, rel=0.1)


def test_an_ensemble_of_a_deterministic_model_has_its_mean_absolute_error():
    result = scored(model_of(lambda state, inputs: state, (8,)), normal(3, 5, 1, 8), members=3)
    assert_allclose(result.curves["crps"], result.curves["mae"])
    assert_allclose(result.curves["spread_skill"], 0, atol=1e-14)


def test_an_ensemble_holds_no_more_memory_for_more_steps_or_trajectories():
    model, frame = model_of(lambda state, inputs: state + torch.randn_like(state), (64, 64)), normal(1, 64, 64)

    def peak(count, steps):
        values = np.broadcast_to(frame, (count, steps + 1, *frame.shape))
        return cost.metered(lambda: scored(model, values, window=1, members=8)).peak

    assert max(peak(1, 40), peak(4, 10)) < 1.1 * peak(1, 10)
