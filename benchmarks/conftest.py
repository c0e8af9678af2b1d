"""Races between our code and a peer's. The two take turns within one run, so that noise meets both alike."""

import statistics
import time

import pytest
import torch

from bench.accel.allocator import keep_freed_memory
from bench.layers.product import product
from bench.system.devices import computing, pick_device, seconds_for, wait_for

LINES = []
SETTLE = 0.02  # seconds for the last side's threads to stop spinning


def pytest_addoption(parser):
    parser.addoption("--threads", type=int, default=torch.get_num_threads(), help="CPU threads for both sides")
    parser.addoption("--device", default="cpu")
    parser.addoption("--compile", action="store_true", help="also try the peer under torch.compile")
    parser.addoption("--apebench", metavar="PYTHON", help="of an environment that has apebench 0.1.1")


@pytest.fixture(scope="session")
def device(request):
    keep_freed_memory()  # it helps the peers as much as us, and they run in this process too
    with computing(request.config.getoption("--threads")):
        yield pick_device(request.config.getoption("--device"))


@pytest.fixture(scope="session")
def product_rate(device):
    """FLOP/s of a large float32 matrix product: the limit for anything made of products."""
    size = 4096 if device.type == "cuda" else 1024
    a, b = torch.randn(2, size, size, device=device)
    return 2 * size**3 / min(seconds_for(lambda: product(a, b), device) for _ in range(10))


@pytest.fixture
def race(benchmark, request, device, product_rate):
    """race(ours, {name: lap}) runs all in turn, and reports the ratio to the fastest peer.

    A lap runs a peer once and returns its seconds.
    """

    def run(ours, peers, flops=None, rounds=9, note=""):
        laps = {name: [] for name in peers}

        def their_turn():
            for name, lap in peers.items():
                time.sleep(SETTLE)
                laps[name].append(lap())
            time.sleep(SETTLE)

        def our_turn():
            ours()
            wait_for(device)

        benchmark.pedantic(our_turn, setup=their_turn, rounds=rounds, warmup_rounds=1)
        mine, limit = benchmark.stats.stats.median, flops and flops / product_rate
        theirs = {name: statistics.median(times[1:]) for name, times in laps.items()}
        benchmark.extra_info.update(peers=theirs, limit=limit, note=note)
        parts = [f"{request.node.name.removeprefix('test_'):48} {mine * 1e3:8.1f} ms"]
        parts += [f"{min(theirs[name] for name in peers) / mine:5.2f}x"] if peers else []
        parts += [f"limit {limit * 1e3:.1f} ms"] if limit else []
        LINES.append("  ".join([*parts, *(f"{name} {theirs[name] * 1e3:.1f} ms" for name in peers), note]))

    return run


@pytest.fixture
def remark():
    return LINES.append


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("medians, and the ratio to the fastest peer")
    for line in LINES:
        terminalreporter.line(line)
