"""What every registered model must do."""

import os
import subprocess
import sys

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import bench
from bench.core.errors import NotApplicable
from bench.core.objectives import Batch
from bench.core.prediction import parameters
from bench.core.registry import MODELS
from bench.training import weights
from bench.training.state import made_up_batch

EVERY = list(MODELS.built_in)
LEARNED = [name for name in EVERY if MODELS.get(name).cls.learns]
SHAPES = [("burgers", (32,)), ("burgers", (27,)), ("ns", (16, 16)), ("cgl", (16, 24)), ("swe", (15, 13))]
shapes = pytest.mark.parametrize(("pde", "grid"), SHAPES)


def build(name, pde, grid, **more):
    try:
        return bench.build_model(name, pde=pde, grid=grid, scale="smoke", **more)
    except NotApplicable as refusal:
        assert (name, grid) == ("fno-neuralop", (15, 13)), refusal
        pytest.skip(str(refusal))


def field(model, batch=3):
    return 0.1 * torch.randn(batch, model.problem.channels, *model.problem.grid)


def batches(model):
    batch = made_up_batch(model)
    for stage in range(len(model.stages)):
        yield Batch(0.5 * batch.frames, batch.inputs, stage, unroll=3)


@shapes
@pytest.mark.parametrize("name", EVERY)
def test_a_rollout_has_its_shape_and_ignores_the_rest_of_the_batch(name, pde, grid):
    model = build(name, pde, grid)
    u0 = field(model)
    together = model.rollout(u0, steps=4)
    assert together.shape == (3, 4, *u0.shape[1:])
    assert together.isfinite().all()
    torch.testing.assert_close(model.rollout(u0[[2, 0]], steps=4), together[[2, 0]], rtol=1e-3, atol=1e-4)
    torch.testing.assert_close(model.eval()(u0), together[:, 0], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", sorted(set(LEARNED) - {"pino"}))
@pytest.mark.parametrize(("channels", "grid"), [(3, (21,)), (2, (12, 19))])
def test_it_works_without_an_equation_and_with_open_ends(name, channels, grid):
    model = bench.build_model(name, channels=channels, grid=grid, periodic=False, scale="smoke")
    assert model.rollout(field(model), steps=2).shape == (3, 2, channels, *grid)


@pytest.mark.parametrize("name", ["pino", "solver"])
def test_a_model_that_needs_the_equation_says_so(name):
    with pytest.raises(NotApplicable, match="needs the equation"):
        bench.build_model(name, channels=1, grid=(16,))


@shapes
@pytest.mark.parametrize("name", LEARNED)
def test_every_parameter_gets_a_gradient(name, pde, grid):
    model = build(name, pde, grid)
    for batch in batches(model):
        model.loss(batch).backward()
    idle = [key for key, weight in model.named_parameters() if weight.grad is None or not weight.grad.abs().sum() > 0]
    assert not idle


@pytest.mark.parametrize("name", sorted(set(EVERY) - {"persistence"}))
@pytest.mark.parametrize(("pde", "grid"), [("burgers", (32,)), ("ns", (16, 16))])
def test_a_varying_parameter_reaches_it_sample_by_sample(name, pde, grid):
    model = build(name, pde, grid, params={"nu": 0.01})
    u0 = field(model, 1)
    mixed = model.rollout(u0.expand(3, *u0.shape[1:]), steps=2, params={"nu": [5.0, 0.01, 5.0]})
    torch.testing.assert_close(mixed[1:2], model.rollout(u0, steps=2), rtol=1e-4, atol=1e-6)
    assert (mixed[0] - mixed[1]).abs().max() > 1e-6


@pytest.mark.parametrize("name", LEARNED)
@pytest.mark.parametrize(("pde", "grid"), [("burgers", (32,)), ("cgl", (16, 24))])
def test_saved_weights_give_the_same_rollout(name, pde, grid, tmp_path):
    model = build(name, pde, grid)
    weights.save(tmp_path / "model.safetensors", model, name, 0.0)
    u0 = field(model)
    assert torch.equal(bench.load_model(tmp_path / "model.safetensors").rollout(u0, 4), model.rollout(u0, 4))


class OneDevice(TorchDispatchMode):
    """The meta device lets some operations mix in CPU tensors that a GPU would refuse."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        devices = {leaf.device.type for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf) and leaf.dim()}
        assert len(devices) <= 1, f"{func} mixes {devices}"
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize(("pde", "grid"), [("burgers", (32,)), ("ns", (16, 16))])
def test_everything_follows_the_model_to_its_device(name, pde, grid):
    device = "cuda" if torch.cuda.is_available() else "meta"
    model = build(name, pde, grid, **({"stretch": 32} if name == "solver" else {})).to(device)
    u0 = field(model).to(device)
    with OneDevice():
        if name == "solver":  # it reads its parameters' values, which the meta device does not have
            out = model.decode(model.physics.solver(u0).advance(model.encode(u0, parameters(model, None, 3)), 1))
        else:
            out = model.rollout(u0, steps=3)
        for batch in batches(model) if model.learns else ():
            model.loss(batch).backward()
    assert out.device.type == device


def test_building_every_model_leaves_no_trace(tmp_path):
    script = """
import os, sys
def refuse(event, args):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        os._exit(7)
sys.addaudithook(refuse)
import torch, bench
from bench.core.registry import MODELS
torch.cuda.is_available = lambda: "deepxde" in sys._getframe(1).f_code.co_filename  # a GPU, for deepxde alone
for name in MODELS.built_in:
    bench.build_model(name, pde="burgers", scale="smoke")
assert torch.get_default_device().type == "cpu" and torch.get_default_dtype() == torch.float32
assert "DDE_BACKEND" not in os.environ and os.environ["OMPI_COMM_WORLD_SIZE"] == "2"
"""
    kept = {key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "MPL"))}
    environment = kept | {"HOME": str(tmp_path), "OMPI_COMM_WORLD_SIZE": "2"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert list(tmp_path.rglob("*")) == []


def test_a_rollout_refuses_bad_input():
    model = bench.build_model("fno", channels=1, grid=(16,), params={"nu": 0.1}, scale="smoke")
    u0 = torch.zeros(2, 1, 16)
    for arguments, message in [
        ({"u0": u0[0], "steps": 1}, r"shaped \(batch, 1, x\)"),
        ({"u0": u0, "steps": 0}, "at least 1"),
        ({"u0": u0, "times": [0.5]}, "whole frames only"),
        ({"u0": u0, "times": [2, 1]}, "rising"),
        ({"u0": u0, "steps": 1, "params": {"mu": 1}}, "unknown parameter 'mu'"),
        ({"u0": u0, "steps": 1, "params": {"nu": [1, 2, 3]}}, "one value, or 2"),
    ]:
        with pytest.raises(bench.UsageError, match=message):
            model.rollout(**arguments)


def test_a_finer_input_is_strided_and_the_prediction_interpolated():
    model, fine = bench.build_model("fno", channels=1, grid=(16,), scale="smoke"), torch.randn(2, 1, 64).double()
    out = model.rollout(fine, steps=2)
    assert (out.dtype, out.shape) == (torch.float64, (2, 2, 1, 64))
    torch.testing.assert_close(out[..., ::4], model.rollout(fine[..., ::4], steps=2))
    assert torch.fft.rfft(out)[..., 9:].abs().max() < 1e-10
