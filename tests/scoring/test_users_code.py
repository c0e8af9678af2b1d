"""Users' metrics, and models with habits that optional diagnostics cannot follow."""

import math
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scoring_tools import model_of, normal, problem_on, scored, trajectories
from torch import nn

import bench
from bench.evaluation import cost
from bench.evaluation.diagnostics import diagnose

U = normal(2, 6, 1, 8).astype(np.float32)


def absolute(prediction, truth):
    return (prediction.mean(1) - truth).abs().flatten(1).nanmean(1)


def test_a_users_metric_is_scored_as_a_built_in_one():
    model = model_of(lambda state, inputs: state + torch.randn_like(state), (8,), mask=True)
    metrics = [bench.Metric("mine", absolute), bench.Metric("size", lambda p, t: [p.shape[1]] * len(p), True)]
    result = scored(model, trajectories(U, mask=normal(2, 8) > 0), members=3, metrics=metrics)
    assert_allclose(result.curves["mine"], result.curves["mae"])
    assert result.one_step["mine"] == pytest.approx(result.one_step["mae"])
    assert result.curves["size"].tolist() == [3] * 5
    assert result.higher_is_better == ("size",)


def test_a_metric_that_forgets_the_member_axis_does_not_compare_different_frames():
    metric = bench.Metric("mine", lambda prediction, truth: ((prediction - truth) ** 2).flatten(1).mean(1))
    errors = bench.score(0.9 * U, U, metrics=metric)
    assert_allclose(errors.mine, errors.mse)


def test_a_frame_that_is_not_finite_gets_the_worst_score():
    prediction = U.copy()
    prediction[0, 5, 0, 3] = math.nan
    errors = bench.score(prediction, U, metrics=[bench.Metric("low", absolute), bench.Metric("high", absolute, True)])
    assert errors.loc[5:, ["low", "high"]].to_numpy().tolist() == [[0, 0], [math.inf, -math.inf]]


def spoiling(prediction, truth):
    prediction.normal_(), truth.zero_()
    raise KeyError("late")


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (spoiling, "KeyError"),
        (lambda p, t: sys.exit(), "xit"),
        (lambda p, t: p.mean(), "one value a frame"),
        (lambda p, t: t[:, 0, 0] * math.nan, "NaN"),
    ],
)
def test_a_metric_that_fails_costs_no_other_score(function, cause):
    model, results = model_of(lambda state, inputs: state + torch.randn_like(state), (8,)), []
    for metrics in ([], [bench.Metric("bad", function)]):
        torch.manual_seed(0)
        results.append(scored(model, U.astype(float), metrics=[*metrics, bench.Metric("good", absolute)]))
    assert cause in results[1].metric_failures["bad"]
    assert np.isnan(results[1].curves.pop("bad")).all()
    pd.testing.assert_frame_equal(*(pd.DataFrame(result.curves) for result in results))
    with pytest.warns(UserWarning, match=cause):
        assert not bench.score(U, U, metrics=bench.Metric("bad", function)).mae.any()


def test_metrics_come_from_files_and_entry_points(cli, tmp_path, monkeypatch):
    (tmp_path / "top_metric.py").write_text(
        'import bench\ndef top(p, t):\n    "The largest value."\n    return p.flatten(1).amax(1)\n'
        'peak = bench.Metric("peak", top, higher_is_better=True)\nclash = bench.Metric("MAE", top)\n'
    )
    (about := tmp_path / "top-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: top\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[bench.metrics]\npeak = top_metric:peak\n")
    monkeypatch.syspath_prepend(tmp_path)
    errors = bench.score(U, U, metrics=["peak", "top_metric.py:top"])
    assert_allclose(errors[["peak", "top"]].T, [U.max((2, 3)).mean(0)] * 2, rtol=1e-6)
    assert "The largest value." in cli("list metrics").out
    for reference, cause in {"top_metric.py:pek": "'peak'", "top_metric.py:clash": "taken", "no.py:a": "load"}.items():
        with pytest.raises(bench.UsageError, match=cause):
            bench.score(U, U, metrics=reference)


class Habits(bench.Model):
    name = "habits"

    def __init__(self, habit):
        super().__init__(problem_on((8,)), None)
        self.habit, self.weight, self.calls, self.made = habit, nn.Parameter(torch.tensor(0.5)), 0, None

    def advance(self, state, params):
        self.calls += 1
        return self.habit(self, state)


def without_gradient(model, state):
    with torch.no_grad():
        return model.weight * state


def by_autograd(model, state):
    with torch.enable_grad():
        state = state if state.requires_grad else state.requires_grad_()
        return torch.autograd.grad((model.weight * state**2).sum() / 2, state, create_graph=True)[0]


def lazily(model, state):
    model.made = torch.ones_like(state[0]) if model.made is None else model.made
    return model.weight * model.made * state


HABITS = {
    "no_grad": (without_gradient, False),
    "numpy": (lambda model, state: torch.from_numpy(state.numpy() * model.weight.item()), False),
    "exit": (lambda model, state: sys.exit() if torch.is_grad_enabled() else model.weight * state, False),
    "in place": (lambda model, state: state.mul_(model.weight), True),
    "autograd": (by_autograd, True),
    "lazy": (lazily, True),
    "random": (lambda model, state: model.weight * state + 1e-9 * torch.randn_like(state), True),
}


@pytest.mark.parametrize(("habit", "has_gain"), HABITS.values(), ids=HABITS)
def test_a_model_that_halves_its_state_is_scored_whatever_its_habits(habit, has_gain):
    model, values = Habits(habit), U[:, :1] * 0.5 ** np.arange(6, dtype=np.float32)[:, None, None]
    before, data = values.copy(), trajectories(values)
    assert scored(model, data).curves["rel_l2"].max() < 1e-6
    calls, random_state = model.calls, torch.get_rng_state()
    assert diagnose(model, data, 3) == ({"gain": pytest.approx(0.5, rel=1e-3)} if has_gain else {}, {})
    assert cost.step_flops(model, data) == 0
    assert (model.calls, model.weight.grad) == (calls, None)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert_array_equal(values, before)
    if habit is lazily:  # what it made during evaluation still serves training
        model(torch.ones(1, 1, 8)).sum().backward()
        assert model.weight.grad == 8


def test_the_gain_of_a_sampler_is_not_its_noise():
    model = Habits(lambda model, state: model.weight * state + torch.randn_like(state))
    assert diagnose(model, trajectories(U), 3)[0] == {"gain": pytest.approx(0.5, rel=1e-3)}


def test_a_state_that_is_a_tuple_loses_only_the_latent_diagnostics():
    class Pair(Habits):
        latent = True

        def encode(self, field, params):
            return field, 2 * field

        def decode(self, state):
            return state[1] - state[0]

    model = Pair(lambda model, state: (model.weight * state[0], model.weight * state[1]))
    assert diagnose(model, trajectories(U), 3) == ({"gain": pytest.approx(0.5, rel=1e-3)}, {})
    assert_allclose(scored(model, U).curves["mae"][0], np.abs(0.5 * U[:, 0] - U[:, 1]).mean(), rtol=1e-6)


def test_costs_that_cannot_be_measured_are_left_empty():
    model = Habits(lambda model, state: sys.exit())
    assert np.isnan([cost.step_flops(model, trajectories(U)), cost.latency(model, trajectories(U))]).all()
