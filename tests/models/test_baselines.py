"""For each baseline, the properties that make it that model: a renamed FNO fails them."""

import math

import numpy as np
import pytest
import pywt
import torch
from bench.models import freqmoe, pino, wno
from torch import view_as_complex

import bench
from bench.core.inputs import Inputs
from bench.core.objectives import Batch
from bench.core.registry import equation, pde_of
from bench.data.simulation import initial
from bench.layers.basis import basis
from bench.layers.spectral import to_complex, to_pairs
from bench.numerics.resample import resample
from bench.solvers.spectral import SpectralSolver

NO_PARAMS = torch.empty(2, 0)


def build(name, grid=(32,), channels=1, **options):
    return bench.build_model(name, channels=channels, grid=grid, scale="smoke", **options)


def zero(*parameters):
    for parameter in parameters:
        torch.nn.init.zeros_(parameter)


class TestUNO:
    @pytest.mark.parametrize("dims", [1, 2])
    def test_blocks_follow_the_authors_schedule(self, dims):
        model, seen = build("uno", (64,) * dims, width=8, modes=22), []
        blocks = model.network.fno_blocks[1:-1]
        for block in blocks:
            block.register_forward_hook(lambda _, given, out: seen.append((given[0].shape[1], *out.shape[1:3])))
        model(torch.randn(1, 1, *(64,) * dims))
        inputs, widths, grids = zip(*seen, strict=True)
        assert grids == (48, 32, 16, 16, 32, 48, 64)
        assert widths == (12, 24, 48, 48, 24, 12, 8)
        assert inputs == (8, 12, 24, 48, 48, 24 + 24, 12 + 12)
        assert [len(block.spectral.numbers[0]) for block in blocks] == [22, 14, 6, 6, 6, 14, 22]
        assert model.network.projection.in_channels == 16

    def test_a_resize_keeps_constants_and_low_waves(self):
        def field(n):
            x = 2 * math.pi * torch.arange(n) / n
            return (2 + torch.sin(x[:, None] - 3 * x))[..., None, None]

        blocks = build("uno", (32, 32)).network.fno_blocks
        torch.testing.assert_close(blocks[1].resize(field(32)), field(24))
        torch.testing.assert_close(blocks[7].resize(field(24)), field(32))

    def test_the_skips_carry_the_input_past_a_dead_bottleneck(self):
        model = build("uno")
        zero(*model.network.fno_blocks[4].parameters())
        first, second = model(torch.randn(2, 1, 32))
        assert not torch.allclose(first, second)


class TestPINO:
    @staticmethod
    def misfit(name, frame=10, solved=None, **values):
        """The residual on a true pair on the models' grid, as a share of the change between the two frames."""
        pde = pde_of(equation(name, values))
        grid = (256,) if pde.dims == 1 else (64, 64)
        frames = bench.solve(name, initial(pde, "valid", 0)[None], frame + 1, **values | (solved or {}))
        before, after = resample(frames[:, -2:], grid, (True,) * pde.dims).float().unbind(1)
        return float(
            pino.residual(SpectralSolver(pde, grid, torch.float32), before, after).norm() / (after - before).norm()
        )

    @pytest.mark.parametrize("name", ["burgers", "allen-cahn", "ks", "ns", "swe", "cgl", "burgers-weak"])
    def test_the_residual_is_small_on_true_pairs(self, name):
        assert self.misfit(name) < 5e-3

    def test_halving_the_step_cuts_it_eightfold(self):
        long, short = (dt * self.misfit("burgers", 0, dt=dt) for dt in (0.04, 0.02))
        assert long / short == pytest.approx(8, rel=0.15)

    @pytest.mark.parametrize(("name", "nu"), [("burgers", 0.02), ("ns", 2e-3)])
    def test_a_wrong_viscosity_raises_it(self, name, nu):
        assert self.misfit(name, solved={"nu": nu}) > 20 * self.misfit(name)

    def test_a_state_that_the_solver_cannot_carry_spoils_nothing(self):
        solver, before = SpectralSolver(pde_of(equation("ns", {})), (16, 16), torch.float32), torch.randn(2, 1, 16, 16)
        before[0] *= 1e6
        after = torch.randn(2, 1, 16, 16, requires_grad=True)
        (slope,) = torch.autograd.grad(pino.residual(solver, before, after).square().sum(), after)
        assert slope.abs().amax((1, 2, 3)).bool().tolist() == [False, True]
        assert slope.isfinite().all()

    def test_without_the_residual_it_is_fno(self):
        batch = Batch(torch.randn(2, 6, 1, 32), Inputs(torch.full((2, 1), 0.01)))

        def loss(name, **options):
            torch.manual_seed(1)
            return build(name, pde="burgers", **options).loss(batch)

        assert loss("pino", physics=0) == loss("fno") < loss("pino")


@pytest.mark.filterwarnings("ignore:Level value")
class TestWNO:
    @pytest.mark.parametrize("wavelet", ["db6", "db4", "sym5", "haar"])
    def test_the_transform_is_pywavelets(self, wavelet):
        signal = np.random.default_rng(0).normal(size=64)
        expected = np.concatenate(pywt.wavedec(signal, wavelet, "periodization", level=3)[:2])
        np.testing.assert_allclose(wno.coarsest_bands(64, 3, wavelet) @ signal, expected, atol=1e-10)

    def test_one_level_reconstructs_perfectly(self):
        bands = wno.coarsest_bands(32, 1, "db6")
        np.testing.assert_allclose(bands.T @ bands, np.eye(32), atol=1e-10)

    def test_identity_weights_keep_the_coarsest_bands_and_remove_finer_details(self):
        layer, image = (
            build("wno", (32, 32), width=1, coarsest=8).network.mixers[0],
            np.random.default_rng(0).normal(size=(32, 32)),
        )
        torch.nn.init.ones_(layer.weight)
        *coarse, fine = pywt.wavedec2(image, "db6", "periodization", level=2)
        expected = pywt.waverec2([*coarse, tuple(0 * band for band in fine)], "db6", "periodization")
        np.testing.assert_allclose(
            layer(torch.tensor(image).float()[..., None, None]).detach()[..., 0, 0], expected, atol=1e-5
        )

    def test_it_is_not_shift_equivariant(self):
        layer, field = build("wno").network.mixers[0], torch.randn(32, 1, 8)
        assert not torch.allclose(layer(field.roll(1, 0)), layer(field).roll(1, 0), atol=1e-4)

    def test_its_activation_is_mish(self):
        x = torch.linspace(-30, 30, 1001)
        torch.testing.assert_close(build("wno").network.activation(x), torch.nn.functional.mish(x))


@pytest.mark.parametrize("grid", [(32,), (8, 12)])
class TestDeepONet:
    def test_outputs_span_at_most_the_trunks_functions(self, grid):
        outputs = build("deeponet", grid, basis=5)(torch.randn(40, 1, *grid)).detach().flatten(1)
        assert 1 < torch.linalg.matrix_rank(outputs, rtol=1e-4) <= 5

    def test_queries_are_independent_may_lie_anywhere_and_wrap(self, grid):
        model, u = build("deeponet", grid, channels=2), torch.randn(2, 2, *grid)

        def at(*positions):
            return model.query(u, NO_PARAMS, model.trunk_input(*[torch.tensor(positions)] * len(grid)))

        torch.testing.assert_close(at(0.123, 0.7)[..., :1], at(0.123))
        torch.testing.assert_close(at(1.0), at(0.0))
        torch.testing.assert_close(at(0.0)[..., 0], model(u).flatten(2)[..., 0])
        assert not torch.allclose(at(0.123), at(0.125))


class TestMNO:
    @staticmethod
    def influence(layer, width):
        """Which of 40 tokens the output at token 20 depends on."""
        x = torch.randn(1, 40, width, requires_grad=True)
        return torch.autograd.grad(layer(x)[0, 20, 0], x)[0][0].abs().sum(1) > 0

    def test_each_direction_is_causal_and_the_mixer_is_not(self):
        mixer = build("mno").mixers[0]
        for direction in (mixer.ahead, mixer.behind):
            assert self.influence(direction, 8).tolist() == [True] * 21 + [False] * 19
        assert self.influence(mixer, 4).all()

    def test_the_scan_is_selective(self):
        direction, x = build("mno").mixers[0].ahead, torch.randn(1, 40, 8)
        assert all(part.std(1).min() > 0 for part in direction.select(x).split(direction.sizes, -1))
        assert not torch.allclose(direction(2 * x), 2 * direction(x), atol=1e-3)


@pytest.mark.parametrize("backbone", ["mgno", "fno"])
class TestRNO:
    def test_no_rate_is_the_identity(self, backbone):
        model, u = build("rno", backbone=backbone), torch.randn(2, 1, 32)
        zero(*model.rate.parameters())
        assert torch.equal(model(u), u)

    def test_it_trains_through_its_own_rollout(self, backbone):
        model, frames, rates = build("rno", backbone=backbone), torch.randn(2, 6, 1, 32), []
        model.rate.register_forward_hook(lambda _module, _inputs, out: rates.append(out))
        loss = model.loss(Batch(frames, Inputs(NO_PARAMS)))
        assert torch.autograd.grad(rates[4].sum(), rates[0])[0].abs().sum() > 0
        torch.testing.assert_close(loss, (model.rollout(frames[:, 0], 5) - frames[:, 1:]).square().mean())
        frames[:, 1:5] += 1
        model.loss(Batch(frames, Inputs(NO_PARAMS)))
        assert torch.equal(rates[-1], rates[4])


class TestLiteFNO:
    def test_the_factors_equal_a_dense_weight_of_low_rank(self):
        layer = build("litefno", (12, 12), rank=3).network.mixers[0]
        factors = [view_as_complex(factor) for factor in (layer.into, layer.out, *layer.axes)]
        dense, coefficients = torch.einsum("ir,ro,xr,yr->xyio", *factors), torch.randn(28, 2, 5, 8)
        torch.testing.assert_close(layer.mix(coefficients, 1), to_pairs(to_complex(coefficients) @ dense.flatten(0, 1)))
        assert [torch.linalg.matrix_rank(dense.movedim(axis, 0).flatten(1)) for axis in range(4)] == [3] * 4

    def test_the_second_stage_starts_as_the_first_and_then_couples_frames(self):
        model, history = build("litefno"), torch.randn(2, 3, 1, 32)
        spatial = model.spatial(history[:, -1], NO_PARAMS)[:, 0]
        torch.testing.assert_close(model.advance(history, NO_PARAMS)[:, -1], spatial)
        torch.nn.init.normal_(model.network.mixers[0].temporal)
        other = torch.cat([history[:, :1] + 1, history[:, 1:]], 1)
        assert not torch.allclose(*(model.advance(frames, NO_PARAMS)[:, -1] for frames in (history, other)))

    def test_only_the_second_stage_trains_the_temporal_factor(self):
        model = build("litefno")
        for stage in (0, 1):
            model.loss(Batch(torch.randn(2, 6, 1, 32), Inputs(NO_PARAMS), stage, unroll=4)).backward()
            assert (model.network.mixers[0].temporal.grad is not None) == bool(stage)


@pytest.mark.parametrize("grid", [(32,), (16, 16)])
class TestFreqMoE:
    @staticmethod
    def tiles_touched(layer, coefficients):
        """The (corner, tile) of each mode that is not zero."""
        numbers = torch.cartesian_prod(*map(torch.tensor, layer.numbers)).view(len(coefficients), -1)
        live = numbers[coefficients.flatten(1).abs().sum(1) > 0]
        return set(map(tuple, live.div(layer.band, rounding_mode="floor").tolist()))

    @staticmethod
    def experts(grid, **options):
        model = build("freqmoe", grid, modes=8, **options)
        layer = model.network.mixers[0]
        return model, layer, torch.randn(math.prod(map(len, layer.numbers)), 2, 1, 8)

    def test_closed_gates_give_the_first_stages_fno(self, grid):
        model, u = self.experts(grid)[0], torch.randn(2, 1, *grid)
        assert not torch.allclose(model(u), model.dense(u, NO_PARAMS), atol=1e-4)
        for layer in model.network.mixers:
            torch.nn.init.constant_(layer.gate_bias, -100)
        torch.testing.assert_close(model(u), model.dense(u, NO_PARAMS))

    def test_an_expert_changes_only_its_tile(self, grid):
        _, layer, coefficients = self.experts(grid)
        before = layer.mix(coefficients, freqmoe.Routing())
        layer.up.data[-1, 1] += 1
        change = layer.mix(coefficients, freqmoe.Routing()) - before
        assert self.tiles_touched(layer, change) == ({(2,)} if len(grid) == 1 else {(0, -3)})

    def test_a_prediction_uses_exactly_the_chosen_share_whatever_the_batch(self, grid):
        model, layer, coefficients = self.experts(grid, active=1 / 3)
        torch.nn.init.normal_(layer.gate, std=0.1)
        every = 4 ** len(grid)
        assert len(self.tiles_touched(layer, layer.mix(coefficients, freqmoe.Routing()))) == len(grid) * every
        model.eval()
        used = self.tiles_touched(layer, layer.mix(coefficients, freqmoe.Routing()))
        assert len(used) == len(grid) * (1 + (every - 1) // 3)
        u = torch.randn(4, 1, *grid)
        torch.testing.assert_close(model(u.flip(0)).flip(0), model(u))

    def test_an_experts_own_weight_has_rank_four(self, grid):
        _, layer, coefficients = self.experts(grid)
        zero(layer.dense)
        identity = torch.stack([torch.eye(8), torch.zeros(8, 8)]).expand(len(coefficients), 2, 8, 8)
        ranks = torch.linalg.matrix_rank(to_complex(layer.mix(identity, freqmoe.Routing())))
        assert set(ranks.tolist()) == {0, 4}


class TestSGNO:
    @staticmethod
    def wild(spread):
        model = build("sgno", (12, 12))
        for parameter in model.parameters():
            torch.nn.init.normal_(parameter, std=spread)
        return model.network.mixers[0]

    @pytest.mark.parametrize("spread", [0.1, 1, 20])
    def test_the_constraints_hold_for_any_parameters(self, spread):
        layer = self.wild(spread)
        assert (layer.step[0] <= 1).all()
        matrices = [torch.complex(*layer.mixing.chunk(2, 1)), layer.forcing[0].weight, layer.forcing[2].weight]
        norms = [torch.linalg.matrix_norm(matrix, 2).max() for matrix in matrices]
        assert max(norms) <= 1 + 1e-6
        assert spread < 1 or min(norms) > 0.9

    def test_without_forcing_no_mode_grows(self):
        layer, field = self.wild(3), torch.randn(12, 12, 1, 4)
        zero(*layer.forcing.parameters())
        before, after = (torch.fft.fft2(f, dim=(0, 1)).abs() for f in (field, layer(field)))
        assert (after <= before + 1e-4).all()

    def test_a_layer_solves_the_linear_equation_with_constant_forcing(self):
        layer, field = build("sgno").network.mixers[0], torch.randn(32, 1, 4)
        waves = basis((32,), layer.numbers, (True,), field.dtype, field.device)
        state, rate = to_complex(waves.analyse(field)), layer.step[0, :, 0].log()
        beta = 2 * torch.sigmoid(-1e-3 * torch.arange(4) / 3)[:, None, None]
        force = beta * to_complex(waves.analyse(layer.forcing(field))) @ torch.complex(*layer.mixing.chunk(2, 1))
        for _ in range(2000):
            state = state + (rate * state + force) / 2000
        torch.testing.assert_close(layer(field), waves.synthesise(to_pairs(state)), rtol=0, atol=1e-3)

    def test_a_zeroed_head_is_the_identity(self):
        model, u = build("sgno"), torch.randn(2, 1, 32)
        zero(*model.network.head.parameters())
        assert torch.equal(model(u), u)
