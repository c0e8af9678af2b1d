"""Training steps and rollouts beside stock neuraloperator, computing the same function."""

import copy
from functools import partial

import peers
import pytest
import torch
from torch.nn.functional import mse_loss

import bench
from bench.evaluation.cost import metered
from bench.study.estimate import made_up_windows
from bench.training.step import Stepper, Training

# grid, width, modes, batch
PAPER = {"1d": ((256,), 64, 16, 32), "2d": ((64, 64), 20, 12, 8), "2d-wide": ((64, 64), 32, 12, 8)}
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
        ((48, 96), 24, 20, 3),
        ((128, 128), 16, 64, 1),
        ((256, 256), 16, 8, 2),
        ((256, 256), 16, 64, 1),
    ]
}
SIZES = PAPER | QUICK | OTHER


def both_fnos(size, device):
    grid, width, modes, _ = SIZES[size]
    ours = bench.build_model("fno", channels=1, grid=grid, width=width, modes=modes, activations=2)
    return ours.to(device), peers.stock_fno(grid, width, modes).to(device)


def forms(stock, size, request):
    """The peer as it comes and, at the paper's sizes, compiled."""
    torch.compiler.reset()
    compiled = size in PAPER and not request.config.getoption("--no-compile")
    return {"stock": stock} | ({"compiled": torch.compile(copy.deepcopy(stock), dynamic=False)} if compiled else {})


def our_step(model, batch, horizon, step):
    stepper = Stepper(model, Training(steps=1000, batch=batch, horizon=horizon))
    windows = made_up_windows(model, batch, horizon)
    flops = metered(lambda: model.loss(stepper.batch(step, *windows))).flops
    return partial(stepper, step, *windows), windows[0], 3 * flops  # the backward pass has two products for each


def repeated(work, times=3):
    return lambda: [work() for _ in range(times)]


@pytest.mark.parametrize("size", SIZES)
def test_fno_3_training_steps(race, size, device, request):
    ours, stock = both_fnos(size, device)
    step, frames, flops = our_step(ours, SIZES[size][3], horizon=1, step=0)
    x, y = (frames[:, index].contiguous() for index in (0, 1))
    theirs = {
        name: repeated(peers.training_step(network, lambda network=network: mse_loss(network(x), y)))
        for name, network in forms(stock, size, request).items()
    }
    race(repeated(step), theirs, 3 * flops, rounds=15 if size not in OTHER else 5)


@pytest.mark.parametrize(
    ("size", "batch", "steps"),
    [(size, batch, 100) for size in PAPER for batch in (1, 32)] + [(size, OTHER[size][3], 10) for size in OTHER],
)
def test_fno_rollout(race, size, batch, steps, device, request):
    ours, stock = both_fnos(size, device)
    u0 = torch.randn(batch, 1, *SIZES[size][0], device=device)
    theirs = {name: partial(peers.rollout, net.eval(), u0, steps) for name, net in forms(stock, size, request).items()}
    flops = steps * metered(lambda: ours.rollout(u0, 1)).flops
    race(partial(ours.rollout, u0, steps), theirs, flops, rounds=9 if flops < 2e11 else 1)


def both_afnos(size, device, request):
    grid = PAPER[size][0]
    ours = bench.build_model("afno", channels=1, grid=grid, dt=0.01).to(device)
    stock = peers.StockAFNO(len(grid), ours.options, 0.01).to(device)
    if request.config.getoption("--no-compile"):
        return ours, {"stock": stock}
    torch.compiler.reset()
    compiled = copy.deepcopy(stock)
    for network in (compiled.encoder, compiled.field, compiled.decoder):
        network.compile(dynamic=False)
    return ours, {"stock": stock, "compiled": compiled}


@pytest.mark.parametrize("size", ["1d", "2d"])
def test_afno_training_step(race, size, device, request):
    ours, stocks = both_afnos(size, device, request)
    step, frames, flops = our_step(ours, PAPER[size][3], horizon=5, step=500)
    race(step, {name: peers.training_step(net, partial(net.loss, frames)) for name, net in stocks.items()}, flops, 5)


@pytest.mark.parametrize("size", ["1d", "2d"])
def test_afno_rollout(race, size, device, request):
    ours, stocks = both_afnos(size, device, request)
    u0 = torch.randn(1, 1, *PAPER[size][0], device=device)
    mine = partial(ours.rollout, u0, 100)
    race(mine, {name: partial(net.eval().rollout, u0, 100) for name, net in stocks.items()}, metered(mine).flops, 5)
