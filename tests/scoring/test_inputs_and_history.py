"""History, static fields, forcing and masks on their way to a model, in evaluation and in `Model.rollout`."""

import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scoring_tools import model_of, normal, scored, trajectories

import bench
from bench.core.problem import Statistics
from bench.evaluation import cost
from bench.evaluation.diagnostics import diagnose
from bench.evaluation.validation import validation_error

STATIC, FORCING, MASK = normal(3, 1, 8, seed=1), normal(3, 9, 1, 8, seed=2), normal(3, 8, seed=3) > -0.7
INPUTS = {"static": STATIC, "forcing": FORCING, "mask": MASK}
U = normal(3, 9, 1, 8)
for n in range(2, 9):  # of second order, with every input
    U[:, n] = STATIC * U[:, n - 1] - 0.5 * U[:, n - 2] + FORCING[:, n - 1] + 2 * FORCING[:, n]
U *= MASK[:, None, None]


def exact(state, inputs):
    """The rule of U, for inputs that were normalised with means of 1 and 3 and spreads of 2 and 4."""
    static, forcing = 2 * inputs.static + 1, 4 * inputs.forcing + 3
    return static * state - 0.5 * inputs.past[:, -1] + forcing[:, 0] + 2 * forcing[:, 1]


def exact_model(history=2):
    statistics = Statistics(mean=(0,), std=(1,), increment=(1,), input_mean=(1, 3), input_std=(2, 4))
    return model_of(exact, (8,), history=history, static=("a",), forcing=("f",), mask=True, statistics=statistics)


@pytest.mark.parametrize(("history", "start"), [(2, 1), (2, 3), (4, 3)])
def test_a_model_that_knows_the_rule_is_exact(history, start):
    model, data = exact_model(history), trajectories(U, **INPUTS)
    result = scored(model, data, start=start)
    assert len(result.curves["rel_l2"]) == 8 - start
    assert max(*result.curves["rel_l2"], result.one_step["rel_l2"], validation_error(model, data, 100, 2)) < 1e-12


def test_rollouts_and_one_step_errors_count_from_the_start():
    persistence = model_of(lambda state, inputs: state, (8,))
    later, cut = scored(persistence, U, start=3), scored(persistence, U[:, 3:])
    assert (later.one_step, later.summary) == (cut.one_step, cut.summary)
    for key, values in (cut.curves | cut.arrays).items():
        assert_array_equal((later.curves | later.arrays)[key], values, err_msg=key)


@pytest.mark.parametrize("start", [0, 8])
def test_a_start_without_its_history_or_a_next_frame_is_refused(start):
    with pytest.raises(bench.UsageError, match="history of 2"):
        scored(exact_model(), trajectories(U, **INPUTS), start=start)


def test_each_trajectory_keeps_its_error_at_a_few_steps():
    values = normal(3, 24, 1, 8)
    arrays = scored(model_of(lambda state, inputs: state, (8,)), values, window=7, marks=(12, 99)).arrays
    steps = [1, 2, 5, 7, 10, 12, 20, 23]
    assert arrays["trajectory_steps"].tolist() == steps
    errors = np.linalg.norm(values - values[:, :1], axis=(2, 3)) / np.linalg.norm(values, axis=(2, 3))
    assert arrays["trajectory_rel_l2"].dtype == np.float32
    assert_allclose(arrays["trajectory_rel_l2"], errors[:, steps], rtol=1e-6)


def test_the_validation_error_is_the_mean_of_the_curve_and_leaves_training_as_it_was():
    model = model_of(lambda state, inputs: state + 0 * torch.randn(1), (8,)).train()
    model.scaling.eval()
    random_state = torch.get_rng_state()
    found = validation_error(model, trajectories(U), 5, 2)
    assert (model.training, model.scaling.training) == (True, False)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert found == pytest.approx(scored(model, U[:2]).curves["rel_l2"][:5].mean())
    assert validation_error(model_of(lambda state, inputs: state * math.nan, (8,)), trajectories(U), 5, 2) == math.inf


def test_costs_and_diagnostics_get_the_inputs():
    model, data = exact_model(), trajectories(U, **INPUTS)
    largest = np.abs(STATIC[:2, 0] * MASK[:2]).max(1).mean()  # the step multiplies each cell by the static field
    assert diagnose(model, data, 4)[0] == {"gain": pytest.approx(largest, rel=0.02)}
    assert cost.step_flops(model, data) == 0
    assert cost.latency(model, data, repeats=1) > 0


def test_rollout_takes_history_and_inputs():
    model, given = exact_model(), INPUTS | {"forcing": FORCING[:, 1:]}
    expected = np.where(MASK[:, None, None], U, math.nan)
    assert_allclose(model.rollout(U[:, :2], 7, **given), expected[:, 2:], atol=1e-12)
    assert_allclose(model.rollout(U[:, :2], times=[0, 3], **given), expected[:, [1, 4]], atol=1e-12)
    del given["mask"]  # NaN says the same
    assert_allclose(model.rollout(expected[:, :2], 3, **given), expected[:, 2:5], atol=1e-12)
    history = torch.tensor(expected[:, :2], requires_grad=True)
    following = model(history, **given)
    assert_allclose(following.detach(), expected[:, 2], atol=1e-12)
    following.nansum().backward()
    assert_allclose(history.grad[:, 1], STATIC * MASK[:, None], atol=1e-12)


def test_rollout_brings_inputs_to_the_models_grid():
    def wave(points, mode):
        return torch.cos(2 * math.pi * mode * torch.arange(points).double() / points)[None, None]

    model = model_of(lambda state, inputs: state + inputs.static, (8,), static=("a",))
    found = model.rollout(wave(20, 1).repeat(2, 1, 1), 2, static=wave(20, 2))
    assert_allclose(found[1, 1], (wave(20, 1) + 2 * wave(20, 2))[0], atol=1e-12)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"u0": U[:, 0]}, r"\(batch, 2, 1, x\)"),
        ({"static": None}, "give static="),
        ({"static": STATIC[:2]}, "static must be shaped"),
        ({"forcing": FORCING[:, :3]}, r"forcing must be shaped \(3, 4, 1, 8\)"),
        ({"mask": 1}, "mask must be shaped"),
        ({"mask": MASK & False}, "every cell"),
        ({"members": 0}, "members"),
    ],
)
def test_rollout_says_what_does_not_fit(changes, cause):
    with pytest.raises(bench.UsageError, match=cause):
        exact_model().rollout(**{"u0": U[:, :2], "steps": 3} | INPUTS | changes)
