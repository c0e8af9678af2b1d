import copy
import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.autograd import forward_ad
from torch.autograd.functional import jacobian

from bench.layers.basis import low_modes
from bench.layers.convolution import LocalConv, UpConv
from bench.layers.fourier_stack import FourierStack
from bench.layers.pointwise import Pointwise, mlp
from bench.layers.product import along, product
from bench.layers.scan import chunked_scan
from bench.layers.spectral import SpectralConv


def conv(grid, modes, periodic=None, inputs=2, outputs=3):
    return SpectralConv(inputs, outputs, low_modes(modes, grid), periodic or (True,) * len(grid)).double()


def by_fft(layer, field, size):
    """The same layer through numpy's FFT, with the half spectrum on the first axis."""
    axes = tuple(reversed(range(len(size))))
    spectrum = np.fft.rfftn(field.numpy(), size[::-1], axes)
    real, imaginary = layer.weight.detach().chunk(2, 1)
    weight = (real + 1j * imaginary).numpy().reshape(*map(len, layer.numbers), *real.shape[1:])
    kept, out = np.ix_(*map(list, layer.numbers)), np.zeros((*spectrum.shape[:-1], weight.shape[-1]), complex)
    out[kept] = spectrum[kept] @ weight
    return torch.tensor(np.fft.irfftn(out, size[::-1], axes)[tuple(map(slice, field.shape[:-2]))])


@given(st.lists(st.integers(3, 18), min_size=1, max_size=3).map(tuple), st.integers(1, 10))
def test_spectral_conv_matches_an_fft_on_odd_even_and_oblong_grids(grid, modes):
    layer, field = conv(grid, modes), torch.randn(*grid, 2, 2, dtype=torch.float64)
    torch.testing.assert_close(layer(field), by_fft(layer, field, grid))


def test_spectral_conv_matches_an_fft_with_many_modes():
    layer, field = conv((6, 130), 64), torch.randn(6, 130, 2, 2, dtype=torch.float64)
    torch.testing.assert_close(layer(field), by_fft(layer, field, (6, 130)))


@pytest.mark.parametrize("grid", [(5, 7, 6), (4, 3, 9)])
def test_spectral_conv_in_3d_equals_a_direct_sum_over_modes(grid):
    layer, field = conv(grid, 3), torch.randn(*grid, 2, 2, dtype=torch.float64)
    places = torch.cartesian_prod(*(torch.arange(n, dtype=torch.float64) / n for n in grid))
    weights, total = torch.complex(*layer.weight.detach().chunk(2, 1)), 0
    for k, weight in zip(itertools.product(*layer.numbers), weights, strict=True):
        wave = torch.exp(2j * math.pi * (places @ torch.tensor(k).double()))[:, None, None]
        total += (2 if k[0] else 1) * (wave * ((wave.conj() * field.flatten(0, 2)).mean(0) @ weight)).real
    torch.testing.assert_close(layer(field), total.view(*grid, 2, 3))


@pytest.mark.parametrize(("axis", "new"), [(0, 3), (1, 3), (2, 3), (2, 5000)])
def test_a_matrix_acts_along_any_axis(axis, new):
    field = torch.randn(4, 5, 7, 2, 3)
    matrix = torch.randn(new, field.shape[axis])
    torch.testing.assert_close(along(matrix, field, axis), (field.movedim(axis, -1) @ matrix.T).movedim(-1, axis))


def test_an_open_axis_is_padded_with_zeros():
    layer, field = conv((16, 10), 4, (False, True)), torch.randn(16, 10, 1, 2, dtype=torch.float64)
    torch.testing.assert_close(layer(field), by_fft(layer, field, (18, 10)))


def test_spectral_conv_is_linear_and_commutes_with_shifts():
    layer, (a, b) = conv((9, 12), 4), torch.randn(2, 9, 12, 1, 2, dtype=torch.float64)
    torch.testing.assert_close(layer(2 * a - b), 2 * layer(a) - layer(b))
    torch.testing.assert_close(layer(a.roll((2, 5), (0, 1))), layer(a).roll((2, 5), (0, 1)))


def wave(grid, numbers):
    x, y = (torch.arange(n, dtype=torch.float64) / n for n in grid)
    return torch.cos(2 * math.pi * (numbers[0] * x[:, None] + numbers[1] * y) + 1)[..., None, None].repeat(1, 1, 1, 2)


@pytest.mark.parametrize(("numbers", "kept"), [((3, -3), True), ((0, 3), True), ((4, 0), False), ((1, -4), False)])
def test_modes_keeps_magnitudes_below_it(numbers, kept):
    assert (conv((16, 16), 4)(wave((16, 16), numbers)).abs().max() > 1e-10) == kept


def test_one_function_on_every_grid():
    layer = conv((16, 16), 4)
    coarse, fine = wave((16, 16), (2, -3)), wave((32, 32), (2, -3))
    torch.testing.assert_close(layer(fine)[::2, ::2], layer(coarse))
    torch.testing.assert_close(layer(fine, grid=(16, 16)), layer(coarse))


@pytest.mark.parametrize(("rows", "inner", "columns"), [(4096, 32, 24), (70000, 3, 16), (70000, 16, 1), (24, 64, 3000)])
@pytest.mark.parametrize("transposed", [False, True])
def test_the_fast_product_equals_the_plain_one_in_values_and_gradients(rows, inner, columns, transposed):
    b = torch.randn(inner, columns).T if transposed else torch.randn(columns, inner)
    single = [
        t.requires_grad_() for t in (torch.randn(rows, inner), b, torch.randn(columns), torch.randn(rows, columns))
    ]
    double = [t.detach().double().requires_grad_() for t in single]
    fast, plain, weights = product(*single), double[0] @ double[1].T + double[2] + double[3], torch.randn(rows, columns)
    ours = [fast, *torch.autograd.grad(fast, single, weights)]
    for mine, exact in zip(ours, [plain, *torch.autograd.grad(plain, double, weights.double())], strict=True):
        assert (mine - exact).norm() < 1e-5 * exact.norm()


def stack(grid, wraps, kind):
    convs = [SpectralConv(32, 32, low_modes(4, grid), (wraps,) * len(grid)) for _ in range(2)]
    if kind == "fno":
        return FourierStack(mlp(3, 64, 32), convs, mlp(32, 64, 1), 32, repeats=2)
    return FourierStack(Pointwise(3, 32), convs, Pointwise(32, 2), 32, activate_last=True)


@pytest.mark.parametrize("kind", ["fno", "afno"])
@pytest.mark.parametrize("wraps", [True, False])
@pytest.mark.parametrize(("batch", "grid"), [(1, (9,)), (40, (256,)), (2, (7, 10)), (3, (64, 47)), (2, (5, 8, 7))])
def test_the_fused_stack_equals_the_plain_one_in_values_and_gradients(batch, grid, wraps, kind):
    fast = stack(grid, wraps, kind)
    plain, field = copy.deepcopy(fast).double(), torch.randn(batch, 3, *grid, requires_grad=True)
    ours, exact = fast(field), plain.plain(field.double())
    assert "_Layer" in ours.grad_fn.next_functions[0][0].next_functions[0][0].name()
    weights = torch.randn_like(ours)
    with torch.no_grad():
        pairs = [(ours, exact), (fast(field), exact)]
    pairs += zip(
        torch.autograd.grad(ours, [field, *fast.parameters()], weights),
        torch.autograd.grad(exact, [field, *plain.parameters()], weights.double()),
        strict=True,
    )
    for mine, expected in pairs:
        assert (mine - expected).norm() < 2e-5 * expected.norm()


@pytest.fixture
def small():
    return stack((6,), True, "fno").double(), torch.randn(1, 3, 6, dtype=torch.float64, requires_grad=True)


def test_the_fused_stack_has_second_derivatives_through_a_rollout(small):
    network, field = small

    def penalised(apply):
        weights = list(network.parameters())
        slopes = torch.autograd.grad(apply(field + apply(field)).square().sum(), weights, create_graph=True)
        return slopes, torch.autograd.grad(sum(slope.square().sum() for slope in slopes), weights)

    torch.testing.assert_close(penalised(network), penalised(network.plain))


def test_the_fused_stack_serves_every_way_to_a_jacobian(small):
    network, field = small
    exact = jacobian(network.plain, field)
    torch.testing.assert_close(torch.func.jacrev(network)(field), exact)
    torch.testing.assert_close(jacobian(lambda x: network(x).add_(1), field, vectorize=True), exact)
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(network(forward_ad.make_dual(field, field.detach()))).tangent
    torch.testing.assert_close(tangent, torch.tensordot(exact, field, 3))


def test_a_stack_follows_a_replaced_or_hooked_part(small):
    network, field = small
    network.head = mlp(32, 4, 2).double()
    torch.testing.assert_close(unhooked := network(field), network.plain(field))
    network.skips[0].register_forward_hook(lambda module, arguments, out: 2 * out)
    assert not torch.allclose(network(field), unhooked)


@pytest.mark.parametrize("accel", ["0", "1"])
@pytest.mark.parametrize("dilation", [1, 2, 8])
@pytest.mark.parametrize("periodic", [(True,), (False,), (True, True), (True, False), (True, False, True)])
def test_local_convolution_equals_numpys_padding(periodic, dilation, accel, monkeypatch):
    monkeypatch.setenv("BENCH_ACCEL", accel)
    dims, layer = len(periodic), LocalConv(2, 3, periodic, dilation=dilation).double()
    field = torch.randn(2, 2, *(5, 7, 4)[:dims], dtype=torch.float64, requires_grad=True)
    padded = field.detach().numpy()
    for axis, wraps in enumerate(periodic, 2):
        widths = [(dilation, dilation) if other == axis else (0, 0) for other in range(2 + dims)]
        padded = np.pad(padded, widths, "wrap" if wraps else "constant")
    convolve, weight = getattr(torch.nn.functional, f"conv{dims}d"), layer.conv.weight.view(3, 2, *[3] * dims)
    torch.testing.assert_close(layer(field), convolve(torch.tensor(padded), weight, layer.conv.bias, dilation=dilation))
    assert torch.autograd.gradcheck(layer, field, fast_mode=True)


@pytest.mark.parametrize("points", [3, 4])
@pytest.mark.parametrize("grid", [(6,), (6, 4), (3, 2, 5)])
def test_up_convolution_doubles_a_grid(grid, points):
    dims, field = len(grid), torch.randn(1, 2, *grid)
    layer, walled = (UpConv(2, 3, (wraps,) * dims, points) for wraps in (True, False))
    torch.testing.assert_close(layer(field.roll(1, -1)), layer(field).roll(2, -1))
    transposed, weight = getattr(torch.nn.functional, f"conv_transpose{dims}d"), walled.conv.weight
    expected = transposed(field, weight.view(2, 3, *[points] * dims), walled.conv.bias, 2, 1, 4 - points)
    torch.testing.assert_close(walled(field), expected)
    assert expected.shape[2:] == tuple(2 * n for n in grid)


@pytest.mark.parametrize(("length", "groups", "speed"), [(1, 1, 1), (45, 2, 1), (1100, 1, 0.002), (600, 1, 300)])
def test_the_chunked_scan_equals_a_loop_in_values_and_gradients(length, groups, speed):
    x, b, c = torch.randn(2, length, 4, 3), *torch.randn(2, 2, length, groups, 5)
    inputs = [t.double().requires_grad_() for t in (x, torch.rand(2, length, 4), -speed * torch.rand(4), b, c)]
    x, dt, a, b, c = inputs
    b, c = (t.repeat_interleave(4 // groups, 2) for t in (b, c))
    state, steps = 0, []
    for i in range(length):
        state = (dt[:, i] * a).exp()[..., None, None] * state + (dt[:, i, :, None] * x[:, i])[..., None] * b[
            :, i, :, None
        ]
        steps.append((state * c[:, i, :, None]).sum(-1))
    loop, ours = torch.stack(steps, 1), chunked_scan(*inputs)
    torch.testing.assert_close(ours, loop)
    torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), inputs) for y in (ours, loop)))
