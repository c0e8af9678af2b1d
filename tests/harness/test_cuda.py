"""The GPU against the CPU, for every model and PDE."""

import copy

import pytest
import torch

import bench
from bench.core.registry import MODELS, PDES
from bench.data.simulation import initial
from bench.layers.scan import chunked_scan, scan_for
from bench.system.devices import computing
from bench.training.recipe import Recipe
from bench.training.state import made_up_batch
from bench.training.trainer import Trainer

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]
LEARNED = [name for name, plugin in MODELS.built_in.items() if plugin.cls.learns]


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


@pytest.mark.parametrize("graphs", ["0", "1"])
@pytest.mark.parametrize(("pde", "grid"), [("burgers", (64,)), ("ns", (32, 32))])
@pytest.mark.parametrize("name", LEARNED)
def test_training_and_rollouts_agree(name, pde, grid, graphs, monkeypatch):
    monkeypatch.setenv("BENCH_CUDA_GRAPHS", graphs)
    cpu = bench.build_model(name, pde=pde, grid=grid, scale="smoke")
    gpu, found = copy.deepcopy(cpu).cuda(), []
    for model in (gpu, cpu):
        trainer, batch = Trainer(model, Recipe(steps=60, batch=2)), made_up_batch(model)
        batch.frames.mul_(0.3)
        losses = torch.stack([trainer(step, batch) for step in range(60)])
        found.append((losses, model.rollout(batch.frames[:, 0], steps=8)))
    assert all(close(ours, theirs, 2e-2) for ours, theirs in zip(*found, strict=True))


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
