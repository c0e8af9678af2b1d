import pytest
import torch

import bench
from bench.core.inputs import Inputs
from bench.core.objectives import Batch
from bench.core.problem import Statistics


def build(name="afno", **options):
    return bench.build_model(name, **{"pde": "burgers", "grid": (32,), "scale": "smoke", "dt": 0.5} | options)


def outputs_of(module):
    seen = []
    module.register_forward_hook(lambda _module, _inputs, out: seen.append(out))
    return seen


U0, NU = torch.linspace(-1, 1, 64).view(2, 1, 32).sin(), torch.full((2, 1), 0.01)


def test_the_defaults_are_the_papers():
    options = bench.build_model("afno", channels=1, grid=(256,)).options
    assert (options.latent, options.width, options.modes) == (16, 64, 4)
    assert (options.pretrain, options.weights) == (0.3, (0, 0.5, 0.1))


@pytest.mark.parametrize("name", ["afno", "afno-tuned"])
def test_it_encodes_once_and_the_decoder_never_feeds_back(name):
    model = build(name)
    encoded, velocities = outputs_of(model.encoder), outputs_of(model.field)
    before = model.rollout(U0, steps=150)
    assert (len(encoded), len(velocities)) == (1, 150)
    with torch.no_grad():
        model.decoder.head.weight.mul_(2)
    assert not torch.allclose(model.rollout(U0, steps=150), before)
    assert torch.equal(velocities[149], velocities[299])


def test_no_velocity_gives_a_constant_rollout():
    model = build()
    torch.nn.init.zeros_(model.field.head.weight)
    torch.nn.init.zeros_(model.field.head.bias)
    frames = model.rollout(U0, steps=5)
    torch.testing.assert_close(frames, model.decode(model.encode(U0, NU))[:, None].expand_as(frames))


def test_the_velocity_depends_on_the_viscosity_and_the_time_step():
    model, other = build(), build(dt=0.1)
    other.load_state_dict(model.state_dict())
    z = model.encode(U0, NU)
    assert not torch.allclose(model.velocity(z, NU), model.velocity(z, 50 * NU))
    assert not torch.allclose(model.velocity(z, NU), other.velocity(z, NU))


def test_times_between_frames_follow_the_euler_path():
    model = build()
    at, z = model.rollout(U0, times=[0, 0.5, 0.7, 1.0]), model.advance(model.encode(U0, NU), NU)
    torch.testing.assert_close(at[:, [1, 3]], model.rollout(U0, steps=2))
    torch.testing.assert_close(at[:, 2], model.decode(z + 0.2 * model.velocity(z, NU)))


def test_the_losses_are_equations_27_31_and_33():
    model, frames = build(weights=(0.4, 0.5, 0.1), h1=0.3), torch.randn(2, 6, 1, 32)

    def reconstruction(u):
        error = model.decode(model.encode(u, NU)) - u
        slope = (error.roll(-1, 2) - error.roll(1, 2)) / (2 * 2 * torch.pi / 32)
        return error.square().mean() + 0.3 * slope.square().mean()

    z, rollout = model.encode(frames[:, 0], NU), 0
    flow = (model.velocity(z, NU) - (model.encode(frames[:, 1], NU) - z) / 0.5).square().mean()
    for step in range(1, 6):
        z = z + 0.5 * model.velocity(z, NU)
        rollout += (model.decode(z) - frames[:, step]).square().mean()
    first = (reconstruction(frames[:, 0]) + reconstruction(frames[:, 5])) / 2
    torch.testing.assert_close(model.loss(Batch(frames, Inputs(NU), 0)), first)
    second = 0.4 * reconstruction(frames[:, 0]) + 0.5 * flow + 0.1 * rollout
    torch.testing.assert_close(model.loss(Batch(frames, Inputs(NU), 1)), second)


def test_the_tuned_flow_loss_ignores_the_latents_size_and_fades_as_the_flow_settles():
    model, (velocity, change), frames = build("afno-tuned"), torch.randn(2, 2, 16, 32), torch.randn(2, 2, 1, 32)
    loss = model.flow_loss(velocity, change, frames)
    torch.testing.assert_close(model.flow_loss(velocity / 100, change / 100, frames), loss)
    # Where field and latent stand almost still, a wrong velocity costs no more than where they move.
    assert model.flow_loss(velocity, change / 1000, frames / 1000) < loss


def reach(network, channels):
    """How many points of the input the output's middle point depends on."""
    x = torch.randn(1, channels, 32, requires_grad=True)
    return int((torch.autograd.grad(network(x)[0, :, 16].sum(), x)[0].abs().sum(1) > 0).sum())


def test_each_variant_replaces_the_part_that_table_iv_names():
    assert [reach(build(name).field, 32) for name in ("afno", "afno-conv", "afno-mlp")] == [32, 5, 1]
    assert [reach(build(name, layers=4).encoder, 1) for name in ("afno", "afno-res")] == [32, 17]
    discrete = build("afno-ar")
    z = discrete.encode(U0, NU)
    assert torch.equal(discrete.advance(z, NU), discrete.velocity(z, NU))
    with pytest.raises(bench.UsageError, match="whole frames"):
        discrete.rollout(U0, times=[0.2])
    for name, latent, modes in (("afno-small", 8, 2), ("afno-large", 32, 8)):
        assert (build(name).encode(U0, NU).shape[1], len(build(name).field.mixers[0].weight)) == (latent, modes)


@pytest.mark.parametrize("name", ["afno", "afno-tuned"])
def test_the_units_of_a_data_file_change_nothing(name):
    plain, batch = (
        build(name, pde=None, channels=1),
        Batch(torch.randn(2, 6, 1, 32), Inputs(torch.empty(2, 0)), stage=1),
    )
    losses = set()
    for unit in (1e-6, 1, 3600):
        statistics = Statistics(mean=(0,), std=(1,), increment=(0.1,))
        problem = plain.problem.replace(dt=unit, lengths=(unit,), statistics=statistics)
        model = type(plain)(problem, plain.options.replace(weights=(1, 1, 1)))
        model.load_state_dict(plain.state_dict(), strict=False)
        losses.add(model.loss(batch).item())
    assert len(losses) == 1
