from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from constructed import Behaviour, construct

from bench.report.learning import flag

NAN = np.nan


def history(errors, losses=None):
    """40 points, of which some evenly spaced ones have a validation error."""
    points = np.full((40, 3), NAN)
    points[:, 0], points[:, 1] = np.arange(1, 41) * 50, np.geomspace(1, 0.01, 40) if losses is None else losses
    points[40 // len(errors) - 1 :: 40 // len(errors), 2] = errors
    return points


IMPROVING, OVERFIT = history([1, 0.8, 0.3, 0.1, 0.09]), history([0.3, 0.1, 0.11, 0.2, 0.22])


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        (IMPROVING, "improving"),
        (OVERFIT, "overfit"),
        (history([1, 0.2, 0.15, 0.14, 0.14]), ""),
        (history([1, 0.5, 0.5, 0.5, 0.1]), ""),  # one lucky rollout at the end
        (history([0.5, 0.05, 0.5, 0.5, 0.5]), ""),  # or earlier
        (history([0.3, 0.1, 0.1, 0.1, 0.9]), ""),  # one unlucky one
        (history(OVERFIT[7::8, 2], np.geomspace(0.01, 1, 40)), ""),  # training itself got worse
        (history([1, 0.5, 0.2, np.inf, np.inf]), ""),
        (history([NAN]), ""),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_flag_needs_two_validation_points(points, expected):
    assert flag(points) == expected


@pytest.fixture
def trained(cli):
    models = {"fno": Behaviour(arrays={"history": IMPROVING}), "uno": Behaviour(arrays={"history": OVERFIT})}
    construct(Path("results"), models | {"persistence": Behaviour()}, ["burgers", "ks"], seeds=2)


@pytest.mark.parametrize("name", ["1", "summary"])
def test_every_format_flags_them(cli, trained, name):
    assert all(words in cli("table --table", name).out for words in ("↓ Still improving", "↑ Had begun to overfit"))
    assert cli("table --out t.tex --table", name).code == cli("table --out t.csv --table", name).code == 0
    assert Path("t.tex").read_text().count("arrow$") >= 6
    assert pd.read_csv("t.csv").training.fillna("").tolist() == 2 * ["improving", "overfit", ""]


def test_curves_are_written_as_stored_and_survive_packing(cli, trained):
    assert cli("pack --out small").code == 0
    assert cli("curves --model uno --pde ks --results small --out c.csv").code == 0
    found = pd.read_csv("c.csv")
    assert " ".join(found.columns) == "pde model seed step train_loss valid_rel_l2"
    assert found[["pde", "model", "seed"]].drop_duplicates().values.tolist() == [["ks", "uno", 0], ["ks", "uno", 1]]
    np.testing.assert_allclose(found.query("seed == 1").iloc[:, 3:], OVERFIT, rtol=1e-6)
    assert cli("curves --out c.pdf").code == 0 and Path("c.pdf").read_bytes().startswith(b"%PDF")


def test_curves_that_cannot_be_written_are_refused(cli, trained):
    assert cli("curves --model persistence --out c.csv").refused("learning curve")
    assert cli("curves --out c.tex").refused(".csv, .pdf")
    assert not list(Path().glob("c.*"))
