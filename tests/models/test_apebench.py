"""APEBench's scenarios and networks, against what APEBench itself gives."""

from pathlib import Path

import numpy as np
import pytest
import torch

import bench
from bench.core.registry import PDES
from bench.data.simulation import initial
from bench.evaluation.cost import parameter_count

# Frames 0, 1 and 20 of the first test trajectory of each scenario, from `get_test_data()` of apebench 0.1.1.
THEIRS = np.load(Path(__file__).with_name("apebench-0.1.1.npz"))


@pytest.mark.parametrize("scenario", ["dispersion", "burgers", "kdv", "ks"])
def test_a_scenario_follows_apebenchs_own_stepper(scenario):
    theirs = torch.tensor(THEIRS[scenario]).double()
    ours = bench.solve(f"apebench-{scenario}", theirs[None, :1], 20)[0, [0, 1, 20], 0]
    assert ((ours - theirs).norm(dim=1) < 2e-5 * theirs.norm(dim=1)).all()


def test_an_initial_state_has_five_modes_no_mean_and_a_peak_of_one():
    ours = [initial(PDES.get("apebench-kdv").cls(), "train", index)[0] for index in range(4)]
    for state in (torch.tensor(THEIRS["kdv"][0]), *ours):
        assert (torch.fft.rfft(state).abs() > 1e-3).nonzero().flatten().tolist() == [1, 2, 3, 4, 5]
        assert state.abs().max() == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "count", "reach"),
    [("conv", 31_757, 11), ("res", 32_943, 16), ("unet", 27_193, None), ("dil", 31_777, 20), ("fno", 32_527, 80)],
)
def test_a_network_has_apebenchs_size_and_reach(name, count, reach):
    model = bench.build_model(f"apebench-{name}", pde="apebench-burgers").double()
    assert parameter_count(model) == count
    for norm in model.modules():
        if isinstance(norm, torch.nn.GroupNorm):  # its statistics reach everywhere
            norm.forward = lambda field: field
    u = torch.randn(4, 1, 160, dtype=torch.float64, requires_grad=True)
    if reach:
        (slope,) = torch.autograd.grad(model(u)[..., 80].sum(), u)
        assert (slope.abs().sum((0, 1)).nonzero() - 80).abs().max() == reach
    else:
        assert [torch.allclose(model(u.roll(n, 2)), model(u).roll(n, 2)) for n in (1, 2, 4)] == [False, False, True]


def test_the_suite_reproduces_the_published_score_of_a_linear_fit(tmp_path):
    """SGNO's release gives 0.841 for its fitted map on KdV, on other draws of the same data."""
    table = bench.run("apebench", pdes="apebench-kdv", models="linear", results=tmp_path)
    assert table.gmean100.item() == pytest.approx(0.841, rel=0.1)
