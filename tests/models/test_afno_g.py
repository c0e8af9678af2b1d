"""AFNO-G is held to exact solutions of equations that it is not told."""

import math

import numpy as np
import torch

from bench.core.problem import Parameter, Problem
from bench.core.registry import MODELS
from bench.core.trajectories import Trajectories
from bench.data.statistics import measure
from bench.data.windows import Windows
from bench.numerics.etdrk4 import ETDRK4
from bench.training.recipe import Recipe
from bench.training.trainer import Trainer

X = (torch.arange(32) + 0.5) / 32


def trained(frames, wraps=True, speeds=None, steps=400):
    values = np.zeros((len(frames), 0)) if speeds is None else speeds[:, None].numpy()
    data = Trajectories(*frames.shape[:2], values, lambda index, start, end: frames[index, start:end].numpy())
    params = () if speeds is None else (Parameter(name="speed", value=1, varies=True, shift=1, scale=0.5),)
    shape = {"channels": frames.shape[2], "grid": frames.shape[3:], "lengths": (1,), "periodic": (wraps,)}
    cls = MODELS.get("afno-g").cls
    model = cls(Problem(**shape, dt=1, params=params, statistics=measure(data)), cls.Options(features=8, width=16))
    windows = Windows(data, model.scaling, 8, 1, 0)
    with torch.no_grad():
        model.fit(windows.pairs(64))
    trainer = Trainer(model, Recipe(steps=steps, batch=8, lr=7e-3, horizon=1, optimizer="soap"))
    for step in range(steps):
        trainer(step, windows[step])
    return model


def error(prediction, truth):
    return float((prediction - truth).norm() / truth.norm())


def test_it_learns_a_term_that_is_no_polynomial_at_any_speed_and_time():
    """u_t = −0.1 speed sin u, so tan(u / 2) decays."""

    def solution(start, speeds, times):
        return 2 * torch.atan(
            torch.tan(start / 2)[:, None] * torch.exp(-0.1 * speeds[:, None] * times)[..., None, None]
        )

    starts = 2.8 * torch.rand(40, 1, 1) * torch.sin(2 * math.pi * (X + torch.rand(40, 1, 1)))
    speeds, between = torch.tensor([0.5, 1.5]).repeat(16), torch.ones(8)
    model = trained(solution(starts[8:], speeds, torch.arange(12.0)), speeds=speeds)
    times = torch.tensor([0.5, 4.5, 10.0])
    assert (
        error(model.rollout(starts[:8], times=times, params={"speed": 1.0}), solution(starts[:8], between, times))
        < 0.03
    )
    # No frame held the shortest wave, so it fades. A state far from the data stays finite.
    ripple = 0.1 * torch.cos(math.pi * torch.arange(32))
    assert torch.fft.rfft(model.rollout(starts[:1] / 4 + ripple, 20)[0, -1, 0])[-1].abs() < 1e-2 * 3.2
    assert model.rollout(100 * starts[:8], 200).isfinite().all()


def test_it_learns_that_a_wall_turns_the_velocity_round():
    """Standing sound waves: the pressure is a sum of cosines, and the velocity one of sines."""
    k, times = math.pi * torch.arange(1.0, 5)[:, None], 0.02 * torch.arange(41.0)[:, None, None]
    size, phase = torch.randn(40, 1, 4, 1), k * times + 2 * math.pi * torch.rand(40, 1, 4, 1)
    frames = torch.stack([size * phase.cos() * (k * X).cos(), size * phase.sin() * (k * X).sin()], 2).sum(3)
    model = trained(frames[8:], wraps=False)
    assert error(model.rollout(frames[:8, 0], 40), frames[:8, 1:]) < 0.1


def test_the_integrators_rough_weights_are_good_to_single_precision():
    rates = torch.logspace(-9, 2, 200, dtype=torch.float64) * torch.tensor([[-1], [1j], [-1 + 1j]])
    start = torch.ones(3, 200, dtype=torch.complex128)
    exact, rough = (
        ETDRK4(rates, torch.square, 0.3, torch.ones(200), torch.float64, rough).advance(start, 1)
        for rough in (False, True)
    )
    assert 0 < (rough - exact).abs().max() < 1e-7
