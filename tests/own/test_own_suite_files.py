"""Suite files as people save them."""

from pathlib import Path

import numpy as np
import pytest
from own_data import waves

from bench.store.results import Results

SUITE = """scale = "smoke"
models = ["persistence"]
pdes = ["burgers"]

[cases.mine]
label = "Rayleigh–Bénard"
data = "runs/a.npy"
axes = "ntx"
periodic = true
steps = 3
"""


@pytest.fixture
def run(cli):
    Path("study/runs").mkdir(parents=True)
    np.save("study/runs/a.npy", waves())

    def call(text, encoding="utf-8", options=""):
        Path("study/mine.toml").write_bytes(text.encode(encoding))
        return cli("run --jobs 1 --suite study/mine.toml", options)

    return call


def test_spellings_mean_the_same(run):
    assert run(SUITE).code == 0
    cases = Results([Path("results")]).study("long-horizon").cases
    assert [(case.label, case.steps) for case in cases] == [("1D-Burgers", 12), ("Rayleigh–Bénard", 3)]
    shouted = SUITE
    for name in ("smoke", "persistence", "burgers", "ntx"):
        shouted = shouted.replace(name, name.upper())
    for text, encoding in ((SUITE.replace("\n", "\r\n"), "utf-8"), (SUITE, "utf-8-sig"), (shouted, "utf-8")):
        assert "2 runs, scale smoke: 2 stored" in run(text, encoding).err
    assert "1 run," in run(SUITE, options="--pde Mine").err


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("models =", "modles =", ["'modles'", "'models'"]),
        ("axes =", "axis =", ["cases.mine.axis"]),
        ("data =", "dta =", ["cases.mine.dta"]),
        ("persistence", "persistance", ["'persistance'", "'persistence'"]),
        ("steps = 3", 'pde = "ks"', ["either `pde` or `data`"]),
        ("steps = 3", "train.nu = 1", ["`train`"]),
        ('data = "runs/a.npy"', 'pde = "ks"', ["`axes`"]),
        ("steps = 3", "[set]\nbtach = 2", ["'btach'"]),
        ("steps = 3", "steps =", ["not TOML", "line 10"]),
    ],
)
def test_a_mistake_is_named(run, old, new, words):
    reply = run(SUITE.replace(old, new))
    assert reply.refused(*words), reply.err


def test_another_encoding_is_named(run):
    assert run(SUITE, "utf-16").refused("UTF-8")
