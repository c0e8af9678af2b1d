"""Long-run statistics, against values that are known."""

import math

import numpy as np
import pytest
import torch
from scoring_tools import model_of, normal, problem_on, trajectories

import bench
from bench.core.problem import Statistics
from bench.evaluation import cost, long_run, time_averages
from bench.evaluation.long_run import model_runs
from bench.evaluation.time_averages import Averager

UNITS = Statistics(mean=(0,), std=(1,), increment=(1,))


def averages(values, dt=1.0):
    averager = Averager(problem_on(values.shape[3:], dt=dt), torch.device("cpu"))
    for block in torch.tensor(values).split(100, 1):
        averager.add(block)
    averager.end_series()
    return averager.averages()


def test_distances_of_shifted_scaled_and_raised_copies():
    values = normal(2, 200, 1, 6, 8)
    truth = averages(values)
    assert max(averages(np.roll(values, 3, -1)).distances(truth).values()) < 1e-10
    doubled = averages(2 * values).distances(truth)
    assert [doubled["spectrum_error"], doubled["spectrum_error_weighted"]] == pytest.approx([math.log10(4)] * 2)
    assert doubled["wasserstein"] == pytest.approx(np.abs(values).mean() / values.std(), rel=1e-4)
    for rise in (1e-3, 0.5, 20):  # less than a bin, and past the histogram's end
        raised = averages(values + rise).distances(truth)
        assert raised["wasserstein"] == pytest.approx(rise / values.std())
        assert max(raised["spectrum_error"], raised["autocorrelation_error"]) < 1e-9


def test_the_autocorrelation_time_of_an_autoregressive_series():
    values = normal(2, 5000, 1, 32)
    for frame in range(1, 5000):
        values[:, frame] += 0.8 * values[:, frame - 1]
    found = averages(values + np.linspace(-3, 3, 32), dt=0.5).autocorrelation_time  # a mean flow is no memory
    assert found == pytest.approx(0.5 * (1 + 0.8) / (1 - 0.8), rel=0.05)


def followed(step, steps, start=None, **more):
    model = model_of(step, (4,), **more)
    data = trajectories(np.random.default_rng(0).uniform(0.1, 0.2, (3, 3, 1, 4)) if start is None else start)
    return model_runs(model, data, model.problem.history - 1, UNITS, steps, 1e-6)


@pytest.mark.parametrize(
    ("step", "history", "exponent"),
    [
        (lambda x, inputs: 4 * x * (1 - x), 1, math.log(2)),  # the logistic map
        (lambda x, inputs: 1 - 1.4 * x**2 + 0.3 * inputs.past[:, 0], 2, 0.419),  # Hénon's map
        (lambda x, inputs: 0.5 * x + 0.1 * torch.randn_like(x), 1, math.log(0.5)),  # twins share their noise
        (lambda x, inputs: x, 1, 0),
    ],
)
def test_the_lyapunov_exponents_of_maps(step, history, exponent):
    assert followed(step, 600, history=history, dt=2.0).lyapunov == pytest.approx(exponent / 2, abs=0.01)


def test_a_run_that_diverges_has_its_time_and_infinite_distances():
    start = np.array([0, 1, 2**-4.0])[:, None, None, None] * np.ones((3, 3, 1, 4))
    runs = followed(lambda x, inputs: 2 * x, 50, start, dt=0.5)
    assert (runs.time_to_divergence, runs.diverged) == pytest.approx((0.5 * (50 + 3 + 7) / 3, 2 / 3))
    assert runs.scores(followed(lambda x, inputs: 4 * x * (1 - x), 50))["wasserstein"] == math.inf


def test_memory_does_not_grow_with_the_steps(monkeypatch):
    monkeypatch.setattr(time_averages, "SEGMENT", 4)
    monkeypatch.setattr(long_run, "BLOCK", 4)
    short, long = (cost.metered(lambda n=n: followed(lambda x, inputs: -x, n)).peak for n in (12, 36))
    assert long <= short


def test_the_solver_has_the_exponent_of_kuramoto_sivashinsky_and_stands_at_the_floor(cli):
    settings = {"rollout": 600, "grid": 96, "ks.points": 96, "ks.dt": 1, "ks.warm_up": 50, "ks.test_steps": 10}
    found = bench.run("statistics", scale="smoke", pdes="ks", models=["solver", "persistence"], overrides=settings)
    solver, persistence = (found.set_index("model").loc[name] for name in ("solver", "persistence"))
    # Edson, Bunder, Mattner and Roberts fit 0.093 − 0.94 (1 − 0.39) / L to the leading exponent.
    for key in ("lyapunov", "true_lyapunov", "floor_lyapunov"):
        assert solver[key] == pytest.approx(0.093 - 0.94 * 0.61 / 64, abs=0.01)
    for key in ("spectrum_error", "wasserstein", "autocorrelation_error"):
        both = solver[[key, f"floor_{key}"]]
        assert 0 < min(both) <= max(both) < persistence[key] / 2
    assert (solver.time_to_divergence, solver.long_run_diverged) == pytest.approx((600, 0))
    assert persistence.lyapunov == pytest.approx(0, abs=1e-4)
    lines = cli("table --table statistics").out.splitlines()
    assert [line.split("|")[2].strip() for line in lines if "stalled" in line] == ["*Persistence*"]
    floor = next(line for line in lines if "(floor)" in line)
    assert f"{solver.floor_wasserstein:.2E}" in floor


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("statistics --pde burgers-forced", "forcing"),
        ("statistics --data a.npy --axes ntx", "needs a PDE"),
        ("resolution --pde lorenz96", "lattice"),
    ],
)
def test_what_a_study_cannot_take_is_refused(cli, options, cause):
    np.save("a.npy", normal(10, 9, 16))
    assert cli("run --scale smoke --model persistence --suite", options).refused(cause)
