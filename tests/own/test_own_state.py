"""The model that is scored, resumed or reloaded is the one that was trained, and it reaches no other run."""

import os
import random
import textwrap
from pathlib import Path

import numpy as np
import pytest
import torch
from own_data import cells

import bench
from bench.core.registry import MODELS
from bench.system.devices import computing
from bench.system.process import Precision, preserved
from bench.system.randomness import random_state, seeded, set_random_state
from bench.training import checkpoint, loop, weights

RUN = "run --scale smoke --jobs 1 --pde burgers"
NET = """
import collections, itertools, os, random, types
import numpy as np, torch
from torch import nn
{top}

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(1, 1, 3, padding=1)
{init}

    def forward(self, u):
{forward}
        return u + 0.1 * self.conv(u) * gain
{more}
"""
STEP = "if self.training: "
# A habit is the lines of the constructor, those of `forward` that set `gain`, and any others.
HABITS = {
    "plain tensor": ("self.B = torch.randn(1)", f"{STEP}self.B = self.B + 0.1\ngain = self.B"),
    "array": ("self.a = np.random.rand(2)", f"{STEP}self.a += 0.1\ngain = float(self.a[0])"),
    "counter": ("self.n, self.warm = 0, False", f"{STEP}self.n += 1; self.warm = True\ngain = self.n * self.warm / 9"),
    "containers": (
        "self.s = types.SimpleNamespace(last=collections.deque([1.0], 3), seen={})",
        f"{STEP}self.s.last.append(u.std().item()); self.s.seen[u.shape] = 2\n"
        "gain = sum(self.s.last) + len(self.s.seen)",
    ),
    "generators": (
        "self.g, self.h, self.r = torch.Generator(), np.random.default_rng(), random.Random()",
        "gain = torch.rand(1, generator=self.g) + self.h.random() + self.r.random()",
    ),
    "global generators": (
        "",
        "gain = torch.rand(1) + np.random.rand() + random.random() + np.random.default_rng().random()",
    ),
    "drawn at import": ("", "gain = B + RNG.random()", "B, RNG = torch.randn(1), np.random.default_rng()"),
    "closure": ("B = torch.randn(1); self.f = lambda: B", "gain = self.f()"),
    "buffers": (
        "self.register_buffer('m', torch.ones(1), persistent=False); self.register_buffer('late', None)",
        f"{STEP}self.m += 0.1; self.late = u.detach().std()\ngain = self.m + self.late",
    ),
    "extra state": (
        "box = [1.0]; self.box = lambda: box",
        f"{STEP}self.box()[0] += 0.1\ngain = self.box()[0]",
        "",
        "def get_extra_state(self): return {'v': self.box()[0]}\ndef set_extra_state(self, s): self.box()[0] = s['v']",
    ),
    "lazy module": ("self.lazy = nn.LazyConv1d(1, 1)", "gain = self.lazy(u)"),
    "lazy parts": (
        "self.w = None",
        "if self.w is None: self.w, self.head, self.f = nn.Parameter(u.std() + 0), nn.Conv1d(1, 1, 1), torch.tanh\n"
        "gain = self.f(self.w * self.head(u))",
    ),
    "double complex": ("self.z = nn.Parameter(torch.randn(1, dtype=torch.cdouble))", "gain = self.z.abs().float()"),
    "recurrent": ("self.rnn = nn.LSTM(1, 1, batch_first=True)", "gain = self.rnn(u.mT)[0].mT"),
}


def write_net(init="", forward="gain = 1", top="", more=""):
    parts = {"init": (init, 8), "forward": (forward, 8), "more": (more, 4)}
    Path("net.py").write_text(
        NET.format(top=top, **{k: textwrap.indent(text, " " * n) for k, (text, n) in parts.items()})
    )


def rollout(model):
    with seeded(5):
        return model.eval().rollout(torch.linspace(-1, 1, 32)[None, None], 3)


@pytest.mark.parametrize("habit", HABITS)
def test_a_model_is_the_same_after_a_reload_and_after_a_resume(cli, monkeypatch, habit):
    write_net(*HABITS[habit])
    trained, save, save_checkpoint = [], weights.save, checkpoint.save

    def keep(path, model, *more):
        save(path, model, *more)
        trained.append(rollout(model))

    def stop(entry, trainer, progress):
        save_checkpoint(entry, trainer, progress)
        if progress["step"] == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(weights, "save", keep)
    assert (reply := cli(RUN, "--model net.py:Net")).code == 0, reply.out
    assert torch.equal(rollout(bench.load_model("net.py:Net")), trained[0])
    unbroken = cells()["burgers", "Net"].curve("rel_l2")

    Path("net.py").write_text(Path("net.py").read_text() + "# a new version, with nothing in the cache")
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "save", stop)
    assert cli(RUN, "--model net.py:Net").code == 130
    assert cli(RUN, "--model net.py:Net").code == 0
    assert np.array_equal(cells()["burgers", "Net"].curve("rel_l2"), unbroken)


def test_parameters_made_in_the_first_call_are_trained(cli):
    write_net("self.w = None", "if self.w is None: self.w = nn.Parameter(torch.ones(1))\ngain = self.w")
    assert cli(RUN, "--model net.py:Net").code == 0
    assert bench.load_model("net.py:Net").network.w != 1


@pytest.mark.parametrize(
    "habit",
    [
        ("self.count = itertools.count()", "gain = next(self.count)"),
        ("", f"global N\n{STEP}N += 1\ngain = N", "N = 0"),
        ("", "gain = table()", "import functools; table = functools.cache(lambda: torch.rand(1))"),
        ("", "gain = os.urandom(4)[0] + os.urandom(4)[1] / 256"),
    ],
)
def test_a_model_that_cannot_be_reloaded_is_not_scored(cli, habit):
    write_net(*habit)
    assert cli(RUN, "--model net.py:Net").code == 1
    assert "once it is saved and loaded" in cells()["burgers", "Net"].failed[0]


MEDDLING = """torch.set_float32_matmul_precision("medium"); torch.backends.cudnn.conv.fp32_precision = "ieee"
torch.backends.cudnn.benchmark = True; torch.set_flush_denormal(False); torch.manual_seed(9); np.random.seed(9)
np.seterr(over="raise"); os.environ["MEDDLED"] = "1"; os.chdir("/")
"""


def process():
    flags = (
        torch.get_default_dtype(),
        torch.is_grad_enabled(),
        torch.is_autocast_enabled("cpu"),
        torch.get_num_threads(),
    )
    draws = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()
    return (
        Precision.now(),
        torch.backends.cudnn.benchmark,
        flags,
        draws,
        np.geterr(),
        Path.cwd(),
        "MEDDLED" in os.environ,
    )


@pytest.mark.parametrize("where", ["top", "init", "forward"])
def test_what_a_model_does_to_the_process_is_undone(cli, where):
    worse = (
        'torch.set_default_dtype(torch.float64); torch.set_grad_enabled(False); torch.set_autocast_enabled("cpu", True)'
    )
    write_net(**{where: MEDDLING + (worse if where == "top" else "gain = 1")})
    before = process()
    assert not bench.run(scale="smoke", pdes="burgers", models="net.py:Net").error.any()
    bench.load_model("net.py:Net")
    assert process() == before


@pytest.mark.parametrize("flag", ["allow_tf32", "fp32_precision"])
def test_the_callers_precision_is_set_aside_and_comes_back(flag):
    matmul, value = torch.backends.cuda.matmul, {"allow_tf32": True, "fp32_precision": "tf32"}[flag]
    with preserved():
        setattr(matmul, flag, value)
        with torch.inference_mode(), computing():
            assert not (matmul.allow_tf32 or torch.backends.cudnn.allow_tf32)
            assert (torch.ones(1, requires_grad=True) * 2).requires_grad
        assert getattr(matmul, flag) == value


def test_a_stored_random_state_goes_on_with_the_same_draws():
    def draws():
        return torch.rand(1).item(), np.random.randn(), random.gauss()

    with seeded(3):
        first, state, second = draws(), random_state(), draws()
        set_random_state(*state)
        assert draws() == second != first
    with seeded(3):
        assert draws() == first


def test_a_file_that_exits_as_it_is_imported_is_refused(cli):
    write_net(top="raise SystemExit")
    assert cli(RUN, "--model net.py:Net").refused("net.py", "sys.exit()")
    write_net()
    assert MODELS.get("net.py:Net").name == "Net"
