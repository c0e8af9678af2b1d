"""What every registered model must do."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import bench
from bench.core.errors import NotApplicable
from bench.core.objectives import OBJECTIVES, Batch, native
from bench.core.prediction import parameters
from bench.core.problem import Statistics
from bench.core.registry import MODELS
from bench.training import weights

EVERY = list(MODELS.built_in)
LEARNED = [name for name in EVERY if MODELS.get(name).cls.learns]
TRAINED = sorted(set(LEARNED) - {"linear"})  # by gradient
SHAPES = [("burgers", (32,)), ("burgers", (27,)), ("ns", (16, 16)), ("cgl", (16, 24)), ("swe", (15, 13))]
shapes = pytest.mark.parametrize(("pde", "grid"), SHAPES)
WITH_INPUTS = sorted(set(LEARNED) - {"pino"})
INPUTS = {"history": 3, "static": ["depth"], "forcing": ["wind", "rain"], "mask": True}
IGNORED = {"afno-x": {"past", "static", "forcing"}}  # as its page in the docs says
REFUSED = {("fno-neuralop", (15, 13)), ("fno-neuralop", (9, 8, 11))}


@pytest.fixture(autouse=True)
def one_noise(monkeypatch):
    """A sampler draws the same noise for every sample and call, so that it can be compared with itself."""

    def noise(like):
        return torch.randn(like.shape[1:], generator=torch.Generator().manual_seed(0)).to(like).expand_as(like)

    monkeypatch.setattr(torch, "randn_like", noise)


@torch.no_grad()
def awake(model):
    """As after some training: fitted, and with no weight left at the zero that would hide its inputs."""
    if model.defines("fit"):
        model.fit(Batch(batch.frames[:, :2], batch.inputs) for _ in range(20) for batch in batches(model))
    for weight in model.parameters():
        if not weight.any():
            weight.normal_(std=0.1)
    return model


def build(name, pde, grid, **more):
    try:
        return awake(bench.build_model(name, pde=pde, grid=grid, scale="smoke", **more))
    except NotApplicable as refusal:
        assert (name, grid) in REFUSED, refusal
        pytest.skip(str(refusal))


def field(model, batch=3):
    return 0.1 * torch.randn(batch, model.problem.channels, *model.problem.grid)


def given(model, batch, steps):
    """Random values for the inputs that the model takes, as arguments of `rollout`."""
    problem, grid = model.problem, model.problem.grid
    inputs = {
        "static": torch.randn(batch, len(problem.static), *grid) if problem.static else None,
        "forcing": torch.randn(batch, steps + 1, len(problem.forcing), *grid) if problem.forcing else None,
        "mask": torch.rand(batch, *grid) > 0.2 if problem.mask else None,
    }
    return {name: values for name, values in inputs.items() if values is not None}


def batches(model):
    problem, like = model.problem, model.scaling.increment
    frames = 0.5 * torch.randn(2, problem.history + 5, problem.channels, *problem.grid).to(like)
    fields = {name: values.to(like.device) for name, values in given(model, 2, 5).items()}
    past = frames[:, : problem.history - 1] if problem.history > 1 else None
    inputs = model.scaling.inputs(parameters(model, None, 2), past=past, **fields)
    frames = torch.stack([inputs.masked(frame) for frame in frames[:, -6:].unbind(1)], 1)
    for stage in range(len(model.stages)):
        yield Batch(frames, inputs, stage, unroll=3)


def idle_parameters(model):
    for batch in batches(model) if list(model.parameters()) else ():
        native(model, batch).backward()
    return [key for key, weight in model.named_parameters() if weight.grad is None or not weight.grad.abs().sum() > 0]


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


@pytest.mark.parametrize("name", WITH_INPUTS)
@pytest.mark.parametrize(("channels", "grid"), [(3, (21,)), (2, (12, 19))])
def test_it_works_without_an_equation_and_with_open_ends(name, channels, grid):
    model = bench.build_model(name, channels=channels, grid=grid, periodic=False, scale="smoke")
    assert model.rollout(field(model), steps=2).shape == (3, 2, channels, *grid)


@pytest.mark.parametrize("name", ["pino", "solver"])
def test_a_model_that_needs_the_equation_says_so(name):
    with pytest.raises(NotApplicable, match="needs the equation"):
        bench.build_model(name, channels=1, grid=(16,))


@shapes
@pytest.mark.parametrize("name", TRAINED)
def test_every_parameter_gets_a_gradient(name, pde, grid):
    assert not idle_parameters(build(name, pde, grid))


@pytest.mark.parametrize("name", [*WITH_INPUTS, "persistence"])
def test_it_runs_on_an_odd_box_with_a_wall(name):
    model = build(name, None, (9, 8, 11), channels=2, periodic=[True, False, True])
    u0 = field(model, 2)
    together = model.rollout(u0, steps=3)
    assert together.shape == (2, 3, *u0.shape[1:])
    torch.testing.assert_close(model.rollout(u0[1:], steps=3), together[1:], rtol=1e-3, atol=1e-4)
    assert not model.learns or not idle_parameters(model)


@pytest.mark.parametrize("name", ["fno", "afno", "afno-x", "freqmoe", "litefno", "sgno"])
def test_a_spectral_model_commutes_with_shifts_in_3d(name):
    model = build(name, None, (9, 8, 11), channels=1)
    u0, shift = field(model, 1), ((2, 3, 4), (-3, -2, -1))
    torch.testing.assert_close(model.rollout(u0.roll(*shift), 3), model.rollout(u0, 3).roll(*shift))


@pytest.mark.parametrize("name", WITH_INPUTS)
@pytest.mark.parametrize("grid", [(21,), (12, 9)])
def test_each_input_reaches_it_and_masked_values_do_not(name, grid):
    model = build(name, None, grid, channels=2, **INPUTS)
    u0, inputs = torch.randn(2, 3, 2, *grid), given(model, 2, 3)
    mask = inputs["mask"]

    def rollout(u0=u0, **changes):
        return model.rollout(u0, steps=3, **inputs | changes)

    def spoiled(values):
        return values.where(mask.view(2, *[1] * (values.dim() - mask.dim()), *grid), 1e6)

    plain, last_forcing = rollout(), inputs["forcing"].clone()
    last_forcing[:, -1] += 1
    changed = {
        "past": rollout(torch.cat([u0[:, :1].neg(), u0[:, 1:]], 1)),
        "static": rollout(static=inputs["static"].neg()),
        "forcing": rollout(forcing=last_forcing),
        "mask": rollout(mask=torch.ones_like(mask)),
    }
    ignored = {kind for kind, other in changed.items() if not (other - plain).nan_to_num().any()}
    assert ignored == IGNORED.get(name, set())
    assert torch.equal(plain.isfinite(), mask[:, None, None].expand_as(plain))
    # The forcing of a later time is not seen early.
    torch.testing.assert_close(changed["forcing"][:, :2], plain[:, :2], rtol=0, atol=0, equal_nan=True)
    other = rollout(spoiled(u0), static=spoiled(inputs["static"]), forcing=spoiled(inputs["forcing"]))
    torch.testing.assert_close(other, plain, rtol=0, atol=0, equal_nan=True)
    assert not idle_parameters(model)


@pytest.mark.parametrize("name", WITH_INPUTS)
def test_cells_without_data_teach_it_nothing(name):
    model = build(name, None, (16,), channels=1, mask=True)
    for batch in batches(model):
        empty = Batch(0 * batch.frames, replace(batch.inputs, mask=torch.zeros_like(batch.inputs.mask)), batch.stage)
        for objective in ("one-step", "pushforward", "unrolled"):
            assert OBJECTIVES[objective](model, empty) == 0


@pytest.mark.parametrize(("inputs", "reason"), [({"forcing": "wind"}, "forcing"), ({"mask": True}, "every cell")])
def test_pino_says_which_inputs_its_residual_cannot_take(inputs, reason):
    assert not idle_parameters(build("pino", "burgers", (16,), history=2, static="depth"))
    with pytest.raises(NotApplicable, match=reason):
        bench.build_model("pino", pde="burgers", scale="smoke", **inputs)


def test_pino_says_that_it_needs_a_spectral_equation():
    with pytest.raises(NotApplicable, match="spectral equation"):
        bench.build_model("pino", pde="apebench-kdv", scale="smoke")


@pytest.mark.parametrize("name", LEARNED)
def test_it_says_what_it_predicts_and_a_state_can_be_read_as_an_increment(name):
    bare = build(name, "burgers", (16,))
    assert bare.predicts in ("state", "increment")
    if bare.predicts == "state":
        statistics = Statistics(mean=(0.0,), std=(1.0,), increment=(0.25,))
        model, u0 = type(bare)(bare.problem.replace(statistics=statistics), bare.options), field(bare)
        whole = model.rollout(u0, 1)
        model.as_increment = True
        torch.testing.assert_close(model.rollout(u0, 1), u0[:, None] + 0.25 * whole)
        assert not idle_parameters(model)
        model.scaling.increment.zero_()  # then no step of a rollout may move
        torch.testing.assert_close(model.rollout(u0, 5), u0[:, None].expand(-1, 5, -1, -1))


@pytest.mark.parametrize("name", TRAINED)
def test_every_objective_can_train_it(name):
    model = build(name, "burgers", (16,), **({} if name == "pino" else INPUTS))
    batch, weights = list(batches(model))[-1], list(model.parameters())
    for objective in ("one-step", "pushforward", "unrolled"):
        loss = OBJECTIVES[objective](model, batch)
        slopes = torch.autograd.grad(loss, weights, materialize_grads=True)
        length = torch.nn.utils.get_total_norm(slopes)
        assert 0 < length < torch.inf
        if objective != "pushforward":  # whose gradient leaves out the first steps
            with torch.no_grad():
                for weight, slope in zip(weights, slopes, strict=True):
                    weight -= 1e-4 * slope / length
                assert OBJECTIVES[objective](model, batch) < loss


@pytest.mark.parametrize("name", sorted(set(EVERY) - {"persistence", "linear"}))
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
            solver = model.physics.solver(u0)
            out = solver.decode(solver.advance(solver.encode(u0), 1))
        else:
            out = model.rollout(u0, steps=3)
        for batch in batches(model) if name in TRAINED else ():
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
