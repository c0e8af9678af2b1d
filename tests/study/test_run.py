"""`bench run`, as users meet it."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import bench
from bench.core.objectives import Batch
from bench.core.registry import MODELS
from bench.core.settings import digest
from bench.evaluation import cost
from bench.experiment import fitting
from bench.experiment.plan import plan
from bench.experiment.request import Request
from bench.experiment.resources import Resources
from bench.layers import fused
from bench.store.results import Results
from bench.training.recipe import Recipe
from bench.training.trainer import Trainer

SMALL = "run --scale smoke --jobs 1 --pde burgers --model fno --model afno --model persistence"


@pytest.fixture
def no_training(monkeypatch):
    def forbid():
        monkeypatch.setattr(fitting, "train", lambda *_: pytest.fail("a model was trained"))

    return forbid


def test_a_run_ends_in_a_table_and_stores_its_provenance(cli):
    reply = cli(SMALL, "--seeds 2")
    assert reply.code == 0
    assert all(word in reply.out for word in ("1D-Burgers", "scale smoke", "2 seeds", "afno", "persistence"))
    assert "left)" in reply.err
    records = [json.loads(path.read_text()) for path in Path("results").glob("runs/*.json")]
    assert sorted((r["model"], r["seed"]) for r in records) == [
        ("afno", 0),
        ("afno", 1),
        ("fno", 0),
        ("fno", 1),
        ("persistence", 0),
    ]
    record = next(r for r in records if r["model"] == "fno")
    assert record["provenance"]["libraries"]["torch"].startswith(torch.__version__.split("+")[0])
    assert {"code", "device", "hardware"} <= record["provenance"].keys()
    assert record["settings"]["train"]["equations"][0]["values"]["nu"] == 0.01
    assert len({r["one_step"]["rel_l2"] for r in records}) == 5


def test_the_same_command_gives_the_same_numbers_and_run_again_trains_nothing(cli, numbers, monkeypatch, no_training):
    for folder in ("first", "second"):
        monkeypatch.setenv("BENCH_CACHE", f"{folder}-cache")
        assert cli(SMALL, "--results", folder).code == 0
    assert numbers("first") == numbers("second")
    no_training()
    assert "3 stored, 0 to train" in cli(SMALL, "--results second").err
    assert cli(SMALL, "--results third").code == 0
    assert numbers("third") == numbers("first")


def test_suites_share_trained_models(cli, no_training):
    assert cli("run --scale smoke --jobs 1 --pde burgers --model afno --set rollout=10").code == 0
    no_training()
    for suite in ("ablation", "cost"):
        assert cli("run --scale smoke --jobs 1 --pde burgers --model afno --suite", suite).code == 0
    timings = Results([Path("results")]).study("cost").cells["burgers", "afno"].results[0].cost
    assert all(timings[key] > 0 for key in ("latency_seconds", "epoch_seconds", "data_seconds", "peak_bytes", "flops"))


def test_the_cost_suite_times_without_our_kernels(cli, monkeypatch):
    command = "run --scale smoke --jobs 1 --pde burgers --model fno --suite cost --results"
    assert cli(command, "first").code == 0
    fused_calls, run, latency = [], fused.run, cost.latency

    def watched(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(fused, "run", lambda *given: fused_calls.append(1) or run(*given))
            return latency(*arguments)

    monkeypatch.setattr(cost, "latency", watched)
    assert cli(command, "results").code == 0
    assert Results([Path("results")]).study("cost").cells["burgers", "fno"].results[0].cost["latency_seconds"] > 0
    assert not fused_calls
    assert "all on torch's own operations" in cli("table --table 7").out


def test_a_run_names_the_commands_that_show_it(cli):
    small = "run --scale smoke --jobs 1 --pde burgers --model afno --results"
    assert "`bench table --out table1.tex`" in cli(small, "results").err
    Path("results/table1.tex").unlink()
    assert "--table 5" in cli(small, "results --suite ablation").err
    assert "--table 6" in cli(small.replace("afno", "afno-small"), "results --suite sensitivity").err
    assert not Path("results/table1.tex").exists()  # those studies do not feed it
    commands = re.findall("`bench (.*?)`", cli(small, ["my runs"], "--suite cost").err)
    assert [cli(shlex.split(command)).code for command in commands] == [0, 0]
    assert "Computational cost" in Path("table7.tex").read_text()


def test_the_version_is_that_of_the_changelog_and_the_citation(cli):
    root, number = Path(__file__).parents[2], cli("--version").out.split()[1]
    assert re.findall("## (.*)", (root / "CHANGELOG.md").read_text())[0] == number
    assert f"\nversion: {number}\n" in (root / "CITATION.cff").read_text()


def test_weights_loaded_in_a_new_process_give_the_stored_errors(cli):
    cli(SMALL)
    script = """
import pathlib, torch, bench
from bench.experiment.request import Request
from bench.experiment.plan import plan
from bench.experiment.resources import Resources
experiment = plan(Request(scale="smoke", pdes=["burgers"], models=["afno"]), Resources())
data = next(iter(experiment.runs.values())).task.test.open(experiment.resources.cache, torch.device("cpu"))
truth = torch.stack([torch.tensor(data.read(i, 0, data.frames)) for i in range(data.count)])
prediction = bench.load_model("afno", "burgers").rollout(truth[:, 0], steps=12)
print(bench.score(prediction, truth[:, 1:], length=2 * torch.pi)["rel_h1"].tolist())
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    stored = Results([Path("results")]).study("long-horizon").cells["burgers", "afno"].curve("rel_h1")[0]
    assert json.loads(printed) == pytest.approx(stored, rel=1e-6)


def test_training_learns_at_the_weak_amplitude_too(tmp_path):
    overrides = {"train": 16, "lr": 1e-2, "modes": 8}
    table = bench.run(
        scale="smoke",
        pdes="burgers-weak",
        models=["fno-residual", "persistence"],
        steps=200,
        overrides=overrides,
        results=tmp_path,
    ).set_index("model")
    assert 5 * table.loc["fno-residual", "rel_l2"] < table.loc["persistence", "rel_l2"] < 1e-3


def test_the_schedule_is_a_cosine_and_the_stages_split_the_steps():
    trainer = Trainer(bench.build_model("afno", pde="burgers", scale="smoke"), Recipe(steps=10, batch=1, lr=0.1))
    reference = torch.optim.lr_scheduler.CosineAnnealingLR(torch.optim.SGD([torch.zeros(1)], lr=0.1), 10)
    for step in range(10):
        assert trainer.rate(step) == pytest.approx(reference.get_last_lr()[0])
        reference.optimizer.step()
        reference.step()
    assert [trainer.scheduled(step, Batch(None, None)).stage for step in range(10)] == [0] * 3 + [1] * 7


def keys(tmp_path, **request):
    request = {"scale": "smoke", "pdes": ["burgers"], "models": ["fno"]} | request
    return set(plan(Request(**request), Resources(tmp_path)).runs)


def test_a_key_is_the_same_in_any_process_and_order():
    script = "from bench.core.settings import digest; print(digest({'b': [1, 2], 'a': {'y': 0.1, 'x': None}}))"
    other = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | {"PYTHONHASHSEED": "7"}
    )
    assert other.stdout.strip() == digest({"a": {"x": None, "y": 0.1}, "b": [1, 2]})


def test_a_key_changes_with_every_input_and_with_nothing_else(tmp_path):
    changes = {"steps": 11, "batch": 3, "lr": 0.5, "horizon": 2, "train": 5, "test": 3, "grid": 16, "window": 7}
    changes |= {"rollout": 9, "fno.width": 6, "nu": 0.02, "burgers.dt": 0.02, "substeps": 3, "bfloat16": True}
    usual = keys(tmp_path)
    assert len(usual.union(*(keys(tmp_path, overrides={key: value}) for key, value in changes.items()))) == 1 + len(
        changes
    )
    assert keys(tmp_path, overrides=changes) == keys(tmp_path, overrides=dict(reversed(changes.items())))
    assert keys(tmp_path, models=["FNO"], overrides={"burgers.nu": 0.01, "afno.width": 3}) == usual


def test_every_model_of_a_case_gets_the_same_data_and_budget(tmp_path):
    runs = plan(Request(scale="quick", pdes=["ks"], overrides={"steps": 20}), Resources(tmp_path)).runs.values()
    learned = [run for run in runs if run.training]
    assert len(learned) >= 14
    assert len({(r.task.train.key, r.task.test.key, r.training.replace(lr=1)) for r in learned}) == 1


def test_a_dry_run_shows_the_plan_and_writes_nothing(cli, empty_cache):
    reply = cli(SMALL, "--dry-run")
    assert reply.code == 0
    assert all(words in reply.out for words in ("burgers train data", "afno on burgers, seed 0", "2 to train; about"))
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run --suite long-horizn", "did you mean 'long-horizon'"),
        ("run --suite absent.toml", "cannot read absent.toml"),
        ("run --model afon", "did you mean 'afno'"),
        ("run --pde burger", "did you mean 'burgers'"),
        ("run --scale quik", "did you mean 'quick'"),
        ("run --suite cross-re --pde ks", "no case"),
        ("run --suite cross-re --set nu=0.1", "fixes nu"),
        ("run --seeds 0", "--seeds"),
        ("run --seeds many", "--seeds"),
        ("run --steps -3", "--steps"),
        ("run --jobs 2 --scheduler tcp://127.0.0.1:1", "not both"),
        ("run --sedes 2", "--sedes"),
        ("run --device gpu", "unknown device"),
        ("run --pde swe --set grid=128", "swe.points"),
        ("run --set width", "KEY=VALUE"),
        ("run --set fno.widht=8", "did you mean 'fno.width'"),
        ("run --set fno.width=-8", "bad value -8 for width"),
        ("run --set lr=nan", "for lr"),
        ("run --set burgers.nu=thick", "bad value 'thick' for nu"),
        ("run --set afno.train=99", "holds for all models"),
        ("run --model wno --set wavelet=db99", "wavelet"),
        ("run --pde ks --model fno --set width=1000000", "GiB"),
        ("run --pde ks --model fno --set batch=5000000", "GiB"),
        ("run --scale smoke --results file/results", "cannot write to the results folder"),
        ("table", "bench run --suite long-horizon"),
        ("list modles", "did you mean 'models'"),
        ("tune --model persistence", "none of these models learns"),
        ("cache prune", "--older-than"),
        pytest.param(
            "run --device cuda", "no GPU", marks=pytest.mark.skipif(torch.cuda.is_available(), reason="has one")
        ),
    ],
)
def test_bad_usage_gets_one_line_before_any_work(cli, empty_cache, arguments, words):
    Path("file").touch()
    reply = cli(arguments)
    assert reply.refused(words), reply
    assert not list(empty_cache.glob("*/*"))


def test_an_unwritable_cache_is_refused(cli, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("BENCH_CACHE", "file/cache")
    assert cli(SMALL).refused("cannot write to the cache folder")


@pytest.mark.parametrize(
    ("kind", "word"),
    [("models", "freqmoe"), ("pdes", "allen-cahn-weak"), ("suites", "cross-re"), ("metrics", "rel_h1")],
)
def test_list(cli, kind, word):
    assert word in cli("list", kind).out


def test_the_step_budget_is_not_a_models_own_option_of_that_name(tmp_path):
    source = "import torch\nclass Own(torch.nn.Linear):\n  def __init__(self, steps=2):\n    super().__init__(32, 32)"
    (tmp_path / "own.py").write_text(source)
    request = Request(scale="smoke", pdes=["ks"], models=[f"{tmp_path}/own.py:Own"], overrides={"steps": 25})
    (run,) = plan(request, Resources(tmp_path)).runs.values()
    assert (run.method.options, run.training.steps) == ({"steps": 2}, 25)


def test_a_file_in_the_plug_in_folder_is_versioned_by_its_text_until_it_declares_a_version(tmp_path):
    script = "import bench.models as m; m.__path__.append('.'); from bench.core.registry import MODELS as M"
    source = "from .fno import FNO\nclass Draft(FNO):\n    name = 'draft'\n"

    def version(ending):
        (tmp_path / "draft.py").write_text(source + ending)
        command = [sys.executable, "-B", "-c", f"{script}; print(M.get('draft').version)"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.strip()

    assert version("") != version("    x = 1")
    assert version("    version = 7") == f"7.{MODELS.get('fno').version}"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bench.run(models=[torch.nn.Linear]), "by strings"),
        (lambda: bench.run(seeds=[0, 1]), "a count"),
        (lambda: bench.build_model(torch.nn.Linear), "by strings"),
        (lambda: bench.build_model("fno", pde="ns", grid=(32,)), "2 axes"),
        (lambda: bench.build_model("fno", channels=1, grid=(8,), params=["nu"]), "default value"),
        (lambda: bench.build_model("fno", pde="burgers", params=["nu"]), "default value"),
        (lambda: bench.build_model("fno", channels=1, grid=(8,))(torch.zeros(8)), "batch, channel"),
        (lambda: bench.build_model("fno", channels=1, grid=(8,)).rollout(torch.zeros(1, 1, 8) * 1j, 1), "two channels"),
        (lambda: bench.score(*torch.ones(2, 1, 1, 1, 8), length=0), "lengths"),
        (lambda: bench.solve("ks", torch.ones(1, 1, 8), 1, points=64), "on its grid"),
    ],
)
def test_python_calls_refuse_bad_input(call, message):
    with pytest.raises(bench.UsageError, match=message):
        call()
