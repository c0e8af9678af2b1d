"""Files that others made."""

import h5py
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_array_equal
from own_data import everything, material, opened, values
from scipy.io import loadmat

from bench.data.readers.opening import open_container


@pytest.mark.parametrize(
    ("name", "key", "points", "length", "dt", "reading"),
    [
        ("raissi_pinns/burgers_shock.mat", "usol", 255, 2, 0.01, {"periodic": True}),
        ("raissi_pinns/AC.mat", "uu", 512, 2, 0.005, {"periodic": True}),
        ("deephpms/burgers_sine.mat", "usol", 256, 16, 0.05, {"periodic": True}),
        ("deephpms/KS.mat", "usol", 511, 20, 0.2, {}),
    ],
)
def test_single_trajectories(reference, name, key, points, length, dt, reading):
    found, stored = opened(reference / name, **reading), loadmat(reference / name)[key]
    assert_array_equal(everything(found)[0, :, 0], stored[:points].T)
    assert (found.problem().lengths, found.problem().dt, found.periodic) == ((length,), dt, (True,))
    split = material(reference / name, {"grid": 512}, **reading)
    assert_array_equal(np.concatenate([values(split.train), values(split.test)], 1), everything(found))


def test_both_matlab_versions_give_one_array(reference):
    for name in ("testdouble_7.4_GLNX86.mat", "testhdf5_7.4_GLNX86.mat"):
        found = open_container(reference / "scipy" / name).values("testdouble")
        np.testing.assert_allclose(found, np.arange(9)[None] * np.pi / 4)


def test_the_wells_dummy_file(reference):
    path = reference / "the_well/dummy_well_data.hdf5"
    with h5py.File(path) as file:
        assert_array_equal(everything(opened(path)), np.moveaxis(file["t1_fields/field"][()], -1, 2))


def test_darcy_is_declined(reference, cli):
    assert cli("run --data", reference / "neuraloperator/darcy_test_16.pt").refused("steady")


def test_neuraloperator_burgers_is_trained_to_a_table(reference, cli):
    path = reference / "neuraloperator/burgers_train_16.pt"
    train, test = (
        torch.load(str(path).replace("_train_", f"_{s}_"), weights_only=True)["y"] for s in ("train", "test")
    )
    assert_array_equal(values(material(path, {"train": 1000}).train)[:, :, 0], train)
    models = "--model afno --model fno --model persistence --model solver"
    reply = cli("run --scale smoke --jobs 1 --dt 0.06 --periodic", models, "--data", path)
    assert reply.code == 0
    assert "solver was skipped on burgers_16: it needs the equation" in reply.err
    assert cli("table --table long-horizon --out errors.csv").code == 0
    table = pd.read_csv("errors.csv").dropna(subset="rel_l2")
    assert set(table.model) == {"afno", "fno", "persistence"}
    for row in table[table.model == "persistence"].itertuples():
        truth = test[:2, int(row.step)]
        assert row.rel_l2 == pytest.approx(
            ((test[:2, 0] - truth).norm(dim=1) / truth.norm(dim=1)).mean().item(), rel=1e-4
        )
