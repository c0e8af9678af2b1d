"""bench predict and bench score with ensembles, histories, inputs, masks and three axes."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal
from scoring_tools import normal

import bench
from bench.store.results import Results

U = normal(3, 8, 1, 12).cumsum(1)
MEMBERS = U[:, None, 1:] + 0.1 * normal(3, 4, 7, 1, 12, seed=1)
CODE = """
import torch
import bench


class Noisy(torch.nn.Conv1d):
    def __init__(self, in_channels, out_channels):
        super().__init__(in_channels, out_channels, 1)

    def forward(self, x):
        return super().forward(x) + 0.1 * torch.randn_like(x[:, :1])


def top(prediction, truth):
    return prediction.nan_to_num().flatten(1).amax(1)


peak = bench.Metric("peak", top, higher_is_better=True)
broken = bench.Metric("broken", lambda prediction, truth: 1 / 0)
"""


def same(cli, command, prediction, truth, **more):
    """Whether the command gives the errors that `bench.score` does."""
    reply = cli("score --out e.csv", command)
    assert reply.code == 0, reply.err
    expected = bench.score(prediction, truth, periodic=False, **more)
    pd.testing.assert_frame_equal(pd.read_csv("e.csv", index_col="step"), expected, check_dtype=False)
    return reply


def test_outside_ensembles(cli):
    np.save("t.npy", U)
    np.save("p.npy", MEMBERS)
    np.save("members_first.npy", MEMBERS[:, :, :, 0].swapaxes(0, 1))
    xarray.Dataset({"u": (("member", "sample", "time", "x"), MEMBERS[:, :, :, 0].swapaxes(0, 1))}).to_netcdf("p.nc")
    for files in ("p.npy t.npy", "members_first.npy t.npy --axes mntx", "p.nc t.npy"):
        reply = same(cli, files, MEMBERS, U[:, 1:])
        assert "4 members" in reply.err
        assert "crps" in reply.out


def test_masked_cells_and_inputs_in_the_truth_are_not_scored(cli):
    truth, guess = np.where(np.arange(12) % 5 > 0, U, np.nan), MEMBERS[:, 0]
    np.save("p.npy", np.where(np.isnan(truth[:, 1:]), 1e9, guess))
    np.save("t.npy", truth)
    fields = {"u": (("sample", "time", "x"), truth[:, :, 0]), "kappa": (("sample", "x"), normal(3, 12))}
    xarray.Dataset(fields).to_netcdf("t.nc", encoding={"u": {"_FillValue": -9999.0}})
    assert "Not scored: masked cells" in same(cli, "p.npy t.npy", guess, truth[:, 1:]).err
    assert "Not scored: kappa, masked" in same(cli, "p.npy t.nc", guess, truth[:, 1:]).err
    constant = 20 + normal(3, 1, 1, 12).repeat(8, 1)
    np.save("t.npy", np.concatenate([constant, U], 2))
    for prediction in (guess, np.concatenate([constant[:, 1:], guess], 2)):
        np.save("p.npy", prediction)
        same(cli, "p.npy t.npy", guess, U[:, 1:])


def test_three_axes(cli):
    truth = normal(2, 4, 2, 5, 6, 7)
    np.save("t.npy", truth)
    np.save("p.npy", guess := truth[:, None, 1:] + 0.1 * normal(2, 3, 3, 2, 5, 6, 7, seed=1))
    same(cli, "p.npy t.npy", guess, truth[:, 1:])


@pytest.mark.parametrize("start", [1, 3])
def test_a_prediction_from_a_history_is_never_scored_on_the_wrong_frames(cli, start):
    np.savez("t.npz", u=U, t=np.arange(8))
    np.save("p.npy", guess := MEMBERS[:, 0, start:])
    assert cli("score p.npy t.npz").refused(f"frame {start + 1} ", "--start")
    same(cli, f"p.npy t.npz --start {start}", guess, U[:, start + 1 :])
    assert cli("score p.npy t.npz --start 8").refused("8 frames")


@pytest.fixture
def trained(cli):
    """Data with every kind of input, a sampler that was trained on it with a history, and the test set."""
    u = np.where(np.arange(16) % 7 > 0, normal(10, 9, 16).cumsum(1), np.nan)
    np.savez("a.npz", u=u, kappa=normal(10, 16, seed=1), push=normal(10, 9, 16, seed=2), t=np.arange(9.0))
    Path("my.py").write_text(CODE)
    data = "--scale smoke --data a.npz --axes ntx --key u --static kappa --forcing push"
    models = "--model my.py:Noisy --model fno --set fno.history=3 --set Noisy.history=2 --set Noisy.members=3"
    reply = cli("run --jobs 1 --steps 2 --metric my.py:peak --metric my.py:broken", data, models)
    assert reply.code == 0, reply.err
    assert "broken failed for fno on a, and is left empty: ZeroDivisionError" in reply.err
    assert cli("data generate --recipe modern", data).code == 0
    with h5py.File("a-test.h5") as file:
        return {name: file[name][()] for name in ("u", "static", "forcing", "mask")}


def test_predict_and_score_with_every_input_give_the_benchmarks_own_numbers(cli, trained):
    steps = trained["u"].shape[1] - 3
    assert cli(f"predict a-test.h5 --model fno --steps {steps}").code == 0
    assert cli("score prediction.h5 a-test.h5 --out e.csv").code == 0
    assert cli(f"predict a-test.h5 --model fno --steps {steps} --out p.npy").code == 0
    assert cli("score p.npy a-test.h5 --name again --metric my.py:peak").code == 0
    cells = Results([Path("results")]).studies()[0].cells
    for metric in ("rel_l2", "rel_h1", "peak"):
        assert_allclose(cells["a", "again"].curve(metric), cells["a", "fno"].curve(metric), rtol=1e-5)
    assert_allclose(pd.read_csv("e.csv").rel_l2, cells["a", "fno"].curve("rel_l2")[0], rtol=1e-5)
    assert cells["a", "again"].results[0].settings["higher_is_better"] == ["peak"]
    assert np.isfinite(cells["a", "Noisy"].curve("crps")).all()

    # An ensemble repeats with its seed, and joins the table only from the case's own start.
    sampler = f"predict a-test.h5 --model my.py:Noisy --steps {steps} --members 4"
    for options in ("--out first.npy", "--out again.npy", "--out other.npy --noise-seed 1", "--out early.h5"):
        assert cli(sampler, options).code == 0
    first, again, other = (np.load(f"{name}.npy") for name in ("first", "again", "other"))
    assert_array_equal(first, again)
    assert np.nanmin(np.abs(first - other)) > 0 < np.nanmin(first.std(1))
    assert_array_equal(np.isnan(first[:, 0, 0, 0]), ~trained["mask"])
    assert cli("score early.h5 a-test.h5 --name mine").refused("from frame 3", "starts at frame 2")
    for out in ("late.h5", "late.npz"):
        assert cli(sampler, "--start 2 --out", out).code == 0
        assert "4 members" in cli("score", out, "a-test.h5 --name mine").err

    # Whatever the file lacks is named.
    u = np.where(trained["mask"][:, None], trained["u"][:, :, 0], np.nan)
    whole = {"u": u, "kappa": trained["static"][:, 0], "push": trained["forcing"][:, :, 0]}
    np.savez("renamed.npz", u=u, k=whole["kappa"], f=whole["push"])
    assert cli(f"predict renamed.npz --model fno --steps {steps} --static k --forcing f --out q.npy").code == 0
    assert_array_equal(np.load("q.npy"), np.load("p.npy"))
    for changes, options, cause in [
        ({"kappa": None}, "", "static field kappa"),
        ({"push": None}, "", "forcing field push"),
        ({"u": np.nan_to_num(u)}, "", "masked cells"),
        ({"u": u[:, :2], "push": whole["push"][:, :2]}, "", "starts from 3 frames"),
        ({}, "--start 1", "at least 2"),
        ({}, "--start 3", "need the forcing"),
    ]:
        np.savez("lacking.npz", **{name: values for name, values in (whole | changes).items() if values is not None})
        assert (reply := cli(f"predict lacking.npz --model fno --steps {steps}", options)).refused(cause), reply.err


def test_the_metric_of_the_docs(cli):
    page = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text()
    Path("my_metric.py").write_text(page.split("```python")[1].split("```")[0])
    assert cli("run --scale smoke --jobs 1 --pde burgers --model solver --metric my_metric.py:peak").code == 0
    Path("my_metric.py").unlink()
    assert cli("table --metric peak --out t.csv").code == 0
    assert 0 < pd.read_csv("t.csv").peak.item() < 0.01
