"""bench data generate, bench predict and bench score."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from own_data import cells, waves

import bench
from bench.predictions.trained import find_weights

U = waves(n=3, t=8)[:, :, None]
GUESS = U + 0.01 * np.random.default_rng(0).normal(size=U.shape)
WITH_INPUT = np.concatenate([U[:, :1], GUESS[:, 1:]], 1)
REBUILT = np.concatenate([U[:, :1] + 1e-4, GUESS[:, 1:]], 1)  # an autoencoder's version of the input


@pytest.fixture
def truth(cli):
    """A trained Burgers case, and its exported test set."""
    assert cli("run --scale smoke --jobs 1 --pde burgers --model afno --model fno --model persistence").code == 0
    assert cli("data generate --scale smoke --pde burgers").out.strip() == "burgers-test.h5"
    with h5py.File("burgers-test.h5") as file:
        return file["u"][()]


def test_generate_predict_and_score_give_the_benchmarks_own_numbers(cli, truth):
    assert cli("predict burgers-test.h5 --model afno --steps 12").code == 0
    assert cli("score prediction.h5 burgers-test.h5 --name again --out e.csv").code == 0
    ours, again = cells()["burgers", "afno"], cells()["burgers", "again"]
    assert again.model.role == "extra"
    for metric in ours.results[0].metrics:
        assert_allclose(again.curve(metric), ours.curve(metric), rtol=1e-5, atol=1e-9)
    assert_allclose(pd.read_csv("e.csv").rel_h1, ours.curve("rel_h1")[0], rtol=1e-5)
    assert cli("table --table long-horizon --out t.csv").code == 0
    assert "again" in set(pd.read_csv("t.csv").model)


def test_predict_at_other_resolutions_and_times(cli, truth):
    u0 = np.sin(np.arange(96) * 2 * np.pi / 96)
    shutil.copy(find_weights("afno", None, 0, Path("results")), "afno.safetensors")
    expected = bench.load_model("afno").rollout(torch.tensor(u0)[None, None], times=[0.005, 0.03], params={"nu": 0.5})
    for state in (u0, u0[None], u0[None, None], np.append(u0, u0[0])):
        np.save("u0.npy", state)
        assert cli("predict u0.npy --weights afno.safetensors --times 0.005,0.03 --param nu=0.5 --out p.npz").code == 0
        with np.load("p.npz") as file:
            assert_array_equal(file["u"], expected)
            assert file["t"].tolist() == [0.005, 0.03]


def test_predict_refuses(cli, truth):
    np.save("u0.npy", truth[:, 0])
    np.save("two.npy", truth[:, 0].repeat(2, 1))
    np.save("nan.npy", truth[:, 0] * np.nan)
    np.savez("box.npz", u=truth[0, 0, 0], x=np.arange(32) / 32)
    for options, cause in {
        "u0.npy --model fno --times 0.005": "whole frames",
        "u0.npy --model fno": "--steps or --times",
        "u0.npy --steps 2": "--model",
        "u0.npy --model afno --times 0.2,0.1": "rising",
        "u0.npy --model afno --times soon": "numbers",
        "u0.npy --model afno --steps 2 --param mu=1": "'mu'",
        "u0.npy --model afno --steps 2 --seed 3": "seeds 0",
        "u0.npy --model afno --steps 2 --out ./u0.npy": "never overwritten",
        "u0.npy --model afno --steps 2 --out p.txt": ".npy",
        "two.npy --model afno --steps 2": "channels",
        "nan.npy --model afno --steps 2": "NaN",
        "box.npz --model afno --steps 2": "box",
    }.items():
        assert (reply := cli("predict", options)).refused(cause), (options, reply.err)
    assert not Path("prediction.h5").exists()
    assert_array_equal(np.load("u0.npy"), truth[:, 0])


def test_own_data_from_training_to_an_outside_row(cli):
    np.savez("a.npz", u=waves(), nu=np.linspace(1, 2, 10))
    data = "--scale smoke --data a.npz --axes ntx --periodic"
    assert cli("run --jobs 1 --model fno", data).code == 0
    assert cli("data generate --out a.npz", data).refused("never overwritten")
    assert cli("data generate", data).code == 0
    np.save("u0.npy", waves()[:, 0])
    assert cli("predict u0.npy --model fno --steps 8").refused("--param nu=")
    assert cli("predict a-test.h5 --model fno --steps 8").code == 0
    assert cli("score prediction.h5 a-test.h5 --name again").code == 0
    assert_allclose(cells()["a", "again"].curve("rmse"), cells()["a", "fno"].curve("rmse"), rtol=1e-6)


def scored(cli, prediction, truth, options="", timed=False):
    np.save("p.npy", prediction)
    np.savez("t.npz", u=truth, **({"t": np.arange(truth.shape[1])} if timed else {}))
    return cli("score p.npy t.npz --out e.csv", options)


@pytest.mark.parametrize(
    ("prediction", "truth", "options", "timed", "steps"),
    [
        (GUESS[:, 1:], U, "", False, 7),
        (WITH_INPUT, U, "", False, 7),
        (GUESS[:, 1:], U[:, 1:], "", False, 7),
        (GUESS[:, 1:, 0], U, "", False, 7),
        (GUESS[:, 1:4], U, "", True, 3),
        (WITH_INPUT[:, :4], U, "", True, 3),
        (GUESS[:, 1:, 0].T, U[:, :, 0], "--axes xtn --truth-axes ntx", False, 7),
        (REBUILT, U, "--input-frame both", False, 7),
        (WITH_INPUT, U[:, 1:], "--input-frame prediction", False, 7),
    ],
)
def test_the_input_frame_is_never_scored(cli, prediction, truth, options, timed, steps):
    assert (reply := scored(cli, prediction, truth, options, timed)).code == 0, reply.err
    expected = bench.score(GUESS[:, 1 : steps + 1], U[:, 1 : steps + 1], periodic=False)
    pd.testing.assert_frame_equal(pd.read_csv("e.csv", index_col="step"), expected, check_dtype=False)
    assert f"{expected.rel_l2[1]:.3e}" in reply.out


@pytest.mark.parametrize("frames", [7, 8])
def test_persistence_is_not_mistaken_for_the_input_frame(cli, frames):
    assert scored(cli, U[:, :1].repeat(frames, 1), U).code == 0
    assert_allclose(pd.read_csv("e.csv").mae, np.abs(U[:, 1:] - U[:, :1]).mean((0, 2, 3)))


@pytest.mark.parametrize(
    ("prediction", "truth", "timed", "cause"),
    [
        (REBUILT, U, False, "--input-frame"),
        (GUESS, U, True, "--input-frame"),
        (WITH_INPUT[:, :-1], U, True, "--input-frame"),
        (REBUILT[:, :-1], U, True, "--input-frame"),
        (WITH_INPUT, U[:, 1:], False, "--input-frame"),
        (GUESS[:, 1:4], U, False, "--input-frame"),
        (GUESS[:2, 1:], U, False, "must agree"),
        (GUESS[:, 1:, :, ::2], U, False, "must agree"),
        (GUESS[:, 1:, 0], U[:, :, 0], False, "--truth-axes"),
        (GUESS[:, 1:], U * np.where(np.arange(8) == 5, np.nan, 1)[:, None, None], False, "NaN"),
    ],
)
def test_doubt_is_refused(cli, prediction, truth, timed, cause):
    assert (reply := scored(cli, prediction, truth, timed=timed)).refused(cause), reply.err


def test_a_prediction_that_blows_up_is_diverged(cli):
    prediction = GUESS[:, 1:].copy()
    prediction[0, 4:] = np.nan
    assert scored(cli, prediction, U).code == 0
    errors = pd.read_csv("e.csv")
    assert_allclose(errors.diverged, [0] * 4 + [1 / 3] * 3)
    assert np.isinf(errors.rel_l2[4:]).all()


def test_only_the_test_set_reaches_the_tables(cli, truth):
    np.save("p.npy", truth[:, :1].repeat(12, 1))
    np.save("short.npy", 0.9 * truth[:, 1:5])
    shutil.copy("burgers-test.h5", "edited.h5")
    with h5py.File("edited.h5", "r+") as file:
        file["u"][1, 12, 0, 5] += 1e-3
    assert cli("score p.npy edited.h5 --name mine").refused("not the test set")
    assert cli("score short.npy burgers-test.h5 --name mine").refused("all 12 steps")
    assert cli("score p.npy burgers-test.h5 --name FNO").refused("--name")
    assert cli("score p.npy burgers-test.h5 --name mine --results elsewhere").refused("no results")
    assert ("burgers", "mine") not in cells()
    np.save("bare.npy", truth)
    assert cli("score p.npy bare.npy --name mine").code == 0
    assert_allclose(cells()["burgers", "mine"].curve("rmse"), cells()["burgers", "persistence"].curve("rmse"))
    np.save("p.npy", truth[:, 1:])
    assert cli("score p.npy burgers-test.h5 --name mine").code == 0
    assert not cells()["burgers", "mine"].curve("rmse").any()
