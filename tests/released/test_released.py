"""Each folder holds files that a release stored: `bench run --scale smoke --pde burgers`, and what came of it."""

from pathlib import Path

import h5py
import pytest
import torch

import bench
from bench.store.results import Results

pytestmark = pytest.mark.parametrize("release", sorted(Path(__file__).parent.glob("*.*.*")), ids=lambda p: p.name)


def test_its_results_baseline_and_data_open(release, cli):
    assert cli("check --results", release / "results", "--baseline", release / "baseline.json").code == 0
    assert "| MNO" in cli("table --results", release / "results").out
    assert "2" in cli("data info", release / "burgers.h5").out.split("trajectories")[1].split()[0]


@pytest.mark.parametrize("name", ["fno", "afno", "mno"])
def test_its_weights_give_its_errors_on_its_data(release, name):
    with h5py.File(release / "burgers.h5") as file:
        truth = torch.tensor(file["u"][:])
    prediction = bench.load_model(release / f"{name}.safetensors").rollout(truth[:, 0], truth.shape[1] - 1)
    stored = Results([release / "results"]).study("long-horizon").cells["burgers", name].curve("rel_l2")[0]
    assert bench.score(prediction, truth[:, 1:]).rel_l2.to_numpy() == pytest.approx(stored, rel=1e-5)
