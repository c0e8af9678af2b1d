"""The ways in which people arrange splits, runs and coordinates in files and folders."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from own_data import everything, material, opened, telling, values, waves, write_h5
from scipy.io import savemat

from bench.data.readers import hdf5_arrays

U, T, X = telling(), 0.1 * np.arange(7), np.arange(12) / 12
FIELD = U[:, :, 0]


def assert_split(found, train):
    assert_array_equal(values(found.train), U[:train])
    assert_array_equal(values(found.test), U[train:])


def test_named_splits_come_before_pdebenchs_rule(cli):
    write_h5("a_Train.h5", {"tensor": FIELD[:6], "x-coordinate": X})
    assert_array_equal(values(material("a_Train.h5").test), U[:1])
    write_h5("a_Test.h5", {"tensor": FIELD[6:], "x-coordinate": X})
    assert_split(material("a_Train.h5"), 6)


def test_folders_outrank_file_names_and_may_be_links(cli):
    for folder in ("data/train", "elsewhere"):
        Path(folder).mkdir(parents=True)
    np.save("data/train/test_case_1.npy", U[:6])
    np.save("elsewhere/test_case_2.npy", U[6:])
    Path("data/test").symlink_to("../elsewhere")
    Path("data/train/back").symlink_to("..")
    Path("data/train/twice.npy").symlink_to("test_case_1.npy")
    assert_split(material("data", axes="ntcx"), 6)


def test_a_test_file_is_not_trained_on_for_want_of_a_training_file(cli):
    np.save("a.npy", U[:6])
    np.save("a_test.npy", U[6:])
    assert cli("run --dry-run --data . --axes ntcx").refused("a.npy", "no split")


@pytest.mark.parametrize("names", [("train", "test"), ("u_train", "u_test"), ("Training/u", "Test/u")])
def test_splits_within_a_file(cli, names):
    write_h5("a.h5", {names[0]: U[:6], names[1]: U[6:]})
    assert_split(material("a.h5", axes="ntcx"), 6)
    assert_array_equal(everything(opened("a.h5", axes="ntcx", key=names[1])), U[6:])


def test_a_group_for_each_run(cli):
    runs = {f"run{3 * row}": {"nu": row} for row in range(len(U))}
    write_h5("a.h5", {f"{run}/u": u for run, u in zip(runs, FIELD, strict=True)} | {"t": T, "x": X}, runs)
    found = material("a.h5", key="u")
    assert_split(found, 8)
    assert "models are given nu" in found.notes


def test_a_matlab_struct(cli):
    savemat("a.mat", {"data": {"u": FIELD, "t": T, "x": X}})
    assert_array_equal(everything(opened("a.mat")), U)


def test_results_among_the_data_are_not_data(cli):
    np.save("a.npy", waves())
    for _ in range(2):
        assert cli("run --scale smoke --jobs 1 --model persistence --data . --axes ntx").code == 0


@pytest.mark.parametrize(("indexing", "axes"), [("xy", "ntyx"), ("ij", "ntxy")])
def test_square_meshes_show_their_order(cli, indexing, axes):
    x, y = np.meshgrid(X, X, indexing=indexing)
    np.savez("a.npz", u=telling(grid=(12, 12))[:, :, 0], t=T, X=x, Y=y)
    assert opened("a.npz").parts[0].fields[0].axes == axes


def test_a_grid_in_attributes(cli):
    write_h5("a.h5", {"u": U}, {"u": {"axes": "ntcx", "dx": 0.5, "nx": 12, "x": np.linspace(0, 6, 12)}})
    assert (opened("a.h5").stated_lengths, opened("a.h5").params) == ([6], {})
    write_h5("a.h5", {"u": U}, {"u": {"axes": "ntcx", "dx": 0.5, "x": np.cos(np.pi * X)}})
    assert cli("run --dry-run --data a.h5").refused("irregular")


def test_packed_values_are_unpacked(cli):
    write_h5("a.h5", {"u": U.astype(np.int16)}, {"u": {"scale_factor": 0.25, "add_offset": 3.0}})
    assert_array_equal(everything(opened("a.h5", axes="ntcx")), U / 4 + 3)


def test_a_number_that_only_tells_the_splits_apart_is_not_given_to_models(cli):
    np.savez("a_train.npz", u=U[:6], samples=6)
    np.savez("a_test.npz", u=U[6:], samples=4)
    assert material("a_train.npz", axes="ntcx").train.problem().params == ()


def test_a_prediction_that_starts_late_is_not_scored_as_step_one(cli):
    np.savez("truth.npz", u=U, t=T, axes="ntcx")
    np.savez("late.npz", u=U[:, 3:], t=T[3:], axes="ntcx")
    assert cli("score late.npz truth.npz").refused("starts at frame 3", "--start")


def test_the_grids_of_many_groups_are_read_in_one_pass(cli, monkeypatch):
    sample = {"data": FIELD[0, ..., None], "grid/x": X, "grid/t": T}
    write_h5("a.h5", {f"{row:04}/{name}": array for row in range(50) for name, array in sample.items()})
    openings, original = [], hdf5_arrays._opened
    monkeypatch.setattr(hdf5_arrays, "_opened", lambda path, **how: openings.append(path) or original(path))
    assert len(opened("a.h5").rows) == 50
    assert len(openings) < 20
