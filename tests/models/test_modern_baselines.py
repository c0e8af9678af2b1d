"""For each of the later baselines, the properties that make it that model: a renamed FNO fails them."""

import math

import numpy as np
import pytest
import torch
from bench.models import cno, transolver

import bench
from bench.core.inputs import Inputs
from bench.core.objectives import Batch, native
from bench.evaluation.cost import parameter_count
from bench.experiment.selection import variants_of
from bench.experiment.suite import Suite

LATER = {"unet", "dilresnet", "ffno", "cno", "transolver", "pde-refiner", "gnot", "lno", "sgno-v2", "linear"}


def build(name, grid=(32,), channels=1, scale="smoke", **options):
    return bench.build_model(name, channels=channels, grid=grid, scale=scale, **options)


def commutes(model, cells):
    u = torch.randn(1, 1, *model.problem.grid)
    return torch.allclose(model(u.roll(cells, -1)), model(u).roll(cells, -1), atol=1e-5)


def wave(points, number, shift=0.0):
    return torch.cos(2 * math.pi * number * (torch.arange(points) + shift) / points + 1)


def pairs(before, after, **inputs):
    """In two batches."""
    whole = Batch(torch.stack([before, after], 1), Inputs(torch.empty(len(before), 0), **inputs))
    return (Batch(whole.frames[rows], whole.inputs.rows(rows)) for rows in (slice(3), slice(3, None)))


def test_they_run_only_where_they_are_named():
    assert not LATER & variants_of(Suite()).keys()


@pytest.mark.parametrize(("name", "millions"), [("unet", 144), ("dilresnet", 4.2)])
def test_at_the_paper_scale_it_has_pdearenas_size(name, millions):
    with torch.device("meta"):
        model = build(name, (128, 128), 3, "paper", history=4)
    assert parameter_count(model) / 1e6 == pytest.approx(millions, rel=0.01)


@pytest.mark.parametrize("grid", [(32,), (8, 32)])
def test_the_unet_commutes_with_shifts_of_its_coarsest_cell_alone(grid):
    model = build("unet", grid, multipliers=(1, 2, 2, 4), width=2)
    assert [commutes(model, cells) for cells in (1, 4, 8)] == [False, False, True]


@pytest.mark.parametrize("blocks", [1, 2])
def test_the_dilated_resnet_reaches_22_cells_a_block(blocks):
    model, u = build("dilresnet", (101,), blocks=blocks), torch.randn(1, 1, 101, requires_grad=True)
    (slope,) = torch.autograd.grad(model(u)[0, 0, 50], u)
    assert slope[0, 0].nonzero().flatten().tolist() == list(range(50 - 22 * blocks, 51 + 22 * blocks))
    assert commutes(model, 1)


class TestFFNO:
    @pytest.mark.parametrize(("dims", "layers"), [(1, 2), (2, 5), (3, 1)])
    def test_its_spectral_weights_grow_with_the_axes_and_not_the_depth(self, dims, layers):
        model = build("ffno", (9,) * dims, layers=layers)
        assert sum(weight.numel() for weight in model.conv.parameters()) == 2 * dims * 4 * 8**2

    def test_it_is_a_sum_of_transforms_along_each_axis(self):
        conv, field = build("ffno", (9, 12, 7)).conv, torch.randn(9, 12, 7, 2, 8)
        total = 0
        for axis, part in enumerate(conv.axes):
            weight = torch.complex(*part.weight.detach().chunk(2, 1)).numpy()
            mixed = np.einsum("k...i,kio->k...o", np.fft.rfft(field.movedim(axis, 0).numpy(), axis=0)[:4], weight)
            total += torch.tensor(np.fft.irfft(mixed, field.shape[axis], axis=0)).movedim(0, axis).float()
        torch.testing.assert_close(conv(field), total)

    @pytest.mark.parametrize(("numbers", "kept"), [((6, 1), True), ((1, 6), True), ((6, 5), False)])
    def test_a_wave_passes_if_it_is_low_on_any_axis(self, numbers, kept):
        field = torch.outer(*(wave(16, number) for number in numbers))[..., None, None].repeat(1, 1, 1, 8)
        assert (build("ffno", (16, 16)).conv(field).abs().max() > 1e-5) == kept


class TestCNO:
    def test_its_activation_commutes_with_half_a_cell_far_better_than_a_plain_one(self):
        def miss(activation):
            first, second = (activation((wave(32, 5, s) + wave(32, 7, s))[None, None]) for s in (0, 0.5))
            turn = torch.exp(1j * math.pi * torch.arange(16) / 32)
            return (torch.fft.rfft(first)[..., :16] * turn - torch.fft.rfft(second)[..., :16]).norm()

        assert miss(cno.Activation((32,), (32,), (True,))) < miss(torch.nn.LeakyReLU()) / 3

    @pytest.mark.parametrize("periodic", [(True, False), (False, True)])
    def test_long_axes_are_resized_as_short_ones(self, periodic, monkeypatch):
        field, by_matrix = torch.randn(2, 3, 9, 12), cno.Activation((9, 12), (5, 6), periodic)
        monkeypatch.setattr(cno, "LONGEST_BY_MATRIX", 0)
        torch.testing.assert_close(cno.Activation((9, 12), (5, 6), periodic)(field), by_matrix(field))

    def test_its_levels_have_the_authors_widths_and_grids(self):
        model, seen = build("cno", (64,), scale="paper"), []
        for level in model.across:
            level.register_forward_hook(lambda blocks, given, out: seen.append((len(blocks) - 1, *out.shape[1:])))
        model(torch.randn(1, 1, 64))
        assert seen == [(4, 16, 64), (4, 32, 32), (4, 64, 16), (6, 128, 8)]


class TestTransolver:
    @pytest.fixture
    def attention(self):
        return transolver.PhysicsAttention(build("transolver").problem, 8, 2, 4)

    def test_each_point_is_shared_out_and_hears_from_the_slices_alone(self, attention):
        points = torch.randn(1, 32, 8)
        torch.testing.assert_close(attention.slices(points)[0].sum(2), torch.ones(1, 2, 32))
        single = transolver.PhysicsAttention(build("transolver").problem, 8, 1, 3).double()
        assert torch.linalg.matrix_rank(single(points.double())[0] - single.out.bias, rtol=1e-12) == 3

    def test_with_kernels_of_one_point_it_commutes_with_any_permutation(self, attention):
        points, order = torch.randn(2, 32, 8), torch.randperm(32)
        assert not torch.allclose(attention(points[:, order]), attention(points)[:, order], atol=1e-5)
        attention.local.conv.weight.data[..., ::2] = 0
        torch.testing.assert_close(attention(points[:, order]), attention(points)[:, order])

    def test_distances_go_the_short_way_round_a_periodic_axis(self):
        distances = transolver.reference_distances(build("transolver", (8, 5), periodic=[True, False]).problem, 2)
        assert distances[0, 0, 7, 4] == pytest.approx(math.hypot(1 / 8, 1))

    def test_heads_must_share_the_width(self):
        with pytest.raises(bench.UsageError, match="multiple of heads"):
            build("transolver", width=9)


class TestPDERefiner:
    def oracle(self, model, change):
        """Gives the model the true v, and returns the noise that it meets at each level."""
        noises = []

        def velocity(features, noisy, level):
            clean, dirty = model.shares[level].view(-1, 2, 1).split(1, 1)
            noises.append(((noisy - clean * change) / dirty, dirty))
            return clean * noises[-1][0] - dirty * change

        model.velocity = velocity
        return noises

    def test_with_the_true_velocity_four_calls_give_the_truth_through_ever_fainter_noise(self):
        model, (u, change) = build("pde-refiner", (4096,)), torch.randn(2, 2, 1, 4096)
        noises = self.oracle(model, change)
        torch.testing.assert_close(model(u), u + change)
        assert [float(noise.std()) for noise, _ in noises] == pytest.approx([1] * 4, abs=0.05)
        variances = [float(dirty) ** 2 for _, dirty in noises]
        assert variances == pytest.approx([4e-7 ** (k / 3) for k in range(4)], rel=0.01)

    def test_its_loss_is_that_of_the_velocity(self):
        model, frames = build("pde-refiner"), torch.randn(64, 4, 1, 32)
        batch = Batch(frames, Inputs(torch.empty(64, 0)), unroll=2)
        assert native(model, batch) > 1
        noises = self.oracle(model, frames[:, 3] - frames[:, 2])
        assert native(model, batch) < 1e-6 and len(noises[0][1].unique()) == 4

    def test_it_samples(self):
        model, u = build("pde-refiner"), torch.randn(1, 1, 32)
        torch.nn.init.normal_(model.network.head.conv.weight)
        assert not torch.allclose(model(u), model(u))


class TestGNOT:
    def test_its_attention_equals_the_quadratic_form_in_any_order_of_the_sources(self):
        layer, queries, sources = build("gnot").blocks[0].cross, torch.randn(1, 5, 8), torch.randn(1, 9, 8)
        q, k, v = (part.view(-1, 2, 4) for part in (layer.query(queries), layer.key(sources), layer.value(sources)))
        weights = torch.einsum("ihc,jhc->ijh", q.softmax(2), k.softmax(2))
        drawn = torch.einsum("ijh,jhc->ihc", weights / weights.sum(1, keepdim=True), v)
        expected = layer.out((q.softmax(2) + drawn).view(1, 5, 8))
        torch.testing.assert_close(layer(queries, sources[:, torch.randperm(9)]), expected)

    def test_a_gate_chooses_among_its_experts(self):
        experts, tokens = build("gnot").blocks[0].first, torch.randn(1, 2, 8)
        chosen = torch.stack([network(tokens[:, place]) for place, network in enumerate(experts.networks)], 1)
        torch.testing.assert_close(experts(tokens, torch.eye(2)), experts.norm(chosen))


@pytest.mark.parametrize("grid", [(40,), (7, 9)])
def test_all_that_lno_knows_of_a_field_passes_through_its_tokens(grid):
    model, seen = build("lno", grid, tokens=3, width=4).double(), []
    model.blocks.register_forward_pre_hook(lambda _, given: seen.append(given[0]) or seen[0])
    first, second = (model(torch.randn(1, 1, *grid, dtype=torch.float64)) for _ in range(2))
    assert seen[0].shape == (1, 3, 4) and not torch.equal(*seen) and torch.equal(first, second)


class TestLinear:
    @pytest.mark.parametrize("grid", [(15,), (6, 9), (5, 4, 7)])
    def test_it_learns_a_linear_system_with_memory_and_inputs_exactly(self, grid):
        def following(frames, static, forcing):
            u = frames[:, -1]
            return 0.4 * u.flip(1).roll(1, -1) + 0.3 * frames[:, 0] + static.roll(2, 2) - forcing.diff(dim=1)[:, 0] + 1

        def draw(count):
            return [torch.randn(count, *shape, *grid) for shape in ((2, 2), (1,), (2, 1))]

        model = build("linear", grid, 2, history=2, static="depth", forcing="wind")
        frames, static, forcing = given = draw(40)
        model.fit(pairs(frames[:, 1], following(*given), past=frames[:, :1], static=static, forcing=forcing))
        frames, static, forcing = given = draw(2)
        torch.testing.assert_close(model(frames, static=static, forcing=forcing), following(*given))

    def test_it_learns_diffusion_between_insulated_walls_exactly(self):
        def following(u):
            return u + 0.2 * torch.diff(u, 2, prepend=u[..., :1], append=u[..., -1:])

        model, (u, unseen) = build("linear", (13,), periodic=False), torch.randn(2, 8, 1, 13)
        model.fit(pairs(u, following(u)))
        torch.testing.assert_close(model(unseen), following(unseen))

    def test_a_growing_mode_is_held_and_an_unseen_one_is_kept(self):
        model, u = build("linear"), torch.randn(8, 1, 1) * wave(32, 2)
        model.fit(pairs(u, -1.5 * u))
        torch.testing.assert_close(model((wave(32, 2) + wave(32, 9))[None, None])[0, 0], wave(32, 9) - wave(32, 2))


class TestSGNOv2:
    def test_it_has_the_authors_size(self):
        """They count 30,683, with 22,129 complex weights once, and 11 weights for a coordinate."""
        assert parameter_count(build("sgno-v2", (160,), scale="paper")) == 30_683 + 22_129 - 11

    def test_it_starts_as_the_fitted_map_on_modes_far_beyond_the_networks(self):
        def following(u):
            return 0.9 * u.roll(3, -1) + wave(32, 1)

        model, (u, unseen) = build("sgno-v2", channels=2), torch.randn(2, 8, 2, 32)
        model.fit(pairs(u, following(u)))
        torch.testing.assert_close(model(unseen), following(unseen))

    def test_it_keeps_the_means_that_the_data_keeps_whatever_its_weights(self):
        model, u = build("sgno-v2", channels=2), torch.randn(8, 2, 32)
        model.fit(pairs(u, u.roll(1, -1) * torch.tensor([[1.0], [0.5]])))
        for weight in model.parameters():
            torch.nn.init.normal_(weight, std=0.3)
        assert ((model(u) - u).mean(2).abs().amax(0) < 1e-5).tolist() == [True, False]

    def test_coordinates_alone_make_no_fine_detail(self):
        model = build("sgno-v2", periodic=False)
        torch.nn.init.normal_(model.network.head[2].weight)
        spectrum = model.correction(torch.zeros(1, 1, 32), torch.empty(1, 0))[0, :, 0].abs()
        assert spectrum[:8].min() > 1e-6 > spectrum[8:].max()
