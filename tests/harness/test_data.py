import h5py
import numpy as np
import pytest
import torch

import bench
from bench.core.problem import Problem
from bench.core.registry import PDES, equation
from bench.core.scaling import Scaling
from bench.core.trajectories import Trajectories
from bench.data import simulation, statistics, windows
from bench.data.simulation import Simulation

CPU = torch.device("cpu")


def source(name="burgers", count=3, split="train", steps=4, variants=({},), points=32):
    equations = tuple(equation(name, values) for values in variants)
    return Simulation(name=name, split=split, count=count, steps=steps, equations=equations, points=points)


def values_of(recipe, cache):
    data = recipe.open(cache, CPU)
    return np.stack([data.read(index, 0, data.frames) for index in range(data.count)])


def in_memory(values):
    params = np.arange(len(values), dtype=float)[:, None]
    return Trajectories(*values.shape[:2], params, lambda i, start, end: values[i, start:end])


def scaling_for(values):
    found = statistics.measure(in_memory(values))
    shape = {"channels": values.shape[2], "grid": values.shape[3:], "lengths": (1,), "periodic": (True,), "dt": 1}
    return Scaling(Problem(**shape, statistics=found))


@pytest.mark.parametrize("name", ["burgers", "ks", "swe"])
def test_trajectory_i_does_not_depend_on_how_many_are_made_or_at_once(name, tmp_path, monkeypatch):
    many = values_of(source(name, 5), tmp_path)
    monkeypatch.setattr(simulation, "fields_per_pass", lambda *_, **__: 1)
    np.testing.assert_allclose(values_of(source(name, 2, steps=2), tmp_path), many[:2, :3], rtol=1e-6, atol=1e-9)


def test_the_splits_share_no_trajectory(tmp_path):
    starts = np.concatenate([values_of(source(split=split), tmp_path)[:, 0, 0] for split in ("train", "valid", "test")])
    assert len(np.unique(starts, axis=0)) == 9


def test_stored_frames_lie_at_the_stored_times_and_points(tmp_path):
    recipe = source("burgers-weak", 1, steps=40, variants=({"nu": 0.3, "dt": 0.05, "length": 5.0},))
    recipe.write(tmp_path / "data.h5", CPU)
    with h5py.File(tmp_path / "data.h5") as file:
        u, t, x = file["u"][0, :, 0], file["t"][()], file["x"][()]
        assert (file.attrs["format"], file.attrs["version"], file["u"].attrs["axes"]) == ("afno-bench", 1, "ntcx")
    k = 2 * np.pi * np.fft.rfftfreq(32, x[1] - x[0])
    heat = np.fft.irfft(np.fft.rfft(u[0]) * np.exp(-0.3 * k**2 * t[:, None]))  # at this amplitude, the exact solution
    assert np.linalg.norm(u - heat) < 1e-5 * np.linalg.norm(heat)


def test_a_varied_coefficient_changes_the_data_and_is_told_to_the_models(tmp_path):
    mixed = source(count=4, variants=({"nu": 0.01}, {"nu": 0.1}))
    plain, varied = values_of(source(count=4), tmp_path), values_of(mixed, tmp_path)
    assert [np.allclose(a, b, atol=1e-6) for a, b in zip(plain, varied, strict=True)] == [True, False, True, False]
    params = torch.tensor(mixed.open(tmp_path, CPU).params)
    assert params.flatten().tolist() == [0.01, 0.1, 0.01, 0.1]
    assert Scaling(mixed.problem()).conditions(params, varying_only=True)[0].tolist() == pytest.approx([-1, 1, -1, 1])


@pytest.mark.parametrize(
    ("name", "measure", "expected", "slack"),
    [
        ("burgers", lambda u: u.abs().amax((1, 2)), 1, 1e-12),
        ("burgers", lambda u: torch.fft.rfft(u)[..., 5:].abs().amax((1, 2)), 0, 1e-9),
        ("burgers-weak", lambda u: u.square().mean((1, 2)).sqrt(), 7.5e-6, 1e-15),
        ("allen-cahn-weak", lambda u: u.square().mean((1, 2)).sqrt(), 7.5e-6, 1e-15),
        ("ns", lambda u: u.square().mean().sqrt(), 0.262, 0.015),
        ("swe", lambda u: u[:, 0].mean(), 1 + 4 * 0.0625 * 2 * np.pi * (7 / 12) / (2 * np.pi) ** 2, 2e-3),
        ("cgl", lambda u: u.square().sum(1).mean((1, 2)).sqrt(), 0.7, 1e-12),
    ],
)
def test_initial_states_follow_the_protocol(name, measure, expected, slack):
    pde = PDES.get(name).cls()
    starts = torch.stack([simulation.initial(pde, "train", index) for index in range(64)])
    assert (measure(starts) - expected).abs().max() <= slack


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("burgers", {"dt": 1.0, "substeps": 1}, "blows up|not resolved"),
        ("burgers", {"nu": 1e-3, "dt": 0.1, "substeps": 8, "points": 64}, "not resolved"),
        ("allen-cahn", {"epsilon": 0, "gamma": 0}, "does not change"),
    ],
)
def test_data_is_screened_and_a_bad_set_is_not_kept(name, values, message, tmp_path):
    with pytest.raises(bench.UsageError, match=message):
        source(name, steps=20, variants=(values,)).open(tmp_path, CPU)
    assert not list(tmp_path.glob("data/[!.]*/*"))


@pytest.mark.parametrize(
    ("mean", "spread", "dtype"), [(1e6, 1, np.float64), (1e6, 1, np.float32), (0, 1e-6, np.float32)]
)
def test_any_offset_and_amplitude_normalise_beside_a_constant_channel(mean, spread, dtype, monkeypatch):
    monkeypatch.setattr(statistics, "BLOCK", 200)
    values = (mean + spread * np.random.default_rng(0).normal(size=(6, 9, 2, 32))).astype(dtype)
    values[:, :, 1] = 0.1
    scaling = scaling_for(values)
    seen = scaling.normalise(torch.tensor(values).flatten(0, 1))
    assert (seen[:, 0].mean().item(), seen[:, 0].std(correction=0).item()) == pytest.approx((0, 1), abs=0.04)
    assert seen[:, 1].abs().max() == 0
    exact = values[:, :, 0].astype(float)
    assert scaling.std[0].item() == pytest.approx(exact.std())
    assert scaling.increment[0].item() == pytest.approx(np.sqrt(np.mean(np.diff(exact, axis=1) ** 2)) / exact.std())


@pytest.mark.parametrize("resident", [0, 1 << 30])
def test_an_epoch_is_one_window_of_consecutive_frames_from_each_trajectory(resident, monkeypatch):
    monkeypatch.setattr(windows, "RESIDENT", resident)
    values = np.broadcast_to((100 * np.arange(6)[:, None] + np.arange(9.0))[..., None, None], (6, 9, 1, 4))
    scaling = scaling_for(values)
    batches = windows.Windows(in_memory(values), scaling, batch=3, horizon=5, seed=1)
    frames, params = (torch.cat([getattr(batches[step], name) for step in range(40)]) for name in ("frames", "params"))
    numbers = scaling.restore(frames)[:, :, 0, 0].round()
    assert (numbers.diff() == 1).all()
    assert torch.equal(numbers[:, :1] // 100, params)
    assert (params.view(-1, 6).sort().values == torch.arange(6)).all()
    assert set((numbers[:, 0] % 100).tolist()) == {0, 1, 2, 3}
    later = batches[700].frames
    assert torch.equal(windows.Windows(in_memory(values), scaling, 3, 5, seed=1)[700].frames, later)
    assert not torch.equal(windows.Windows(in_memory(values), scaling, 3, 5, seed=2)[700].frames, later)
