from pathlib import Path

import pandas as pd
import pytest
from constructed import Behaviour, case, construct

import bench

NET = """
import torch
class Net(torch.nn.Conv1d):
    def __init__(self):
        super().__init__(1, 1, {kernel}, padding="same")
"""


def sweep(key, errors, **shared):
    for value, error in errors.items():
        models = {"fno": Behaviour(error, 0), "persistence": Behaviour(0.5, 0)}
        cases = [case("burgers").replace(identity=f"{key}={value}")]
        construct(Path("results"), models, cases, overrides={key: value} | shared, sweep=key)


@pytest.mark.parametrize("key", ["train", "fno.width"])
def test_a_sweep_is_one_table_and_one_figure_in_the_order_of_its_values(cli, key):
    sweep(key, {64: 9}, steps=5)
    sweep(key, {128: 0.01, 8: 0.3})
    sweep(key, {32: 0.1})
    assert cli("table --table sweep --model fno --out s.csv").err == "Wrote s.csv\n"
    found = pd.read_csv("s.csv")
    assert found[[key, "rel_l2"]].values.tolist() == [[8, 0.3], [32, 0.1], [128, 0.01]]
    assert found.command[0].endswith(f"--set {key}=8")
    assert [line.split("|")[2].strip() for line in cli("table --table sweep").out.splitlines()[4:6]] == [
        "FNO",
        "*PERSISTENCE*",
    ]
    assert bench.figure("sweep").axes[0].lines[0].get_xydata().tolist() == [[8, 0.3], [32, 0.1], [128, 0.01]]
    assert cli("pack --out small").code == 0
    assert cli("table --table sweep --results small").out == cli("table --table sweep").out


@pytest.mark.parametrize("wide", [{8: 0.2}, {16: 0.2}])
def test_a_model_under_two_settings_has_one_row_for_each(cli, wide):
    sweep("train", wide, **{"fno.width": 64})
    sweep("train", {8: 0.3, 32: 0.1})
    rows = bench.table("sweep").query("model != 'persistence'")
    found = {model: dict(zip(row.train, row.rel_l2, strict=True)) for model, row in rows.groupby("model")}
    assert found == {"fno": {8: 0.3, 32: 0.1}, "fno[width=64]": wide}


def test_values_from_before_and_after_an_edit_do_not_share_a_row(cli):
    for kernel, steps in ((1, "2,4"), (3, "4,8")):
        Path("net.py").write_text(NET.format(kernel=kernel))
        assert cli(f"run --scale smoke --jobs 1 --pde burgers --model net.py:Net --sweep steps={steps}").code == 0
    rows = bench.table("sweep").groupby("model").steps.apply(list)
    assert rows.pop("Net") == [4, 8] and rows.tolist() == [[2]]
    assert "earlier code" in cli("table --table sweep").out


def test_words_keep_their_order(cli, typeset):
    sweep("optimizer", {"soap": 0.1, "adam": 0.2})
    assert [label.get_text() for label in bench.figure("sweep").axes[0].get_xticklabels()] == ["soap", "adam"]
    assert cli("table --table sweep --out s.tex").code == 0 and typeset([Path("s.tex").absolute()]).exists()


def test_a_swept_run_leaves_its_table_and_figure(cli):
    assert cli("run --scale smoke --jobs 1 --pde burgers --model fno --sweep steps=4,8").code == 0
    assert "steps = 8" in Path("results/sweep.md").read_text() and Path("results/sweep.pdf").exists()
    assert bench.table("sweep").train_steps.tolist() == [4, 8]


def test_without_one_the_table_says_how_to_make_it(cli):
    construct(Path("results"), {"fno": Behaviour()})
    assert cli("table --table sweep").refused("--sweep")
