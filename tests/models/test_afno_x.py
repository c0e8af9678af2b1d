"""AFNO-X is held to exact solutions and to the solver, neither of which it can see."""

import math

import numpy as np
import pytest
import torch
from scipy.integrate import quad

import bench
from bench.core.inputs import Inputs
from bench.core.objectives import Batch
from bench.core.problem import Parameter, Problem
from bench.core.registry import MODELS
from bench.core.trajectories import Trajectories
from bench.data.statistics import measure
from bench.data.windows import Windows
from bench.numerics.etdrk4 import trapezoid
from bench.training.recipe import Recipe
from bench.training.trainer import Trainer

X = torch.arange(32) * (2 * math.pi / 32)


def trained(frames, steps=500, wraps=True, nu=None, horizon=5):
    """A model that has seen these frames and nothing else: its problem holds no equation."""
    values = np.zeros((len(frames), 0)) if nu is None else np.array(nu)[:, None]
    data = Trajectories(*frames.shape[:2], values, lambda index, start, end: frames[index, start:end].numpy())
    params = () if nu is None else (Parameter(name="nu", value=1, varies=True, log=True, shift=np.log(nu).mean()),)
    shape = {"channels": frames.shape[2], "grid": frames.shape[3:], "lengths": (1,), "periodic": (wraps,)}
    cls = MODELS.get("afno-x").cls
    model = cls(Problem(**shape, dt=1, params=params, statistics=measure(data)), cls.Options())
    trainer = Trainer(model, Recipe(steps=steps, batch=4, lr=1e-2, horizon=horizon))
    windows = Windows(data, model.scaling, 4, horizon, 0)
    for step in range(steps):
        trainer.calibrate(step, windows)
        trainer(step, windows[step])
    trainer.calibrate(steps, windows)
    return model


def waves(count, time, speed=0.0, nu=0.0, modes=(1, 2, 3)):
    """Exact solutions of u_t + speed u_x = ν u_xx, as (count, time, 1, x). The same `count` gives the same starts."""
    size, phase = torch.rand(2, count, len(modes), 1, 1, generator=torch.Generator().manual_seed(count))
    k, t = torch.tensor(modes)[:, None, None], torch.as_tensor(time)[:, None]
    fading = (-torch.as_tensor(nu).view(-1, 1, 1, 1) * k**2 * t).exp()
    return (size / k * fading * torch.sin(k * (X - speed * t) + 2 * math.pi * phase)).sum(1)[:, :, None]


def error(prediction, truth):
    return float((prediction - truth).norm() / truth.norm())


@pytest.mark.parametrize("rate", [0.0, 1.5, -0.3, -40.0])
def test_the_flow_rule_is_exact_for_a_term_that_is_linear_in_time(rate):
    carry, early, late = trapezoid(torch.tensor(rate, dtype=torch.float64))
    exact = 5 * math.exp(rate) + quad(lambda t: math.exp(rate * (1 - t)) * (1 - 3 * t), 0, 1)[0]
    assert float(5 * carry + early - 2 * late) == pytest.approx(exact)


def test_it_learns_burgers_from_frames_alone_and_holds_far_past_them():
    truth = bench.solve("burgers", waves(20, [0.0])[:, 0], 100, dt=0.05, nu=0.2)
    model = trained(truth[:16, :21], steps=800)
    assert error(model.rollout(truth[16:, 0], 100)[:, -1], truth[16:, -1]) < 0.02


@pytest.fixture(scope="module")
def advection():
    torch.manual_seed(0)
    return trained(waves(16, torch.arange(12.0), speed=0.3))


def test_it_is_continuous_in_time(advection):
    truth = waves(3, [0, 0.4, 7.5], speed=0.3)
    assert error(advection.rollout(truth[:, 0], times=[0.4, 7.5]), truth[:, 1:]) < 0.01


def test_its_steps_follow_the_fastest_wave_so_a_rough_field_stays_bounded(advection):
    assert advection.gain == pytest.approx(0.3 * 15, rel=0.15)  # the speed times the highest wavenumber
    rough = waves(3, [0.0], modes=(1, 14, 15))[:, 0]
    assert advection.rollout(rough, 200).abs().max() < 2 * rough.abs().max()
    hasty = type(advection)(advection.problem, advection.options.replace(margin=0.1))
    hasty.load_state_dict(advection.state_dict())
    assert not hasty.rollout(rough, 200).abs().max() < 100


def test_a_coefficient_is_followed_beyond_its_training_values():
    nu = [0.01, 0.03] * 8
    model, truth = trained(waves(16, torch.arange(12.0), nu=nu), nu=nu), waves(3, torch.arange(6.0), nu=0.1)
    assert error(model.rollout(truth[:, 0], 5, {"nu": 0.1}), truth[:, 1:]) < 0.03


def test_an_open_axis_learns_diffusion_between_insulated_walls():
    k, t = torch.arange(1, 4)[:, None, None], torch.arange(12)[:, None]
    modes = torch.cos(k * (X + X[1] / 2) / 2) * torch.exp(-0.02 * k**2 * t)
    truth = torch.einsum("nk,ktx->ntx", torch.randn(20, 3), modes)[:, :, None]
    assert error(trained(truth[:16], wraps=False).rollout(truth[16:, 0], 11), truth[16:, 1:]) < 0.01


def test_pairs_of_frames_are_enough_even_beside_a_constant_channel():
    truth = waves(20, [0.0, 1.0], speed=0.1)
    truth = torch.cat([truth, torch.full_like(truth, 7)], 2)
    prediction = trained(truth[:16], horizon=1).rollout(truth[16:, 0], 1)[:, 0]
    assert error(prediction[:, 0], truth[16:, 1, 0]) < 0.01
    torch.testing.assert_close(prediction[:, 1], truth[16:, 1, 1])


def test_an_unforced_periodic_field_commutes_with_shifts():
    model, u0 = bench.build_model("afno-x", pde="swe", grid=(12, 10)), torch.randn(2, 3, 12, 10)
    shifted = model.rollout(u0.roll((3, 4), (2, 3)), 3)
    torch.testing.assert_close(shifted, model.rollout(u0, 3).roll((3, 4), (3, 4)), rtol=1e-4, atol=1e-5)


def test_the_rollout_loss_is_the_integrators_own_miss():
    model = bench.build_model("afno-x", channels=1, grid=(32,), sparsity=0)
    model.nonlinear.products.stored.data.normal_(std=0.2)
    frames, params = waves(4, [0.0, 1.0], speed=0.3), torch.empty(4, 0)
    miss = (model.rollout(frames[:, 0], 1)[:, 0] - frames[:, 1]).square().mean((1, 2)).sqrt().mean()
    torch.testing.assert_close(model.loss(Batch(frames, Inputs(params), stage=1)), miss)
