"""The solvers against exact solutions, other people's files, and themselves at twice the resolution."""

import math

import numpy as np
import pytest
import torch
from scipy.io import loadmat

import bench
from bench.core.registry import PDES, equation, pde_of
from bench.data.simulation import initial
from bench.numerics.etdrk4 import phi
from bench.numerics.resample import resample

SIX = ["burgers", "allen-cahn", "ks", "ns", "swe", "cgl"]


def gap(a, b):
    return float((a - b).norm() / b.norm())


def axis(points, length=2 * math.pi):
    return torch.arange(points, dtype=torch.float64) * length / points


def times(frames, dt, dims=1):
    return (torch.arange(frames + 1, dtype=torch.float64) * dt).view(-1, *[1] * dims)


def start(name, points=None, count=1, **values):
    pde = pde_of(equation(name, values | ({"points": points} if points else {})))
    u0 = torch.stack([initial(pde, "valid", index) for index in range(count)])
    return bench.solve(name, u0, pde.warm_up, substeps=pde.substeps)[:, -1]


def test_burgers_matches_cole_hopf():
    nu, x, t = 0.3, axis(96, 4.0), times(30, 0.05)
    k = 2 * math.pi / 4.0
    decay = torch.exp(-nu * k**2 * t)
    exact = 2 * nu * k * decay * torch.sin(k * x) / (1.5 + decay * torch.cos(k * x))
    assert gap(bench.solve("burgers", exact[None, :1], 30, dt=0.05, length=4.0, nu=nu)[0, :, 0], exact) < 1e-6


def test_allen_cahn_matches_the_logistic_law_and_holds_its_fronts():
    t = times(50, 0.02)
    exact = 0.1 / torch.sqrt(0.01 + 0.99 * torch.exp(-2 * 3.0 * t)).expand(-1, 8)
    assert gap(bench.solve("allen-cahn", exact[None, :1], 50, dt=0.02, gamma=3.0)[0, :, 0], exact) < 1e-6
    x, width = axis(1024, 1.0), math.sqrt(2e-4 / 5)
    fronts = torch.tanh((x - 0.25) / width) * torch.tanh((0.75 - x) / width)
    assert gap(bench.solve("allen-cahn", fronts[None, None], 100)[0, -1, 0], fronts) < 1e-5


def test_ks_grows_a_faint_wave_at_the_linear_rate():
    k = 7 * 2 * math.pi / 64
    exact = 1e-9 * torch.exp((k**2 - k**4) * times(20, 0.1)) * torch.sin(k * axis(64, 64.0))
    assert gap(bench.solve("ks", exact[None, :1], 20)[0, :, 0], exact) < 1e-8


def test_navier_stokes_decays_taylor_green_and_spins_up_under_forcing():
    x, y, t = axis(24, 1.0)[:, None], axis(32, 1.0), times(5, 1.0, 2)
    decay = torch.exp(-8 * math.pi**2 * 2e-3 * t)
    vortex = decay * torch.sin(2 * math.pi * x) * torch.sin(2 * math.pi * y)
    assert gap(bench.solve("ns", vortex[None, :1], 5, nu=2e-3, forcing=0)[0, :, 0], vortex) < 1e-10
    force = 0.1 * (torch.sin(2 * math.pi * (x + y)) + torch.cos(2 * math.pi * (x + y)))
    driven = force * (1 - decay) / (8 * math.pi**2 * 2e-3)
    assert gap(bench.solve("ns", driven[None, :1], 5, nu=2e-3)[0, :, 0], driven) < 1e-10


def test_navier_stokes_advects_with_the_stated_sign():
    # ψ = sin x + sin 2y gives (u, v) = (2 cos 2y, −cos x), ω = sin x + 4 sin 2y and (u, v)·∇ω = −6 cos x cos 2y.
    x, y = axis(32)[:, None], axis(32)
    omega = torch.sin(x) + 4 * torch.sin(2 * y)
    frames = bench.solve("ns", omega[None, None], 1, dt=1e-6, nu=0, forcing=0, length=2 * math.pi)[0, :, 0]
    assert gap((frames[1] - frames[0]) / 1e-6, 6 * torch.cos(x) * torch.cos(2 * y)) < 1e-4


def test_shallow_water_carries_a_faint_wave_at_the_speed_of_gravity():
    g, x, y, t = 2.0, axis(16)[:, None], axis(24), times(20, 0.1, 2)
    wave = 1e-7 * torch.cos(x + 2 * y - math.sqrt(5 * g) * t)
    exact = torch.stack([wave, math.sqrt(g / 5) * wave, 2 * math.sqrt(g / 5) * wave], 1)
    rest = torch.tensor([1.0, 0, 0]).view(3, 1, 1)
    assert gap(bench.solve("swe", (exact + rest)[:1], 20, g=g, substeps=8)[0] - rest, exact) < 1e-5


def test_shallow_water_keeps_a_shear_flow_and_carries_it_with_the_stream():
    x, t = axis(16)[:, None], times(10, 0.1, 2)
    v = 0.3 * torch.sin(x - 0.5 * t).expand(-1, -1, 8)
    exact = torch.stack([torch.ones_like(v), torch.full_like(v, 0.5), v], 1)
    assert gap(bench.solve("swe", exact[:1], 10)[0], exact) < 1e-8


def test_ginzburg_landau_matches_a_plane_wave():
    b, c, k = 1.5, -0.7, 2 * math.pi / 32 * np.array([1, -2])
    square = float(k @ k)
    phase = k[0] * axis(16, 32.0)[:, None] + k[1] * axis(20, 32.0) - (b * square + c * (1 - square)) * times(20, 0.1, 2)
    exact = math.sqrt(1 - square) * torch.stack([phase.cos(), phase.sin()], 1)
    assert gap(bench.solve("cgl", exact[:1], 20, b=b, c=c)[0], exact) < 1e-6


@pytest.mark.parametrize(
    ("file", "keys", "name", "values", "points", "bound"),
    [
        ("raissi_pinns/AC.mat", ("tt", "uu"), "allen-cahn", {"length": 2.0}, 512, 1e-7),
        (
            "deephpms/burgers_sine.mat",
            ("t", "usol"),
            "burgers",
            {"length": 16.0, "nu": 0.1, "dealias": False},
            256,
            1e-6,
        ),
        ("deephpms/burgers_sine.mat", ("t", "usol"), "burgers", {"length": 16.0, "nu": 0.1}, 256, 1e-5),
        ("deephpms/KS.mat", ("t", "usol"), "ks", {"length": 20.0}, 511, 1e-4),
    ],
)
def test_solvers_match_reference_files(reference, file, keys, name, values, points, bound):
    stored = loadmat(reference / file)
    t, truth = stored[keys[0]].ravel(), torch.tensor(stored[keys[1]].real.T[:, :points])
    ours = bench.solve(name, truth[None, :1], len(t) - 1, dt=float(t[1] - t[0]), **values)
    assert gap(ours[0, :, 0], truth) < bound


def test_burgers_matches_the_reference_shock(reference):
    truth = torch.tensor(loadmat(reference / "raissi_pinns/burgers_shock.mat")["usol"].T[:, :255])
    u0 = -torch.sin(math.pi * (axis(255 * 16, 2.0) - 1))
    ours = bench.solve("burgers", u0[None, None], 99, dt=0.01, length=2.0, nu=0.01 / math.pi)
    assert gap(ours[0, :, 0, ::16], truth) < 1e-6


@pytest.mark.parametrize(
    ("name", "points", "dt", "substeps"),
    [
        ("burgers", 128, 0.2, 8),
        ("allen-cahn", 128, 0.2, 8),
        ("ks", 64, 0.5, 32),
        ("ns", 44, 2.0, 8),
        ("swe", 32, 0.5, 8),
        ("cgl", 32, 0.2, 16),
    ],
)
def test_fourth_order_in_time(name, points, dt, substeps):
    u0 = start(name, points)
    coarse, fine, exact = (bench.solve(name, u0, 1, dt=dt, substeps=substeps * n)[:, 1] for n in (1, 2, 16))
    assert math.log2(gap(coarse, exact) / gap(fine, exact)) == pytest.approx(4, abs=0.4)


@pytest.mark.parametrize(
    ("name", "values", "bound"),
    [
        *((name, {}, 1e-4) for name in [*SIX, "burgers-weak", "allen-cahn-weak"]),
        pytest.param("ns", {"nu": 5e-4}, 1e-4, marks=pytest.mark.slow),
        pytest.param("ns", {"nu": 1e-4}, 1e-3, marks=pytest.mark.slow),
    ],
)
def test_twice_the_resolution_moves_the_training_window_by_less_than_the_bound(name, values, bound):
    pde = pde_of(equation(name, values))
    u0, periodic = start(name, count=4 if pde.dims == 1 else 1, **values), (True,) * pde.dims
    ours = bench.solve(name, u0, pde.train_steps, substeps=pde.substeps, **values)
    finer = resample(u0, (2 * pde.points,) * pde.dims, periodic)
    finer = bench.solve(name, finer, pde.train_steps, substeps=2 * pde.substeps, **values)
    finer = resample(finer, u0.shape[2:], periodic)
    assert ((ours - finer).flatten(2).norm(dim=2) / finer.flatten(2).norm(dim=2)).max() < bound


@pytest.mark.parametrize("name", ["burgers", "ks", "ns", "swe"])
def test_the_mean_is_conserved(name):
    u0 = start(name, 64) + 0.05
    means = bench.solve(name, u0, 10)[0, :, list(PDES.get(name).cls.conserved)].flatten(1).mean(1)
    assert (means - means[0]).abs().max() < 1e-13


def test_energies_are_conserved_without_dissipation():
    h, u, v = bench.solve("swe", start("swe"), 20)[0].unbind(1)
    energy = (h * (u**2 + v**2) + (h - h.mean()) ** 2).mean((1, 2))
    assert (energy / energy[0] - 1).abs().max() < 1e-6
    enstrophy = bench.solve("ns", start("ns"), 2, nu=0, forcing=0)[0].square().mean((1, 2, 3))
    assert (enstrophy / enstrophy[0] - 1).abs().max() < 1e-6


def test_allen_cahn_lowers_its_free_energy_and_stays_between_its_phases():
    u = bench.solve("allen-cahn", start("allen-cahn"), 100)[0, :, 0]
    free = (1e-4 / 2 * ((u.roll(1, 1) - u) * 1024) ** 2 + 5 / 4 * (u**2 - 1) ** 2).mean(1)
    assert (free.diff() < 0).all()
    assert u.abs().max() < 1 + 1e-9


@pytest.mark.parametrize(
    ("name", "key"),
    [
        (name, key)
        for name in SIX
        for key in PDES.get(name).cls.parse({}, "").model_dump()
        if key not in bench.PDE.model_fields
    ]
    + [(name, key) for name in SIX for key in ("dt", "length")],
)
def test_each_coefficient_reaches_the_solver(name, key):
    u0, usual = start(name, 64), getattr(pde_of(equation(name, {})), key)
    assert gap(bench.solve(name, u0, 2, **{key: 1.5 * usual}), bench.solve(name, u0, 2)) > 1e-6


def test_solve_refines_a_step_that_is_too_long_and_keeps_the_dtype():
    u0 = 5 * start("burgers", 256)
    exact = bench.solve("burgers", u0, 4, dt=0.25, nu=0.1, substeps=2048)
    single = bench.solve("burgers", u0.float(), 4, dt=0.25, nu=0.1)
    assert (single.dtype, single.shape) == (torch.float32, (1, 5, 1, 256))
    assert gap(single, exact) < 1e-4


@pytest.mark.parametrize(
    ("arguments", "values", "message"),
    [
        (("burger", torch.zeros(1, 1, 8), 1), {}, "did you mean 'burgers'"),
        (("burgers", torch.zeros(8), 1), {}, r"shaped \(batch, 1, x\)"),
        (("burgers", torch.full((1, 1, 8), math.nan), 1), {}, "finite"),
        (("burgers", torch.zeros(1, 1, 8), 1), {"nu": -1}, "bad value -1 for nu"),
        (("burgers", torch.zeros(1, 1, 8), 1), {"mu": 1}, "unknown key 'mu'"),
        (("burgers", torch.zeros(1, 1, 8), -1), {}, "frames"),
    ],
)
def test_solve_refuses_bad_input(arguments, values, message):
    with pytest.raises(bench.UsageError, match=message):
        bench.solve(*arguments, **values)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_phi_matches_its_series_on_both_sides_of_the_switch(order):
    points = [0, 1e-12, -0.49, 0.51, -3, 0.4j, 2 - 1j]
    exact = [sum(z**j / math.factorial(j + order) for j in range(60)) for z in points]
    assert phi(order, torch.tensor(points, dtype=torch.complex128)).tolist() == pytest.approx(exact, rel=1e-13)


@pytest.mark.parametrize(("old", "new"), [((16, 12), (32, 17)), ((15, 20), (9, 10)), ((9, 9), (16, 24))])
def test_resampling_keeps_a_band_limited_field(old, new):
    def field(shape):
        x, y = axis(shape[0])[:, None], axis(shape[1])
        return 1 + torch.sin(3 * x - 2 * y) + torch.cos(x + 4 * y)

    assert gap(resample(field(old), new, (True, True)), field(new)) < 1e-12


def test_interpolation_passes_through_the_points_and_does_not_wrap_an_open_axis():
    noise = torch.randn(16, dtype=torch.float64)
    assert gap(resample(noise, [48], [True])[::3], noise) < 1e-12
    assert gap(resample(axis(10, 1.0), [25], [False]), axis(25, 1.0)) < 1e-12
