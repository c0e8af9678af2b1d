"""The recipe as an axis of its own: its keys, the named recipes, learning curves and sweeps."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.optim.swa_utils import AveragedModel

import bench
from bench.core.objectives import Batch
from bench.experiment.plan import plan
from bench.experiment.request import Request
from bench.experiment.resources import Resources
from bench.store.results import Results
from bench.training import loop
from bench.training.recipe import Recipe
from bench.training.state import made_up_batch
from bench.training.trainer import Trainer

RUN = "run --scale smoke --jobs 1 --pde burgers"
OWN = """
import torch, bench
from bench.models.fno import FNO
class Plain(torch.nn.Conv1d):
    def __init__(self, in_channels, noise=0.5):
        super().__init__(in_channels, 1, 1)
class Adds(FNO):
    def advance(self, state, params):
        return state + super().advance(state, params)
class Likely(FNO):
    def loss(self, batch):
        return (self.advance(batch.frames[:, 0], batch.params) - batch.frames[:, 1]).square().mean().log()
"""


def runs(*models, **request):
    request = {"scale": "smoke", "pdes": ["burgers"], "models": models} | request
    return {run.method.name: run for run in plan(Request(**request), Resources()).runs.values()}


@pytest.fixture
def own(cli):
    Path("own.py").write_text(OWN)


def test_every_key_changes_the_numbers_of_its_model_alone(cli):
    changes = {"output": "increment", "objective": "unrolled", "root": True, "noise": 1.0, "optimizer": "soap"}
    changes |= {"weight_decay": 0.5, "warmup_steps": 3, "clip": 1e-3, "ema": 0.9, "history": 2, "steps": 7}
    changes |= {"normalise": False, "sampling": "pairs", "batch": 2, "horizon": 2, "recipe": "modern"}
    common = {"scale": "smoke", "pdes": "burgers", "models": "fno"}
    usual = bench.run(**common).rel_l2[0]
    errors = [bench.run(**common, overrides={f"fno.{key}": value}).rel_l2[0] for key, value in changes.items()]
    assert len({usual, *errors}) == 1 + len(changes)
    changed = runs("fno", "afno", overrides={f"fno.{key}": value for key, value in changes.items()})
    assert changed["afno"].weights == runs("afno")["afno"].weights


def test_modern_keeps_what_defines_a_model_and_never_changes_a_users_output(own):
    names = "fno", "sgno", "rno", "afno", "pino", "own.py:Plain", "own.py:Adds", "own.py:Likely"
    recipes = {name: run.training for name, run in runs(*names, overrides={"recipe": "modern"}).items()}
    assert {name for name, recipe in recipes.items() if recipe.output == "increment"} == {"fno", "pino"}
    assert {name for name, recipe in recipes.items() if recipe.horizon == 5} == {"rno", "afno", "Likely"}
    assert {(recipe.optimizer, recipe.objective) for recipe in recipes.values()} == {("soap", "native")}
    assert not recipes["Likely"].root  # its loss is negative


def test_an_increment_is_added_once_and_only_where_training_knows_of_it(own, cli):
    asked = runs("fno", "fno-residual", "own.py:Plain", overrides={"output": "increment"})
    assert asked["fno-residual"].key == runs("fno-residual")["fno-residual"].key
    assert asked["Plain"].training.output == "increment"
    table = bench.run(scale="smoke", pdes="burgers", models=["fno", "fno-residual"], overrides={"output": "increment"})
    assert table.rel_l2[0] == table.rel_l2[1]
    assert cli(RUN, "--model own.py:Likely --set output=increment").refused("its own loss")


def test_a_bare_key_that_a_users_model_has_is_its_option(own):
    found = runs("fno", "own.py:Plain", overrides={"noise": 0.1})
    assert (found["Plain"].method.options["noise"], found["Plain"].training.noise, found["fno"].training.noise) == (
        0.1,
        0,
        0,
    )
    found = runs("fno", "own.py:Plain", overrides={"training.noise": 0.1})
    assert (found["Plain"].method.options["noise"], found["Plain"].training.noise) == (0.5, 0.1)


def test_data_alone_gets_modern_and_a_named_suite_its_own(cli):
    np.save("u.npy", np.sin(np.arange(16) * np.pi / 8 - 0.2 * np.arange(9)[:, None] + np.arange(20)[:, None, None]))
    for arguments, optimizer in {"": "soap", "--suite long-horizon": None, "--recipe paper": None}.items():
        assert cli("run --scale smoke --data u.npy --axes ntx --model fno", arguments).code == 0
        (cell,) = Results([Path("results")]).study("long-horizon").cells.values()
        assert cell.results[0].settings["training"].get("optimizer") == optimizer


def test_the_warm_up_and_the_cosine_are_torchs():
    trainer = Trainer(
        bench.build_model("fno", pde="ks", scale="smoke"), Recipe(steps=20, batch=1, lr=1, warmup_steps=4)
    )
    optimiser, schedulers = torch.optim.SGD([torch.zeros(1)], lr=1), torch.optim.lr_scheduler
    parts = [schedulers.LinearLR(optimiser, 1 / 4, 1, 3), schedulers.CosineAnnealingLR(optimiser, 16)]
    reference = schedulers.SequentialLR(optimiser, parts, [4])
    for step in range(20):
        assert trainer.rate(step) == pytest.approx(reference.get_last_lr()[0])
        optimiser.step()
        reference.step()


def test_the_average_of_the_weights_is_torchs_and_training_does_not_see_it():
    model = bench.build_model("fno", pde="ks", grid=(16,), scale="smoke")
    trainer, batch = Trainer(model, Recipe(steps=9, batch=2, lr=0.1, ema=0.05)), made_up_batch(model)
    reference = AveragedModel(model, avg_fn=lambda average, weight, _: 0.05 * average + 0.95 * weight)
    reference.update_parameters(model)
    for step in range(5):
        trainer(step, batch)
        reference.update_parameters(model)
    latest = [weight.clone() for weight in model.parameters()]
    with trainer.evaluating():
        torch.testing.assert_close(list(model.parameters()), list(reference.parameters()))
    assert all(map(torch.equal, model.parameters(), latest))


def test_noise_has_the_size_of_a_frames_change_and_spares_the_targets(monkeypatch):
    model, seen = bench.build_model("fno", channels=1, grid=(4096,), scale="smoke"), []
    model.scaling.increment.fill_(0.01)
    monkeypatch.setattr(model, "loss", seen.append)
    clean = made_up_batch(model)
    Trainer(model, Recipe(steps=1, batch=2, noise=0.5)).loss(Batch(clean.frames.clone(), clean.inputs))
    added = seen[0].frames - clean.frames
    assert added[:, 0].std().item() == pytest.approx(0.005, rel=0.05)
    assert not added[:, 1:].any()


@pytest.mark.parametrize("model", ["fno", "fno-neuralop"])  # the second has complex weights
def test_a_stopped_run_resumes_exactly_under_every_key(model, cli, numbers, unbroken, empty_cache, monkeypatch):
    settings = "noise=0.1", "ema=0.9", "select=best", "clip=1", "history=2", "sampling=pairs"
    command = f"{RUN} --model {model} --recipe modern --steps 25 " + " ".join(f"--set {one}" for one in settings)
    expected, step, stops = unbroken(command), Trainer.__call__, [22, 8, 1]

    def stopping(self, number, batch):
        if stops and number == stops[-1]:
            stops.pop()
            raise KeyboardInterrupt
        return step(self, number, batch)

    monkeypatch.setattr(Trainer, "__call__", stopping)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    assert [cli(command).code for _ in range(4)] == [130, 130, 130, 0]
    assert numbers() == expected
    (resumed,), (whole,) = (Results([Path(f)]).study("long-horizon").cells.values() for f in ("results", "unbroken"))
    np.testing.assert_array_equal(resumed.arrays("history")[0]["history"], whole.arrays("history")[0]["history"])


def test_best_keeps_the_weights_with_the_lowest_validation_error(cli):
    # Its gain passes through 1, the right value, on its way to a target of 2.
    Path("astray.py").write_text(
        "import torch, bench\n"
        "class Astray(bench.Model):\n"
        "    def __init__(self, problem, options):\n"
        "        super().__init__(problem, options)\n"
        "        self.gain = torch.nn.Parameter(torch.tensor(0.5))\n"
        "    def advance(self, state, params): return self.gain * state\n"
        "    def loss(self, batch): return (self.gain - 2) ** 2\n"
    )
    gains = {}
    for select in ("last", "best"):
        assert cli(RUN, f"--model astray.py:Astray --set lr=0.25 --set select={select}").code == 0
        gains[select] = bench.load_model("astray.py:Astray").gain.item()
    (cell,) = Results([Path("results")]).study("long-horizon").cells.values()
    history = cell.arrays("history")[0]["history"]
    assert history[np.nanargmin(history[:, 2]), 0] == cell.results[0].cost["chosen_step"] == 2
    assert (gains["best"], gains["last"]) == (pytest.approx(1, abs=0.02), pytest.approx(1.75, abs=0.15))


def test_the_learning_curve_holds_the_losses_and_a_validation_rollout(cli, monkeypatch):
    losses, step = [], Trainer.__call__
    monkeypatch.setattr(Trainer, "__call__", lambda *given: losses.append(step(*given)) or losses[-1])
    reply = cli(RUN, "--model fno --steps 80 --set fno.width=5")
    (cell,) = Results([Path("results")]).study("long-horizon").cells.values()
    history = cell.arrays("history")[0]["history"]
    assert history[:, 0].tolist() == list(range(2, 81, 2))
    assert history[:, 1] == pytest.approx(torch.stack(losses).view(40, 2).mean(1).numpy())
    assert f"validation {history[-1, 2]:.2e}" in reply.err
    assert cli("data generate --scale smoke --pde burgers --split valid --out valid.npy").code == 0
    truth = torch.tensor(np.load("valid.npy"))[:1]
    errors = bench.score(bench.load_model("fno").rollout(truth[:, 0], 8), truth[:, 1:])
    assert history[-1, 2] == pytest.approx(errors.rel_l2.mean(), rel=1e-5)


def test_a_sweep_is_its_runs_one_by_one_and_scores_histories_on_the_same_frames(cli):
    common = {"scale": "smoke", "pdes": "burgers", "models": ["fno", "persistence"]}
    swept = bench.run(**common, sweep={"train": [2, 3]}).set_index(["train", "model"]).rel_l2
    assert swept[3, "fno"] == bench.run(**common, overrides={"train": 3}).rel_l2[0] != swept[2, "fno"]
    assert cli(RUN, "--model fno --model persistence --sweep history=1,3 --results histories").code == 0
    manifests = [json.loads(path.read_text()) for path in Path("histories").glob("studies/*.json")]
    assert [(case["start"], case["steps"]) for manifest in manifests for case in manifest["cases"]] == [(2, 10)] * 2
