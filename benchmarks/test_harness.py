"""Every model and PDE, the harness's own share, and the commands."""

import os
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest
import torch

import bench
from bench.core.registry import MODELS, PDES, equation, pde_of
from bench.data.simulation import initial
from bench.experiment import work
from bench.experiment.estimate import time_training
from bench.experiment.plan import plan
from bench.experiment.request import Request
from bench.experiment.resources import Resources
from bench.solvers.trials import solver_for
from bench.store.folder import Store
from bench.training.recipe import Recipe
from bench.training.trainer import Trainer


@pytest.mark.parametrize(
    ("pde", "grid", "batch"), [("burgers", (1000,), 4), ("cgl", (90, 100), 1), ("ns-3d", (20, 24, 28), 1)]
)
@pytest.mark.parametrize("name", [name for name, plugin in MODELS.built_in.items() if plugin.cls.learns])
def test_model_10_frames(race, name, pde, grid, batch, device):
    model = bench.build_model(name, pde=pde, grid=grid, scale="quick").to(device)
    step = time_training(model, Recipe(steps=10, batch=batch), repeats=2)
    u0 = 0.1 * torch.randn(batch, model.problem.channels, *grid, device=device)
    race(partial(model.rollout, u0, 10), {}, rounds=3, note=f"training step {step * 1e3:.0f} ms")


@pytest.mark.parametrize("name", PDES.built_in)
def test_solve_10_frames(race, name, device):
    pde = pde_of(equation(name, {"points": (2000, 200, 40)[PDES.get(name).cls.dims - 1]}))
    u0 = initial(pde, "valid", 0)[None].to(device)
    inputs = dict.fromkeys(solver_for(pde, tuple(u0.shape[2:]), u0.dtype, device).inputs.names, 1.0)
    race(partial(bench.solve, name, u0, 10, inputs=inputs), {}, rounds=1)


@pytest.mark.parametrize(("batch", "steps"), [(4, 50), (40, 50), (4, 500)])
def test_score(race, batch, steps, device):
    prediction, truth = torch.randn(2, batch, steps, 2, 64, 64, device=device)
    race(partial(bench.score, prediction, truth), {}, rounds=3)


@pytest.mark.parametrize("members", [4, 40])
def test_ensemble_score(race, members, device):
    prediction, truth = (
        torch.randn(4, members, 20, 2, 48, 48, device=device),
        torch.randn(4, 20, 2, 48, 48, device=device),
    )
    race(partial(bench.score, prediction, truth), {}, rounds=3)


@pytest.mark.parametrize("pde", ["burgers", "swe"])
def test_share_of_the_harness(pde, tmp_path, monkeypatch, remark, device):
    """All of a quick run of the cheapest model that is not an optimiser step, a prediction or making data."""
    resources = Resources(tmp_path / "results", device.type, jobs=1, cache=tmp_path / "cache")
    experiment = plan(Request(pdes=[pde], models=["fno"]), resources)
    (run,) = experiment.runs.values()
    for source in (run.task.train, run.task.test):
        work.prepare(source, experiment.resources, print)
    spent, depth = [0.0], [0]

    def timed(function):
        def call(*arguments):
            depth[0], began = depth[0] + 1, time.perf_counter()
            out = function(*arguments)
            depth[0] -= 1
            spent[0] += (time.perf_counter() - began) * (depth[0] == 0)
            return out

        return call

    for owner, method in ((Trainer, "descend"), (MODELS.get("fno").cls, "advance")):
        monkeypatch.setattr(owner, method, timed(getattr(owner, method)))
    began = time.perf_counter()
    assert not experiment.run()
    whole = time.perf_counter() - began
    remark(f"harness share, fno on {pde}: {1 - spent[0] / whole:.1%} of {whole:.1f} s")


def command(arguments, folder, cores=None):
    """Seconds for one `bench` command, with its cache in `folder`."""
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "bench", *arguments.split()],
        cwd=folder,
        env=os.environ | {"BENCH_CACHE": str(folder / "cache")},
        preexec_fn=cores and (lambda: os.sched_setaffinity(0, cores)),
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - began


def test_start_up(tmp_path, remark):
    for arguments in ("--help", "list models"):
        remark(f"bench {arguments}: {min(command(arguments, tmp_path) for _ in range(3)):.2f} s")


def test_commands_on_a_trained_model(tmp_path, remark):
    """Mostly the time to start: everything is at the scale `smoke`."""
    u0 = np.sin(np.arange(32) / 5, dtype="f4")[None, None]
    np.save(tmp_path / "u0.npy", u0.repeat(100, 0))
    for arguments in (
        "run --scale smoke --pde burgers --model fno --model afno --model persistence --seeds 2",
        "table --table leaderboard",
        "compare fno afno",
        "figure --out error.pdf",
        "curves --out curves.csv",
        "predict u0.npy --model fno --pde burgers --steps 100 --out frames.h5",
        "export --model fno --pde burgers --out fno.onnx",
    ):
        remark(f"bench {arguments.split()[0]}: {command(arguments, tmp_path):.1f} s")


def test_5000_stored_runs(tmp_path, remark, monkeypatch):
    """Every run holds a copy of one real result."""
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    bench.run(scale="smoke", pdes="burgers", models="fno", results=tmp_path / "one")
    store, key = Store(tmp_path / "one"), next((tmp_path / "one").glob("runs/*.json")).stem
    result, arrays = store.result(key), store.arrays(key)
    request = Request(scale="smoke", pdes=["burgers", "ks", "allen-cahn"], seeds=119)
    experiment = plan(request, Resources(tmp_path / "results", cache=tmp_path / "cache"))
    for run in experiment.runs.values():
        experiment.resources.store.save(result.replace(key=run.key, seed=run.seed), arrays)
    run = "run --scale smoke --pde burgers --pde ks --pde allen-cahn --seeds 119"
    for arguments in (f"{run} --dry-run", run, "table --out table1.tex", "report"):
        remark(f"{len(experiment.runs)} stored runs, bench {arguments}: {command(arguments, tmp_path):.1f} s")


def test_two_workers_against_one(tmp_path, remark):
    cores, seconds = sorted(os.sched_getaffinity(0)), []
    for workers in (1, 2):
        (folder := tmp_path / str(workers)).mkdir()
        arguments = f"run --pde burgers --model fno --model afno --seeds 4 --device cpu --jobs {workers}"
        seconds.append(command(arguments, folder, cores[:workers]))
    remark(f"one worker on one core {seconds[0]:.0f} s, two on two {seconds[1]:.0f} s: {seconds[0] / seconds[1]:.2f}x")
