"""Each folder holds files that a release stored: `bench run --scale smoke --pde burgers`, and what came of it."""

from pathlib import Path

import h5py
import pytest
import torch

import bench
from bench.store.results import Results

HERE = Path(__file__).parent
# A row that each release's table must have.
ROWS = {
    "0.1.0": "| MNO",
    "0.1.0-4178644": "| AFNO-X",
    "0.2.0": "| SGNO",
    "0.3.0": "| U-Net",
    "0.3.2": "| AFNO-G",
    "0.3.6": "| F-FNO",
}


@pytest.mark.parametrize("release", sorted(HERE.glob("*.*.*")), ids=lambda path: path.name)
def test_its_results_baseline_and_data_open(release, cli):
    assert cli("check --results", release / "results", "--baseline", release / "baseline.json").code == 0
    assert ROWS[release.name] in cli("table --results", release / "results").out
    assert cli("data info", release / "burgers.h5").out.split("trajectories")[1].split()[0] == "2"


@pytest.mark.parametrize("weights", sorted(HERE.glob("*/*.safetensors")), ids=lambda p: f"{p.parent.name}-{p.stem}")
def test_its_weights_give_its_errors_on_its_data(weights):
    with h5py.File(weights.parent / "burgers.h5") as file:
        truth = torch.tensor(file["u"][:])
    prediction = bench.load_model(weights).rollout(truth[:, 0], truth.shape[1] - 1)
    stored = Results([weights.parent / "results"]).study("long-horizon").cells["burgers", weights.stem]
    assert bench.score(prediction, truth[:, 1:]).rel_l2.to_numpy() == pytest.approx(stored.curve("rel_l2")[0], rel=1e-5)
