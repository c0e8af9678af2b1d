import pytest
import torch

import bench
from bench.core.inputs import Inputs
from bench.core.objectives import Batch, pushforward
from bench.core.problem import Statistics
from bench.evaluation.cost import parameter_count


def as_ours(stock):
    """neuraloperator keeps the half spectrum on the last axis, and we on the first: W(−k) is W(k) conjugated."""
    weight = stock.to_tensor().detach().movedim((0, 1), (-2, -1))
    if weight.dim() == 4:
        middle = len(weight) // 2
        positive, mirrored = weight[middle:], weight[: middle + 1].flip(0).conj()
        weight = torch.cat([mirrored[:, 1:].flip(1), (positive + mirrored)[:, :1] / 2, positive[:, 1:]], 1)
    return torch.cat([weight.real, weight.imag], -2).flatten(0, -3)


@torch.no_grad()
def copy_weights(stock, ours):
    for theirs, mine in ((stock.lifting, ours.lift), (stock.projection, ours.head)):
        for source, target in zip(theirs.fcs, mine[::2], strict=True):
            target.weight.copy_(source.weight[..., 0])
            target.bias.copy_(source.bias)
    blocks = stock.fno_blocks
    for conv, skip, mixer, pointwise in zip(blocks.convs, blocks.fno_skips, ours.mixers, ours.skips, strict=True):
        mixer.weight.copy_(as_ours(conv.weight))
        pointwise.weight.copy_(skip.conv.weight[..., 0])
        pointwise.bias.copy_(conv.bias.flatten())


@pytest.mark.parametrize(
    ("grid", "width", "modes"), [((256,), 64, 16), ((45,), 8, 7), ((64, 64), 32, 12), ((16, 27), 8, 5)]
)
@pytest.mark.parametrize("activations", [1, 2])  # with 2, the library's model is untouched
def test_with_the_same_weights_fno_equals_neuraloperators(grid, width, modes, activations):
    options = {"channels": 2, "grid": grid, "width": width, "modes": modes, "activations": activations}
    stock, ours = (bench.build_model(name, **options) for name in ("fno-neuralop", "fno"))
    copy_weights(stock.network, ours.network)
    u = torch.randn(4, 2, *grid, requires_grad=True)
    outputs, weights = [stock(u), ours(u)], torch.randn(u.shape)
    gradients = [torch.autograd.grad(out, u, weights)[0] for out in outputs]
    for theirs, mine in (outputs, gradients):
        assert (mine - theirs).norm() < 1e-5 * theirs.norm()
    assert parameter_count(ours) == parameter_count(stock)


def test_the_residual_control_adds_a_scaled_increment():
    plain = bench.build_model("fno", channels=1, grid=(16,), scale="smoke")
    statistics = Statistics(mean=(0.0,), std=(1.0,), increment=(0.25,))
    cls = type(bench.build_model("fno-residual", channels=1, grid=(16,), scale="smoke"))
    residual = cls(plain.problem.replace(statistics=statistics), plain.options)
    residual.network.load_state_dict(plain.network.state_dict())
    u = torch.randn(2, 1, 16)
    torch.testing.assert_close(residual(u), u + 0.25 * plain(u))
    with pytest.raises(RuntimeError, match=r"scaling\.mean"):  # weights do not load without their normalisation
        plain.load_state_dict(residual.state_dict())


def test_only_a_forced_problem_gets_coordinates():
    def commutes(pde):
        model = bench.build_model("fno", pde=pde, grid=(16, 16), scale="smoke")
        u = torch.randn(1, model.problem.channels, 16, 16)
        return torch.allclose(model(u.roll(3, 2)), model(u).roll(3, 2), atol=1e-5)

    assert commutes("cgl")
    assert not commutes("ns")


@pytest.mark.parametrize("unroll", range(5))
def test_pushforward_differentiates_the_last_step_alone(unroll):
    factor = torch.tensor(2.0, requires_grad=True)
    batch = Batch(torch.eye(6)[0].view(1, 6, 1, 1), Inputs(torch.empty(1, 0)), unroll=unroll)
    model = bench.build_model("persistence", channels=1, grid=(1,))
    error = pushforward(model, batch, lambda state, _: factor * state).sqrt()
    assert error.item() == 2 ** (unroll + 1)
    assert torch.autograd.grad(error, factor)[0] == 2**unroll
    assert Batch(torch.arange(6.0).view(1, 6, 1, 1), batch.inputs, unroll=unroll).target.item() == unroll + 1
