"""Every quick path has a plain one with the same results, which serves where the quick one is off or broken."""

import ast
import contextlib
import math
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import torch

import bench
from bench.accel import allocator, autograd, graphs, mamba, meter, onednn
from bench.accel.probes import probe
from bench.layers import scan

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def fresh_probes():
    probes = autograd._readable, onednn._works, meter._works, meter._watcher, scan._mamba_works
    for known in probes:
        known.cache_clear()
    yield
    for known in probes:
        known.cache_clear()


def outcome(model, u0):
    """A step's values and gradients, and the kinds of operation in its graph."""
    out = model(u0)
    kinds, seen, nodes = set(), set(), [out.grad_fn]
    while nodes:
        node = nodes.pop()
        kinds.add(node.name())
        new = {parent for parent, _ in node.next_functions if parent} - seen
        seen |= new
        nodes += new
    return [out, *torch.autograd.grad(out.square().sum(), list(model.parameters()))], kinds


@pytest.mark.parametrize("cause", ["switch", "renamed", "wrong"])
@pytest.mark.parametrize(("name", "own"), [("fno", "_Layer"), ("wno", "_Product"), ("rno", "_Halo")])
def test_the_plain_path_gives_the_same_results(name, own, cause, monkeypatch):
    model, u0 = bench.build_model(name, channels=1, grid=(256,), scale="quick"), torch.randn(8, 1, 256)
    quick, kinds = outcome(model, u0)
    assert f"{own}Backward" in kinds or not onednn._works()
    if cause == "switch":
        monkeypatch.setenv("BENCH_ACCEL", "0")
    elif cause == "renamed":
        monkeypatch.setattr(autograd, "forward_ad", SimpleNamespace())
        autograd._readable.cache_clear()
    else:
        monkeypatch.setattr(onednn, "product", lambda a, b, bias, onto: a @ b.T)
        onednn._works.cache_clear()
    plain, kinds = outcome(model, u0)
    assert ("_ProductBackward" if cause == "wrong" else f"{own}Backward") not in kinds
    for ours, theirs in zip(quick, plain, strict=True):
        assert (ours - theirs).norm() <= 1e-4 * theirs.norm()


def test_a_probe_is_not_swayed_by_its_first_caller():
    with torch.no_grad(), torch.autocast("cpu"), meter.Meter() as counted:
        assert probe(lambda: torch.is_grad_enabled() and (torch.eye(4) @ torch.eye(4)).dtype == torch.float32)()
    assert counted.flops == 0


def test_without_torchs_counter_the_work_runs_and_its_cost_is_unknown(monkeypatch):
    monkeypatch.setattr(meter, "flop_counter", SimpleNamespace())
    with meter.Meter() as counted:
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).sum() == 8
    assert math.isnan(counted.flops)


def test_private_torch_names_stay_in_one_folder():
    files = [path for folder in ("bench", "models", "datasets") for path in (ROOT / folder).rglob("*.py")]
    found = []
    for path in (path for path in files if path.parent.name != "accel"):
        for node in ast.walk(ast.parse(path.read_text())):
            name = ast.unparse(node) if isinstance(node, ast.Attribute) else getattr(node, "module", None) or ""
            if re.fullmatch(r"torch(\.\w+)*\._[a-zA-Z][\w.]*", name) or name.endswith("_hooks"):
                found.append((path.name, name))
    assert not found


@pytest.mark.parametrize(("limit", "expected"), [(1 << 40, 1 << 28), (1 << 25, 1 << 25), (0, None)])
def test_trimming_is_set_only_after_an_mmap_threshold_is_accepted(limit, expected, monkeypatch):
    settings = {}

    def mallopt(name, value):
        if name == -3 and value > limit:
            return 0
        settings[name] = value
        return 1

    monkeypatch.setattr(allocator.platform, "libc_ver", lambda: ("glibc", "2.34"))
    monkeypatch.setattr(allocator.ctypes, "CDLL", lambda _: SimpleNamespace(mallopt=mallopt))
    monkeypatch.setenv("BENCH_ACCEL", "0")
    assert not allocator.keep_freed_memory() and not settings
    monkeypatch.delenv("BENCH_ACCEL")
    assert allocator.keep_freed_memory() == bool(expected)
    assert settings == ({-3: expected, -1: 1 << 30} if expected else {})


def test_a_failed_capture_falls_back_and_restores_the_stream(monkeypatch):
    cuda = MagicMock()
    original = cuda.current_stream.return_value
    cuda.set_stream.side_effect = lambda stream: cuda.current_stream.configure_mock(return_value=stream)

    @contextlib.contextmanager
    def capture(graph, pool, stream):  # as torch's, whose exit raises before it restores the stream
        cuda.set_stream(stream)
        yield
        raise RuntimeError("operation not permitted when stream is capturing")

    cuda.graph.side_effect = capture
    monkeypatch.setattr(graphs, "torch", SimpleNamespace(cuda=cuda))
    monkeypatch.setattr(graphs, "_side_stream", cuda.Stream)
    replayed = graphs.Graphs()
    with pytest.warns(UserWarning, match="without CUDA graphs"):
        assert [replayed.call("step", torch.neg, torch.tensor(n)) for n in range(8)] == [-n for n in range(8)]
    assert cuda.current_stream() is original and cuda.graph.call_count == 1


@pytest.mark.parametrize("fault", [None, "import", "rounding", "order"])
def test_mamba_ssm_serves_only_if_it_gives_our_results(fault, monkeypatch):
    def kernel(*inputs, chunk_size):
        assert os.environ["MAMBA_DETERMINISTIC"] == "1" and os.environ["TRITON_F32_DEFAULT"] == "ieee"
        out = scan.chunked_scan(*inputs)
        return {None: out, "rounding": out * 1.001, "order": out + 1e-6 * torch.rand(())}[fault]

    library = None if fault == "import" else SimpleNamespace(mamba_chunk_scan_combined=kernel)
    monkeypatch.setitem(sys.modules, "mamba_ssm.ops.triton.ssd_combined", library)
    monkeypatch.setattr(mamba.agrees_with, "__defaults__", ("cpu",))
    assert scan.scan_for("cuda")[0] == ("torch" if fault else "mamba-ssm")
    assert "MAMBA_DETERMINISTIC" not in os.environ
    monkeypatch.setenv("BENCH_ACCEL", "0")
    assert scan.scan_for("cuda")[0] == "torch"
