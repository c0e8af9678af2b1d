"""Training steps and rollouts beside stock neuraloperator and torch, computing the same function."""

from functools import partial

import numpy as np
import peers
import pytest
import torch

import bench
from bench.evaluation.cost import metered
from bench.predictions.onnx_export import export
from bench.system.devices import seconds_for
from bench.training.recipe import Recipe
from bench.training.state import made_up_batch
from bench.training.trainer import Trainer

# grid, width, modes, batch
PAPER = {"1d": ((256,), 64, 16, 32), "2d": ((64, 64), 20, 12, 8)}
QUICK = {"quick-1d": ((256,), 32, 16, 8), "quick-2d": ((64, 64), 16, 12, 2)}
OTHER = {
    f"{'x'.join(map(str, size[0]))}-w{size[1]}-m{size[2]}-b{size[3]}": size
    for size in [
        ((64,), 16, 4, 1),
        ((100,), 24, 32, 256),
        ((1024,), 128, 64, 4),
        ((4096,), 32, 4, 16),
        ((4096,), 32, 64, 1),
        ((32, 32), 32, 4, 64),
        ((64, 64), 32, 12, 8),
        ((48, 96), 24, 20, 3),
        ((128, 128), 16, 64, 1),
        ((256, 256), 16, 8, 2),
        ((256, 256), 16, 64, 1),
    ]
}
SIZES = PAPER | QUICK | OTHER


# grid, batch
CONVOLUTIONAL = {
    "quick-1d": ((256,), 8),
    "quick-2d": ((64, 64), 2),
    "quick-3d": ((24, 24, 24), 2),
    "paper-1d": ((128,), 4),
    "paper-2d": ((32, 48), 1),
    "paper-3d": ((16, 16, 16), 1),
}


@pytest.fixture
def against(race, device, request):
    """Races stock as it comes and, if asked, at the paper's sizes also compiled."""

    def run(ours, make, *arguments, flops, paper, rounds):
        torch.compiler.reset()
        forms = ["stock"] + ["compiled"] * (paper and request.config.getoption("--compile"))
        laps = {form: partial(seconds_for, make(*arguments, device, form == "compiled"), device) for form in forms}
        race(ours, laps, flops, rounds)

    return run


def our_fno(size, device):
    grid, width, modes, _ = size
    return bench.build_model("fno", channels=1, grid=grid, width=width, modes=modes, activations=2).to(device)


def our_steps(model, batch, horizon, steps):
    trainer = Trainer(model, Recipe(steps=1000, batch=batch, horizon=horizon))
    windows = made_up_batch(model, batch, horizon)
    flops = metered(lambda: model.loss(trainer.scheduled(500, windows))).flops
    # The backward pass has two products for each of the forward pass's, at most.
    return lambda: [trainer(500, windows) for _ in range(steps)], 3 * steps * flops


@pytest.mark.parametrize("name", SIZES)
def test_fno_5_training_steps(against, name, device):
    size = SIZES[name]
    ours, flops = our_steps(our_fno(size, device), size[3], horizon=1, steps=5)
    against(ours, peers.fno_training, size, 5, flops=flops, paper=name in PAPER, rounds=3 if name in OTHER else 11)


@pytest.mark.parametrize(
    ("name", "batch", "steps"),
    [(name, *run) for name in PAPER for run in ((1, 100), (32, 10))] + [(name, OTHER[name][3], 10) for name in OTHER],
)
def test_fno_rollout(against, name, batch, steps, device):
    size = (*SIZES[name][:3], batch)
    model, u0 = our_fno(size, device), torch.randn(batch, 1, *size[0], device=device)
    flops = steps * metered(partial(model.rollout, u0, 1)).flops
    rounds = 9 if flops < 2e10 else 3
    against(
        partial(model.rollout, u0, steps),
        peers.fno_rollout,
        size,
        steps,
        flops=flops,
        paper=name in PAPER,
        rounds=rounds,
    )


@pytest.mark.parametrize("name", PAPER)
def test_fno_exported_rollout(against, name, device, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    if device.type != "cpu":
        pytest.skip("ONNX Runtime is timed on the CPU")
    size, options = (*PAPER[name][:3], 1), runtime.SessionOptions()
    export(our_fno(size, device), tmp_path / "fno.onnx")
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or its threads would slow the peer's turn
    session, u0 = runtime.InferenceSession(tmp_path / "fno.onnx", options), torch.randn(1, 1, *size[0]).numpy()

    def ours():
        frames = [u0]
        for _ in range(100):
            frames += session.run(None, {"u": frames[-1]})
        return np.stack(frames[1:], 1)

    against(ours, peers.fno_rollout, size, 100, flops=None, paper=False, rounds=5)


@pytest.mark.parametrize("size", CONVOLUTIONAL)
@pytest.mark.parametrize("name", ["unet", "dilresnet"])
def test_convolutional_training_step(against, name, size, device):
    grid, batch = CONVOLUTIONAL[size]
    model = bench.build_model(name, channels=1, grid=grid, scale=size.partition("-")[0]).to(device)
    ours, flops = our_steps(model, batch, horizon=1, steps=1)
    rounds = 9 if flops < 1e10 else 3
    against(ours, peers.convolutional_training, model, batch, 1, flops=flops, paper=False, rounds=rounds)


@pytest.mark.parametrize("name", PAPER)
def test_afno_training_step(against, name, device):
    grid, _, _, batch = PAPER[name]
    model = bench.build_model("afno", channels=1, grid=grid, dt=0.01).to(device)
    ours, flops = our_steps(model, batch, horizon=5, steps=1)
    against(ours, peers.afno_training, grid, dict(model.options), batch, flops=flops, paper=True, rounds=5)


@pytest.mark.parametrize("name", PAPER)
def test_afno_rollout(against, name, device):
    grid = PAPER[name][0]
    model = bench.build_model("afno", channels=1, grid=grid, dt=0.01).to(device)
    ours = partial(model.rollout, torch.randn(1, 1, *grid, device=device), 100)
    against(ours, peers.afno_rollout, grid, dict(model.options), 100, flops=metered(ours).flops, paper=True, rounds=5)
