"""Problems that can be learned only with what the harness gives a model: inputs, a history, a mask, a third axis."""

from pathlib import Path

import numpy as np
import pytest
import xarray

import bench
from bench.store.results import Results

X = 2 * np.pi * np.arange(16) / 16
PLAIN = """
from torch import nn
class Plain(nn.Sequential):
    def __init__(self, in_channels, out_channels):
        first = nn.Conv1d(in_channels, 32, 3, padding=1, padding_mode="circular")
        super().__init__(first, nn.GELU(), nn.Conv1d(32, out_channels, 1))
"""
both_kinds = pytest.mark.parametrize("model", ["fno", "plain.py:Plain"])


def smooth(seed, *shape):
    """Random sums of the first two modes, (*shape, x)."""
    a, b, c, d = np.random.default_rng(seed).standard_normal((4, *shape, 1))
    return (a * np.sin(X) + b * np.cos(X) + c * np.sin(2 * X) / 2 + d * np.cos(2 * X) / 2) / 2


def share_left(model, arrays, overrides=(), **how):
    """The model's one-step error over that of persistence."""
    Path("plain.py").write_text(PLAIN)
    np.savez("data.npz", **arrays)
    settings = {"train": 200, "test": 20, "batch": 16, "fno.modes": 8, "output": "increment", **dict(overrides)}
    common = {"scale": "smoke", "data": "data.npz", "axes": "ntx", "periodic": True, "steps": 200}
    errors = bench.run(models=[model, "persistence"], overrides=settings, **common, **how).rmse
    return errors[0] / errors[1]


@both_kinds
def test_a_speed_field_is_learned_only_by_a_model_that_is_given_it(cli, model):
    speed, frames = smooth(0, 200), [smooth(1, 200)]
    for _ in range(4):
        frames.append(frames[-1] - 0.2 * speed * (np.roll(frames[-1], -1, 1) - np.roll(frames[-1], 1, 1)))
    u = np.stack(frames, 1)
    assert share_left(model, {"u": u, "speed": speed}, key="u") < 0.35
    assert share_left(model, {"u": u}) > 0.7


@both_kinds
def test_a_forced_problem_is_learned_only_with_its_forcing(cli, model):
    force = smooth(0, 200, 5)
    u = smooth(1, 200, 1) + 0.1 * (force.cumsum(1) - force)  # the force at a frame drives the step from it
    assert share_left(model, {"u": u, "f": force}, key="u", forcing="f") < 0.1
    assert share_left(model, {"u": u}) > 0.9


@both_kinds
def test_an_oscillator_needs_two_frames(cli, model):
    time = 0.3 * np.arange(6)[:, None]
    u = smooth(0, 200, 1) * np.cos(time) + smooth(1, 200, 1) * np.sin(time)
    assert share_left(model, {"u": u}, {"history": 2}) < 0.1
    assert share_left(model, {"u": u}) > 0.9


def test_methods_with_different_histories_have_the_same_targets(cli):
    u = np.arange(1.0, 10)[:, None] ** 2 + smooth(0, 10, 1)  # frame t is (t + 1)², plus what never changes
    np.save("u.npy", u)
    models = "--model persistence --model fno --model afno"
    assert cli("run --scale smoke --data u.npy --axes ntx", models, "--jobs 1 --set fno.history=4").code == 0
    study = Results([Path("results")]).study("long-horizon")
    assert {(cell.case.start, cell.curve("rmse").shape) for cell in study.cells.values()} == {(3, (1, 5))}
    assert study.cells["u", "persistence"].curve("rmse")[0] == pytest.approx(np.arange(5, 10) ** 2 - 16)


def test_what_masked_cells_hold_changes_neither_training_nor_a_score(cli):
    u, scores = smooth(0, 10, 1) + 0.1 * smooth(1, 10, 6), []
    u[..., 3:6] = np.nan
    for name, fill in {"low": -9999.0, "high": 1e20}.items():
        xarray.Dataset({"u": (("sample", "time", "x"), u)}).to_netcdf(
            f"{name}.nc", encoding={"u": {"_FillValue": fill}}
        )
        table = bench.run(scale="smoke", data=f"{name}.nc", models=["fno", "afno", "persistence"])
        scores.append(table[["rel_l2", "rel_h1", "vrmse", "crmse"]].to_numpy())
    np.testing.assert_array_equal(*scores)
    test = u[-2:][..., ~np.isnan(u[0, 0])]
    assert table.mae[2] == pytest.approx(np.abs(np.diff(test, axis=1)).mean())
    statistics = bench.load_model("fno", "high").problem.statistics
    assert (statistics.mean[0], statistics.std[0]) == pytest.approx((np.nanmean(u[:4]), np.nanstd(u[:4])))


def test_a_wave_is_learned_on_an_odd_grid_of_three_unequal_axes(cli):
    x, y, z = np.meshgrid(*(np.arange(points) / points for points in (7, 5, 9)), indexing="ij")
    phases = np.random.default_rng(0).random((20, 1)) + 0.05 * np.arange(5)
    np.save("wave.npy", np.sin(2 * np.pi * (x + 2 * y - z - phases[..., None, None, None])))
    models = ["fno", "uno", "afno", "persistence"]
    settings = {"train": 16, "grid": 9, "fno.steps": 100}
    table = bench.run(scale="smoke", data="wave.npy", axes="ntxyz", periodic=True, models=models, overrides=settings)
    errors = table.set_index("model").rel_l2
    assert errors["persistence"] == pytest.approx(2 * np.sin(0.05 * np.pi))
    assert errors["fno"] < errors["persistence"] / 10
    assert np.isfinite(errors).all()


def test_a_3d_request_that_cannot_fit_gets_one_line(cli, empty_cache):
    Path("wide.py").write_text(PLAIN.replace("Conv1d", "Conv3d").replace("32", "4096"))
    for model in ("fno --set width=256", "wide.py:Plain"):
        assert cli("run --dry-run --pde ns-3d --set batch=4096 --model", model).refused("GiB", "smaller batch")
    assert not list(empty_cache.glob("*/*"))
