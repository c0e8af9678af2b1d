"""Static fields, forcing and masks in files."""

import h5py
import numpy as np
import pytest

from bench.core.problem import Problem
from bench.data import export, hdf5

BOX = {"channels": 1, "grid": (6, 5), "lengths": (1, 1), "periodic": (True, True), "dt": 0.5}


@pytest.mark.parametrize("suffix", [".h5", ".npz"])
def test_an_export_holds_the_inputs(tmp_path, suffix):
    rng, path = np.random.default_rng(0), tmp_path / f"out{suffix}"
    u, forcing, static = rng.random((3, 4, 1, 6, 5)), rng.random((3, 4, 2, 6, 5)), rng.random((1, 1, 6, 5))
    mask = rng.random((3, 6, 5)) > 0.2
    problem = Problem(**BOX, static=("kappa",), forcing=("f", "g"), mask=True)
    pieces = [
        hdf5.Piece(slice(0, 3), 0, u[:, :2], static, forcing[:, :2], mask),
        hdf5.Piece(slice(0, 3), 2, u[:, 2:], forcing=forcing[:, 2:]),
    ]
    export.save(path, problem, ["u"], "test", np.zeros((3, 0)), np.arange(4) / 2, pieces, float)
    with np.load(path) if suffix == ".npz" else h5py.File(path) as file:
        for name, values in {"u": u, "forcing": forcing, "static": static.repeat(3, 0), "mask": mask}.items():
            np.testing.assert_array_equal(file[name][()], values)
        assert (file if suffix == ".npz" else file.attrs)["version"] == 2
    if suffix == ".h5":
        stored, data = hdf5.read(path)
        assert stored == problem
        np.testing.assert_array_equal(data.forcing(2, 1, 3), forcing[2, 1:3])
        np.testing.assert_array_equal(data.static(2), static[0])
        np.testing.assert_array_equal(data.mask(1), mask[1])


def test_a_file_without_inputs_keeps_the_first_version(tmp_path):
    piece = hdf5.Piece(slice(0, 1), 0, np.ones((1, 2, 1, 6, 5)))
    hdf5.write(tmp_path / "u.h5", Problem(**BOX), ["u"], "test", np.zeros((1, 0)), 2, [piece])
    with h5py.File(tmp_path / "u.h5") as file:
        assert (file.attrs["version"], set(file)) == (1, {"u", "t", "x", "y", "params"})
