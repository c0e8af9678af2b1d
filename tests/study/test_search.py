"""`bench tune`."""

import tomllib
from pathlib import Path

import pytest

from bench.experiment import fitting
from bench.store.results import Results

TUNE = "tune --scale smoke --jobs 1 --pde burgers"
PLAIN = """
import torch
class Plain(torch.nn.Conv1d):
    def __init__(self, size=(1,)):
        super().__init__(1, 1, size, padding="same")
"""


def trials(reply):
    return [line for line in reply.out.splitlines() if line.split()[:1] and line.split()[0].isdecimal()]


def test_it_never_makes_test_data_and_picks_the_rate_that_learns(cli, empty_cache):
    reply = cli(TUNE, "--model fno --steps 60 --rate 1e-9 --rate 0.01 --rate 1e9")
    assert reply.out.split()[-1] == "0.01"
    assert {path.name.split("-")[1] for path in empty_cache.glob("data/burgers*")} == {"train", "valid"}
    assert cli("table").refused("no results")


def test_it_finds_the_output_form_prunes_resumes_and_writes_a_suite_that_runs(cli, monkeypatch):
    Path("plain.py").write_text(PLAIN)
    command = f"{TUNE} --model plain.py:Plain --model persistence --steps 100 --space Plain.size=[1],[3]"
    first = cli(command, "--trials 12 --out suites/best.toml")
    assert (first.code, len(trials(first))) == (0, 12)
    assert "as given" in trials(first)[0]
    assert "pruned" in first.out
    assert tomllib.loads(Path("suites/best.toml").read_text())["cases"]["burgers"]["set"]["Plain.output"] == "increment"
    monkeypatch.setattr(fitting, "train", lambda *_: pytest.fail("a model was trained again"))
    assert trials(cli(command, "--trials 8")) == trials(first)[:8]
    assert cli("run --jobs 1 --suite suites/best.toml").code == 0  # with the weights of the best trial
    cells = Results([Path("results")]).study("long-horizon").cells
    errors = {model: cell.results[0].one_step["rel_l2"] for (_, model), cell in cells.items()}
    assert errors["Plain"] < 1.5 * errors["persistence"]


def test_every_model_gets_as_many_trials_and_a_fixed_key_is_not_searched(cli):
    reply = cli(TUNE, "--model fno --model afno --trials 3 --set noise=0 --space width=4..8")
    assert len(trials(reply)) == 6
    assert "noise" not in reply.out
    assert ["output" in line for line in trials(reply)] == [False, True, True, False, False, False]


def test_an_argument_without_a_default_is_searched_beside_another_models_fixed_one(cli):
    Path("plain.py").write_text(PLAIN.replace("size=(1,)", "width").replace("size", "width"))
    reply = cli(TUNE, "--model plain.py:Plain --set fno.width=4 --space Plain.width=3,1 --rate 0.1 --out best.toml")
    assert (reply.code, len(trials(reply))) == (0, 2)
    best = tomllib.loads(Path("best.toml").read_text())
    assert best["set"] == {"fno.width": 4}
    assert f"width = {best['cases']['burgers']['set']['Plain.width']}" in reply.out.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--space lr", "KEY=A,B,C"),
        ("--space lr=0.1..0.01", "the lower first"),
        ("--space widht=4,8", "did you mean 'width'"),
        ("--space width=-4,8", "bad value -4"),
        ("--space train=4,8", "changes the task"),
        ("--space burgers.nu=0.1,0.2", "changes the task"),
        ("--space lr=0.1,0.2 --set lr=0.1", "sets lr itself"),
        ("--trials 0", "--trials"),
        ("--out best.txt", ".toml"),
    ],
)
def test_a_bad_search_gets_one_line_before_any_work(cli, empty_cache, arguments, words):
    assert cli(TUNE, "--model fno", arguments).refused(words)
    assert not list(empty_cache.glob("*/*"))


def test_a_second_search_keeps_what_the_first_chose(cli):
    assert cli(TUNE, "--model fno --steps 30 --rate 1e-9 --rate 0.01 --out first.toml").code == 0
    second = cli("tune --jobs 1 --suite first.toml --only --space noise=0,1e6 --out second.toml")
    assert len(trials(second)) == 2
    assert tomllib.loads(Path("second.toml").read_text())["cases"]["burgers"]["set"] == {"fno.lr": 0.01, "fno.noise": 0}
    assert cli(TUNE, "--only").refused("--space")
