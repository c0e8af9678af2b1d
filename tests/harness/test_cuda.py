"""The GPU against the CPU, for every model and PDE."""

import copy

import pytest
import torch

import bench
from bench.core.registry import MODELS, PDES
from bench.core.rollout import stream
from bench.data.simulation import initial
from bench.layers.scan import chunked_scan, scan_for
from bench.system.devices import computing
from bench.training.recipe import Recipe
from bench.training.state import made_up_batch
from bench.training.trainer import Trainer

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"),
    pytest.mark.filterwarnings("error:going on without CUDA graphs"),
]
RANDOM = ("afno-g", "pde-refiner")  # they draw noise, and each kind of device has its own generator
# `linear` is fitted, and takes no optimiser steps.
LEARNED = [name for name, plugin in MODELS.built_in.items() if plugin.cls.learns and name != "linear"]


@pytest.fixture(autouse=True)
def true_float32():
    with computing():
        yield


def close(gpu, cpu, bound):
    return (gpu.cpu() - cpu).norm() <= bound * cpu.norm()


@pytest.mark.parametrize("name", PDES.built_in)
def test_the_solver_agrees(name):
    u0 = initial(PDES.get(name).cls(), "valid", 0)[None]
    assert close(bench.solve(name, u0.cuda(), 5), bench.solve(name, u0, 5), 1e-9)


def trained(model, **recipe):
    """The losses of a short training, and a rollout that is long enough to be captured."""
    torch.manual_seed(0)
    trainer, batch = Trainer(model, Recipe(steps=40, batch=2, **recipe)), made_up_batch(model, horizon=20)
    batch.frames.mul_(0.3)
    short = made_up_batch(model)
    short.frames.mul_(0.3)
    losses = torch.stack([trainer(step, short) for step in range(40)])
    return losses, torch.cat(list(stream(model.eval(), batch.frames[:, 0], batch.inputs, range(1, 21), 20)), 1)


@pytest.mark.parametrize("graphs", ["0", "1"])
@pytest.mark.parametrize(("pde", "grid"), [("burgers", (64,)), ("ns", (32, 32))])
@pytest.mark.parametrize("name", [name for name in LEARNED if name not in RANDOM])
def test_training_and_rollouts_agree(name, pde, grid, graphs, monkeypatch):
    monkeypatch.setenv("BENCH_CUDA_GRAPHS", graphs)
    cpu = bench.build_model(name, pde=pde, grid=grid, scale="smoke")
    found = trained(copy.deepcopy(cpu).cuda()), trained(cpu)
    assert all(close(ours, theirs, 2e-2) for ours, theirs in zip(*found, strict=True))


@pytest.mark.parametrize("name", LEARNED)
def test_graphs_change_nothing(name, monkeypatch):
    inputs = {"channels": 2, "periodic": [True, False], "static": ["depth"], "forcing": ["wind"]}
    model = bench.build_model(name, grid=(32, 32), scale="smoke", **({"pde": "ns"} if name == "pino" else inputs))
    replays, replay, found = [], torch.cuda.CUDAGraph.replay, []
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    for switch in "01":
        assert not replays
        monkeypatch.setenv("BENCH_CUDA_GRAPHS", switch)
        found.append(trained(copy.deepcopy(model).cuda(), optimizer="soap", noise=0.1))
    assert replays and all(close(ours, theirs.cpu(), 1e-2) for ours, theirs in zip(*found, strict=True))


@pytest.mark.parametrize("name", LEARNED)
def test_a_step_never_waits_for_the_gpu(name):
    model = bench.build_model(name, pde="ns", grid=(32, 32), scale="smoke").cuda()
    trainer, windows = Trainer(model, Recipe(steps=10, batch=2)), made_up_batch(model)
    losses = [trainer(step, windows) for step in range(10)]
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses += [trainer(step, windows) for step in range(10)]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.stack(losses).isfinite().all()


def test_the_mamba_scan_agrees():
    pytest.importorskip("mamba_ssm")
    inputs = torch.randn(2, 300, 4, 32), torch.rand(2, 300, 4), -torch.rand(4), *torch.randn(2, 2, 300, 1, 16)
    assert close(scan_for("cuda")[1](*(tensor.cuda() for tensor in inputs)), chunked_scan(*inputs), 1e-2)


def test_a_suite_gives_the_cpus_errors(tmp_path, monkeypatch):
    tables = []
    for device in ("cuda", "cpu"):
        monkeypatch.setenv("BENCH_CACHE", str(tmp_path / f"{device}-cache"))
        tables.append(bench.run(scale="smoke", results=tmp_path / device, device=device))
    assert not tables[0]["error"].any()
    assert tables[0]["rel_l2"].tolist() == pytest.approx(tables[1]["rel_l2"].tolist(), rel=2e-2, abs=1e-5)
