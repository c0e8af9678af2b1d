"""Models on finer grids than they were trained on."""

import math
from pathlib import Path

import pytest

import bench

# Waves that move one cell of 32 a frame. Each model is exact on that grid, without training.
CODE = """
import math
import torch
import bench


class Drift(bench.PDE):
    name = "drift"
    dt: float = 1 / 32
    length: float = 1.0
    points: int = 64

    def linear(self, grid):
        return -grid.ik[0]

    def nonlinear(self, grid):
        return torch.zeros_like

    def initial(self, grid, rng):
        return torch.sin(2 * math.pi * (grid.x[0] + rng.uniform()))[None]


class Local(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.unused = torch.nn.Parameter(torch.zeros(()))

    def forward(self, u):
        return self.moved(u) + 0 * self.unused

    def moved(self, u):
        padded = torch.nn.functional.pad(u, (1, 1), "circular")
        return torch.nn.functional.conv1d(padded, torch.tensor([[[1.0, 0, 0]]]))


class Spectral(Local):
    def moved(self, u):
        spectrum = torch.fft.rfft(u)
        return torch.fft.irfft(spectrum * torch.exp(-2j * math.pi / 32 * torch.arange(spectrum.shape[-1])))


class Dense(Local):
    def moved(self, u):
        return u @ torch.eye(32).roll(1, 1)
"""


@pytest.fixture
def found(cli):
    Path("drift.py").write_text(CODE)
    models = [*(f"drift.py:{name}" for name in ("Local", "Spectral", "Dense")), "solver"]
    return bench.run("resolution", scale="smoke", pdes="drift.py:Drift", models=models, steps=1).set_index("model")


def test_a_local_convolution_fails_on_a_finer_grid_and_resampling_hides_it(cli, found):
    assert found.filter(regex="rel_l2_(x1|.*resampled)").to_numpy().max() < 1e-5
    assert found.loc[["Spectral", "solver"]].filter(like="itself").to_numpy().max() < 1e-5
    for factor in (2, 4):
        lag = 8 * (1 - 1 / factor) / 32  # after 8 steps, in waves: it moves by one of the finer cells a frame
        assert found.loc["Local", f"rel_l2_x{factor}_itself"] == pytest.approx(2 * math.sin(math.pi * lag), rel=1e-4)
    assert found.loc["Dense"].filter(like="itself").isna().all()
    table = cli("table --table resolution").out
    assert table.count("fixed grid") == 2
    assert "Dense cannot change grid: RuntimeError" in table
