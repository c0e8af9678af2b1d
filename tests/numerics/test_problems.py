"""The nine harder problems against exact solutions, published numbers, scipy's integrators and finer grids."""

import math

import numpy as np
import pytest
import torch
from scipy.integrate import solve_bvp, solve_ivp
from test_solvers import axis, gap, times

import bench
from bench.core.registry import MODELS, PDES, equation, pde_of
from bench.data.simulation import Simulation, initial
from bench.numerics.grid import FourierGrid
from bench.solvers.flow import Flow
from bench.solvers.frames import regrid
from bench.solvers.trials import solver_for

NINE = ["kdv", "euler", "sorption", "lorenz96", "burgers-forced", "acoustics", "gray-scott", "kolmogorov", "ns-3d"]
CPU = torch.device("cpu")


def settings(name, scale):
    cls = PDES.get(name).cls
    return {key: value for key, value in cls.presets.get(scale, {}).items() if key in cls.model_fields}


def flow_of(name, count=1, **values):
    simulator = pde_of(equation(name, values))
    return Flow(solver_for(simulator, simulator.grid_shape()), "valid", range(count))


def after(flow, frames):
    for _ in range(frames):
        flow.advance()
    return flow.field()


def centres(points, length=1.0):
    return axis(points, length) + length / points / 2


def test_kdv_carries_a_soliton_and_keeps_its_invariants():
    c, x, t = 0.8, axis(512, 128.0), times(50, 0.4)
    exact = 3 * c / torch.cosh(math.sqrt(c) * (x - 50 - c * t) / 2) ** 2
    assert gap(bench.solve("kdv", exact[None, :1], 50, substeps=16)[0, :, 0], exact) < 1e-5
    flow, grid = flow_of("kdv", 4), FourierGrid((512,), (128.0,))
    u = torch.stack([flow.field(), after(flow, 125)])
    slope = grid.inverse(grid.ik[0] * grid.forward(u))
    for invariant in (u**2, u**3 / 3 - slope**2):
        assert invariant.mean(-1).diff(dim=0).abs().max() < 1e-6


@pytest.mark.parametrize(
    ("left", "right", "time", "star", "slack"),
    [  # Toro's tests 1 to 3, with the exact pressure, velocity and two densities between the outer waves
        ((1, 0, 1), (0.125, 0, 0.1), 0.2, (0.303130, 0.927453, 0.426319, 0.265574), 2e-3),
        ((1, -2, 0.4), (1, 2, 0.4), 0.15, (0.00189387, 0, 0.0218521, 0.0218521), 1e-2),
        ((1, 0, 1000), (1, 0, 0.01), 0.012, (460.894, 19.5975, 0.575062, 5.99924), 1e-2),
    ],
)
def test_euler_reaches_the_exact_riemann_states_and_stays_positive(left, right, time, star, slack):
    x = centres(1600, 2.0) - 1  # the box is long enough that the waves from its periodic seam stay away
    density, velocity, pressure = torch.where(x < 0, *(torch.tensor(s).double()[:, None] for s in (left, right)))
    u0 = torch.stack([density, density * velocity, pressure / 0.4 + density * velocity**2 / 2])[None]
    frames = bench.solve("euler", u0, 1, dt=time, length=2.0, substeps=700)[0]
    density, momentum, energy = frames[1]
    pressure = 0.4 * (energy - momentum**2 / density / 2)
    assert min(density.min(), pressure.min()) > 0
    torch.testing.assert_close(frames[1].mean(1), frames[0].mean(1), rtol=1e-12, atol=1e-12)
    for side, exact in zip((-1, 1), star[2:], strict=True):
        cell = (x - star[1] * time - side * 0.025).abs().argmin()
        assert float(pressure[cell]) == pytest.approx(star[0], rel=slack, abs=slack / 10)
        assert float(density[cell]) == pytest.approx(exact, rel=slack, abs=slack / 2)
        assert float(momentum[cell]) == pytest.approx(exact * star[1], rel=slack, abs=slack / 10)


def test_euler_moves_sods_shock_at_its_speed_and_a_smooth_wave_at_second_order():
    x = centres(800, 2.0) - 1
    u0 = torch.where(x < 0, torch.tensor([[1], [0], [2.5]]), torch.tensor([[0.125], [0], [0.25]])).double()
    density = bench.solve("euler", u0[None], 1, dt=0.2, length=2.0)[0, 1, 0]
    assert float(x[(x < 0.5) & (density > 0.195)].max()) == pytest.approx(0.2 * 1.752156, abs=2 / 800)
    errors = []
    for points in (64, 128):
        density = 1 + 0.3 * torch.sin(2 * math.pi * centres(points))
        u0 = torch.stack([density, density, 2.5 + density / 2])[None]
        errors.append((bench.solve("euler", u0, 1, dt=0.5)[0, 1] - u0[0].roll(points // 2, -1)).abs().mean())
    assert math.log2(errors[0] / errors[1]) > 1.8


def test_sorption_matches_its_similarity_solution_and_balances_its_mass():
    # From a constant, u is a function of s = x / √(D t) alone: u″ + R(u) s u′ / 2 = 0.
    def slope(s, y):
        return np.stack([y[1], -(1 + 2.4679 * 0.874 * np.abs(y[0]) ** -0.126) * s * y[1] / 2])

    s = np.linspace(0, 16, 200)
    guess = np.stack([0.05 + 0.95 * np.exp(-s), -np.exp(-s)])
    profile = solve_bvp(slope, lambda a, b: [a[0] - 1, b[0] - 0.05], s, guess, tol=1e-7).sol
    exact = torch.tensor(profile((centres(256).numpy() / math.sqrt(5e-4 * 20)).clip(max=16))[0])
    assert gap(bench.solve("sorption", torch.full((1, 1, 256), 0.05).double(), 20)[0, -1, 0], exact) < 1e-3
    u = bench.solve("sorption", after(flow_of("sorption", points=128), 10), 20, dt=0.5)[0, :, 0]
    mass, inflow = (u + 2.4679 * u**0.874).mean(1), 5e-4 * (1 - u[:, 0]) * 2 * 128
    assert float(mass[-1] - mass[0]) == pytest.approx(float(torch.trapezoid(inflow, dx=0.5)), rel=3e-3)


def test_lorenz96_matches_scipy_on_the_rings_as_they_are_usually_written():
    def tendency(_, values):
        x, y = values[:36], values[36:]
        slow = np.roll(x, 1) * (np.roll(x, -1) - np.roll(x, 2)) - x + 10 - 10 * y.reshape(36, 10).mean(1)
        quick = -10 * np.roll(y, -1) * (np.roll(y, -2) - np.roll(y, 1)) - y + np.repeat(x, 10) / 10
        return np.concatenate([slow, 10 * quick])

    def rings(flow):
        state = flow.state.view(11, 36)
        return torch.cat([state[0], state[1:].T.flatten()])

    errors = []
    for substeps in (25, 50):
        flow = flow_of("lorenz96", substeps=substeps)
        exact = solve_ivp(tendency, (0, 0.1), rings(flow).numpy(), "DOP853", rtol=1e-12, atol=1e-12).y[:, -1]
        flow.advance()
        errors.append(gap(rings(flow), torch.tensor(exact)))
    assert errors[0] < 1e-4
    assert math.log2(errors[0] / errors[1]) == pytest.approx(4, abs=0.4)


def test_lorenz96_balances_its_energy():
    flow, states = flow_of("lorenz96", 16), []
    after(flow, 20)
    for _ in range(30):
        flow.advance()
        states.append(flow.state.view(16, 11, 36))
    x, y = torch.cat(states).split([1, 10], 1)
    assert float(x.square().mean()) == pytest.approx(float(10 * x.mean() - 10 * (x * y).mean()), rel=0.02)
    assert float(y.square().mean()) == pytest.approx(float((x * y).mean() / 10), rel=0.02)


def test_forced_burgers_follows_a_manufactured_solution():
    x, t = axis(64), times(20, 0.05)
    exact = (0.5 + 0.4 * t) * torch.sin(x)  # its force is nearly linear in time, as the solver takes it between frames
    force = (0.4 + 0.04 * (0.5 + 0.4 * t)) * torch.sin(x) + (0.5 + 0.4 * t) ** 2 * torch.sin(2 * x) / 2
    ours = bench.solve("burgers-forced", exact[None, :1], 20, inputs={"force": force}, substeps=6)
    assert gap(ours[0, :, 0], exact) < 5e-5


def test_forced_burgers_has_noisy_training_frames_and_clean_test_frames(tmp_path):
    for split, noise in (("train", 0.02), ("test", 0)):
        equations = (equation("burgers-forced", {}),)
        data = Simulation(name="f", split=split, count=1, steps=3, equations=equations, points=256).open(tmp_path, CPU)
        start = initial(pde_of(equations[0]), split, 0)[:, ::2].numpy()
        assert (data.read(0, 0, 1)[0] - start).std() == pytest.approx(noise, rel=0.15, abs=1e-6)
        assert np.diff(data.forcing(0, 0, 4), axis=0).std() > 0.01


@pytest.mark.parametrize("along", [0, 1])
def test_sound_reflects_at_a_layer_by_the_impedances_and_at_a_wall_whole(along):
    x = centres(512, 2.0)
    pulse, density = torch.exp(-(((x - 0.6) / 0.06) ** 2)), torch.where(x < 1, 1.0, 4.0)
    u0 = torch.stack([pulse, pulse / 2, 0 * pulse])[None, :, :, None].expand(-1, -1, -1, 4)  # moving right; Z = 2
    density = density[:, None].expand(-1, 4)
    if along:
        u0, density = u0[:, [0, 2, 1]].transpose(2, 3), density.T
    frames = bench.solve("acoustics", u0, 2, inputs={"density": density}, dt=0.45)[0, :, 0]
    p = frames.mean(-2 if along else -1)
    for frame, places in ((1, (0.5, 1.25)), (2, (0.4, 1.7))):  # by frame 2 the reflection has met the wall
        for side, place, height in zip((x < 1, x > 1), places, (1 / 3, 4 / 3), strict=True):
            assert float(p[frame][side].max()) == pytest.approx(height, rel=0.02)
            assert float(x[side][p[frame][side].argmax()]) == pytest.approx(place, abs=0.01)


def test_sound_keeps_its_energy_and_each_trajectory_has_its_own_medium():
    flow = flow_of("acoustics", 2, points=64)
    density = flow.inputs.static[:, 0]
    p, u, v = torch.stack([flow.field(), after(flow, 60)]).unbind(2)
    energy = (p**2 / 4 + density * (u**2 + v**2)).mean((2, 3))
    assert (energy[1] / energy[0] - 1).abs().max() < 0.03
    assert gap(*density) > 0.1


def test_gray_scott_matches_scipy_and_holds_its_uniform_state():
    f, k, wave = 0.03, 0.055, 2 * np.pi * np.fft.fftfreq(32, 0.3 / 32)

    def tendency(_, values):
        a, b = fields = values.reshape(2, 32, 32)
        spread = 1e-5 * np.fft.ifft2(-(wave[:, None] ** 2 + wave**2) * np.fft.fft2(fields)).real
        return np.stack([2 * spread[0] - a * b**2 + f * (1 - a), spread[1] + a * b**2 - (f + k) * b]).ravel()

    u0, values = flow_of("gray-scott", points=32, length=0.3).field(), {"feed": f, "kill": k, "length": 0.3}
    exact = solve_ivp(tendency, (0, 25), u0.flatten().numpy(), "DOP853", rtol=1e-9, atol=1e-9).y[:, -1]
    assert gap(bench.solve("gray-scott", u0, 5, **values)[0, -1].flatten(), torch.tensor(exact)) < 1e-6
    a = (1 - math.sqrt(1 - 4 * (f + k) ** 2 / f)) / 2
    uniform = torch.tensor([a, (f + k) / a], dtype=torch.float64).view(1, 2, 1, 1).expand(-1, -1, 4, 4)
    assert gap(bench.solve("gray-scott", uniform, 5, **values)[:, -1], uniform) < 1e-12


def test_gray_scott_is_tested_between_its_training_parameters(tmp_path):
    equations, seen = (equation("gray-scott", settings("gray-scott", "smoke")),), {}
    for split in ("train", "valid", "test"):
        made = Simulation(name="g", split=split, count=12, steps=1, equations=equations, points=16)
        seen[split] = np.unique(made.open(tmp_path, CPU).params, axis=0)
    assert [len(pairs) for pairs in seen.values()] == [12, 4, 4]
    assert len(np.unique(np.concatenate(list(seen.values())).round(5), axis=0)) == 20
    assert (seen["train"].min(0) < seen["test"]).all() and (seen["test"] < seen["train"].max(0)).all()


def test_kolmogorov_holds_its_laminar_state_and_balances_its_energy():
    laminar = (-4 * torch.cos(4 * axis(32)) / (16 * 5e-3 + 0.1)).expand(1, 1, 32, 32)
    assert gap(bench.solve("kolmogorov", laminar, 2)[:, -1], laminar) < 1e-10
    u0, grid = after(flow_of("kolmogorov", points=64), 5), FourierGrid((64, 64), (2 * math.pi,) * 2)
    omega = bench.solve("kolmogorov", u0, 20, dt=0.02, substeps=2)[0, :, 0]
    stream = grid.forward(omega) * torch.where(grid.k2 > 0, 1 / grid.k2, 0)
    u, v = grid.inverse(grid.ik[1] * stream), grid.inverse(-grid.ik[0] * stream)
    energy = (u**2 + v**2).mean((1, 2)) / 2
    gain = (u * torch.sin(4 * grid.x[1]) - 5e-3 * omega**2).mean((1, 2)) - 0.2 * energy
    assert float(energy[-1] - energy[0]) == pytest.approx(float(torch.trapezoid(gain, dx=0.02)), abs=2e-5)


@pytest.mark.parametrize(
    ("points", "time", "energy", "enstrophy", "slack"),
    [  # the High-Order CFD Workshop's run on 512³
        (24, 1, 0.12451527, 0.41505496, 1e-3),
        pytest.param(64, 2, 0.12391677, 0.56604779, 1e-3, marks=pytest.mark.slow),
        pytest.param(96, 3, 0.12302388, 0.90120812, 5e-3, marks=pytest.mark.slow),
    ],
)
def test_ns_3d_matches_the_taylor_green_table(points, time, energy, enstrophy, slack):
    flow = flow_of("ns-3d", points=points, nu=1 / 1600, perturbation=0)
    u, grid = after(flow, 4 * time)[0], flow.solver.grid
    assert float(u.square().sum(0).mean() / 2) == pytest.approx(energy, rel=slack / 100)
    curl_squared = (u * grid.inverse(grid.k2 * grid.forward(u))).sum(0).mean()
    assert float(curl_squared / 2) == pytest.approx(enstrophy, rel=slack)


def test_ns_3d_advects_with_the_stated_sign_and_stays_free_of_divergence():
    z, t = axis(8), times(4, 0.25, 3)
    shear = (torch.exp(-0.01 * t) * torch.sin(z - 0.5 * t)).expand(-1, 5, 6, -1)
    exact = torch.stack([shear, 0 * shear, torch.full_like(shear, 0.5)], 1)
    assert gap(bench.solve("ns-3d", exact[:1], 4)[0], exact) < 1e-6
    flow = flow_of("ns-3d", points=16)
    u, grid = after(flow, 4)[0], flow.solver.grid
    assert grid.inverse(sum(ik * part for ik, part in zip(grid.ik, grid.forward(u), strict=True))).abs().max() < 1e-12


@pytest.mark.parametrize(
    ("name", "grid", "bound"),
    [
        ("kdv", 256, 1e-4),
        ("burgers-forced", 256, 1e-4),
        ("euler", 256, 1e-2),
        pytest.param("sorption", 256, 1e-4, marks=pytest.mark.slow),
        pytest.param("acoustics", 64, 5e-3, marks=pytest.mark.slow),
        pytest.param("gray-scott", 64, 1e-3, marks=pytest.mark.slow),
        pytest.param("kolmogorov", 32, 1e-2, marks=pytest.mark.slow),
        pytest.param("ns-3d", 24, 1e-2, marks=pytest.mark.slow),
    ],
)
def test_twice_the_resolution_moves_the_ranked_frame_by_less_than_the_bound(name, grid, bound):
    usual = pde_of(equation(name, settings(name, "quick")))
    count, shape = 4 if usual.dims == 1 else 1, usual.grid_shape(grid)
    coarse, fine = (
        flow_of(name, count, **usual.model_dump() | {"points": n * usual.points, "substeps": steps * usual.substeps})
        for n, steps in ((1, 1), (2, 2 ** getattr(usual, "step_power", 1)))
    )
    if isinstance(usual, bench.PDE):  # both go on from one warmed-up state
        fine.state = fine.solver.encode(regrid(usual, after(coarse, usual.warm_up), fine.solver.grid.shape))
    ours, better = (regrid(usual, after(flow, usual.rank_step), shape) for flow in (coarse, fine))
    assert max(map(gap, ours, better)) < bound


@pytest.mark.parametrize("name", NINE)
def test_smoke_data_is_the_same_alone_and_in_a_batch_and_the_control_follows_it(name, tmp_path):
    equations, cls = (equation(name, settings(name, "smoke")),), PDES.get(name).cls
    points = min(equations[0].values["points"], {1: 128, 2: 16, 3: 8}[cls.dims])
    made = Simulation(name=name, split="valid", count=5, steps=3, equations=equations, points=points)
    many, one = (source.open(tmp_path, CPU) for source in (made, made.replace(count=1)))
    u = torch.tensor(many.read(0, 0, 4))
    np.testing.assert_allclose(one.read(0, 0, 4), u, atol=1e-6)
    problem = made.problem()
    given = {"static": many.static and many.static(0), "forcing": many.forcing and many.forcing(0, 0, 4)}
    given = {key: torch.tensor(field)[None] for key, field in given.items() if field is not None}
    params = dict(zip(cls.conditioning, many.params[0], strict=True))
    solver = MODELS.get("solver").cls
    control = solver(problem, solver.Options())
    assert (control.rollout(u[:1], 3, params, **given)[0, -1] - u[-1]).norm() < 0.7 * (u[0] - u[-1]).norm()
