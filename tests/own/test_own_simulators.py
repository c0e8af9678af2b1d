"""Users' own solvers, against answers that are known."""

import math
import random
import tracemalloc
from pathlib import Path
from textwrap import dedent, indent

import numpy as np
import pytest
import torch
from own_data import values
from test_own_plugins import save_files

import bench
from bench.core.errors import NotApplicable
from bench.core.registry import MODELS, PDES, equation, pde_of
from bench.data.simulation import Simulation
from bench.solvers.symmetries import depends_on_position
from bench.system.cache import default_cache

CPU = torch.device("cpu")
HEAD = "import random\nimport numpy as np\nimport torch\nimport bench\nOWN = np.random.default_rng(0)\n"
SMALL = "periodic = True\npoints = 16\ndt = 0.1\n"
START = "def initial(self, grid, rng): return rng.normal(size=grid.shape)\n"
SHIFT = "def step(self, u): return np.roll(u, 1)\n"

pytestmark = pytest.mark.usefixtures("cli")


def written(*body, base="Simulator"):
    """The reference of a class with this body."""
    text = f"{HEAD}class Own(bench.{base}):\n" + indent("\n".join(map(dedent, body)), "    ")
    file = Path(f"own{len(list(Path().glob('own*.py')))}.py")
    file.write_text(text, encoding="utf-8")
    return f"{file}:Own"


def source(reference, count=3, steps=4, points=16, split="test", **settings):
    equations = (equation(reference, settings),)
    return Simulation(name="own", split=split, count=count, steps=steps, equations=equations, points=points)


def control(made, **options):
    cls = MODELS.get("solver").cls
    return cls(made.problem(), cls.Options(**options))


def test_the_documented_rod_cools_each_sine_at_its_rate():
    assert len(save_files("extending.md")["my_solver.py"].splitlines()) < 40
    made = source("my_solver.py:Rod", steps=20, points=32)
    u, modes = values(made)[:, :, 0], np.arange(1, 6)[:, None]
    sines = np.sin(modes * np.pi * (np.arange(32) + 0.5) / 32)
    exact = (u[:, 0] @ sines.T / 16) @ (np.exp(-0.01 * (modes * np.pi) ** 2 * 0.4) * sines)
    assert np.abs(u[:, -1] - exact).max() < 2e-4
    assert made.problem().periodic == (False,)
    coarse = control(made).rollout(torch.tensor(u[:, :1]), 20)[:, -1, 0].numpy()
    assert 1e-4 < np.abs(coarse - exact).max() < 5e-3


def test_the_documented_inputs_are_stored_and_are_all_that_the_solver_needs():
    save_files("extending.md")
    made = source("my_inputs.py:Plate", count=2, points=64)
    problem, data, u = made.problem(), made.open(default_cache(), CPU), torch.tensor(values(made))
    assert (problem.static, problem.forcing, problem.mask, problem.forced) == (("cooling",), ("heater",), True, False)
    static, mask = (torch.tensor(np.stack([read(0), read(1)])) for read in (data.static, data.mask))
    forcing = torch.tensor(np.stack([data.forcing(row, 0, 5) for row in range(2)]))
    assert 1 - mask.float().mean() == pytest.approx(math.pi * 0.2**2, rel=0.03)
    assert not torch.equal(*static)
    again = control(made).rollout(u[:, 0], 4, static=static, forcing=forcing, mask=mask)
    torch.testing.assert_close(again.nan_to_num(), u[:, 1:])
    named = {"cooling": static[:, 0], "heater": forcing[:, :, 0], "mask": mask[0]}
    torch.testing.assert_close(bench.solve("my_inputs.py:Plate", u[:, 0], 4, inputs=named), u)
    with pytest.raises(bench.UsageError, match="cooling, mask, heater"):
        bench.solve("my_inputs.py:Plate", u[:, 0], 4)


@pytest.mark.parametrize(
    "step",
    [
        SHIFT,
        "def step(self, u): u[:] = np.roll(u, 1)",
        "def step(self, u, grid): return torch.roll(u, 1) + 0 * torch.sin(grid.x[0])",
        "batched = True\ndef step(self, u): return u.roll(1, -1)",
        "batched = True\ndef step(self, u): return np.roll(u.copy(), 1, -1)",
        "def stepper(self, grid):\n    shift = np.roll(np.eye(*grid.shape), 1, 0)\n    return lambda v: shift @ v",
    ],
)
def test_every_form_of_a_step_gives_the_same_frames(step):
    made = source(written(SMALL, START, step), substeps=2)
    u = values(made)[:, :, 0]
    assert np.array_equal(u[1, 0], np.random.default_rng([2, 1]).normal(size=16).astype("f"))
    assert np.array_equal(u[:, 3], np.roll(u[:, 0], 6, -1))
    assert not made.problem().needs_position


WAVE = """
dims: int = 3
channels = ("u", "v")
proportions = (15, 9, 7)
points, length, dt, substeps = 15, 3.0, 0.1, 16
def initial(self, grid, rng):
    phase = sum(2 * np.pi * m * x / size for m, x, size in zip((2, -1, 1), grid.x, grid.lengths)) + rng.uniform(0, 6)
    return torch.stack([torch.cos(phase), 0 * phase])
"""
SPECTRAL = """
def linear(self, grid): return 0 * grid.k2
def nonlinear(self, grid): return lambda s: torch.stack([s[:, 1], -grid.k2 * s[:, 0]], 1)
"""
LEAPFROG = """
periodic = True
def step(self, state, grid, dt):
    u, v = state
    u += dt / 2 * v
    v -= dt * grid.inverse(grid.k2 * grid.forward(u))
    u += dt / 2 * v
"""


@pytest.mark.parametrize(("base", "solver", "bound"), [("PDE", SPECTRAL, 1e-6), ("Simulator", LEAPFROG, 5e-4)])
def test_a_wave_on_an_odd_grid_of_three_unequal_axes(base, solver, bound):
    made = source(written(WAVE, solver, base=base), count=2, points=15)
    problem, u = made.problem(), values(made)
    assert (problem.grid, problem.lengths) == ((15, 9, 7), pytest.approx((3, 1.8, 1.4)))
    omega = 2 * math.pi * math.hypot(2 / 3, 1 / 1.8, 1 / 1.4)
    assert np.abs(u[:, 4, 0] - math.cos(0.4 * omega) * u[:, 0, 0]).max() < bound
    np.testing.assert_allclose(control(made).rollout(torch.tensor(u[:, 0]), 4), u[:, 1:], atol=1e-4)


HIDDEN = """
def initial(self, grid, rng): return {"u": rng.normal(size=grid.shape), "clock": 0, "z": np.ones(3, complex)}
def step(self, s): return s | {"clock": s["clock"] + 2, "z": 1j * s["z"]}
def observe(self, s): return s["u"] + s["clock"] + s["z"][0].imag
"""


def test_hidden_variables_are_carried_and_only_the_field_is_stored():
    made = source(written(SMALL, HIDDEN))
    u = values(made)
    np.testing.assert_allclose((u - u[:, :1]).mean((0, 2, 3)), [0, 3, 4, 5, 8], atol=1e-6)
    with pytest.raises(NotApplicable, match="only part of its state"):
        control(made)
    restart = "def state_from(self, field): return {'u': field, 'clock': 0, 'z': np.ones(3, complex)}"
    rolled = control(source(written(SMALL, HIDDEN, restart))).rollout(torch.tensor(u[:, 0]), 4)
    np.testing.assert_allclose(rolled, u[:, 1:], atol=1e-6)


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("average", lambda x: math.sin(math.pi / 4) / (4 * math.sin(math.pi / 16)) * np.cos(x + math.pi / 4)),
        ("sample", lambda x: np.cos(x) + 1),
        ("truncate", np.cos),
    ],
)
def test_coarsening(how, expected):
    start = "def initial(self, grid): return np.cos(2 * np.pi * grid.x[0]) + np.cos(8 * np.pi * grid.x[0])"
    u = values(source(written(SMALL, f"coarsening = {how!r}", start, SHIFT), points=4))
    np.testing.assert_allclose(u[0, 0, 0], expected(np.arange(4) * np.pi / 2), atol=1e-6)


def test_averages_keep_the_integral_and_leave_out_masked_cells():
    uneven, whole = (values(source(written(SMALL, START, SHIFT), points=points)) for points in (7, 16))
    np.testing.assert_allclose(uneven.mean(-1), whole.mean(-1), atol=1e-6)
    holed = """
    def inputs(self, grid): return {"mask": np.arange(16) > 4}
    def initial(self, mask): return np.where(mask, 3.0, np.nan)
    def step(self, u): u += 1
    """
    made = source(written(SMALL, holed), points=4)
    assert values(made)[0, 1, 0].tolist() == [0, 4, 4, 4]
    assert made.open(default_cache(), CPU).mask(0).tolist() == [False, True, True, True]


def test_a_forcing_reaches_each_step_at_its_time():
    pushed = """
    def inputs(self, rng): return {"push": lambda t: 2 * t}
    def step(self, u, dt, push): return u + dt * push
    """
    made = source(written(SMALL, START, pushed), steps=40, substeps=3, warm_up=2)
    u, t = values(made)[1, :, 0, 0], 0.1 * np.arange(41)
    np.testing.assert_allclose(u - u[0], t**2, atol=1e-5)
    np.testing.assert_allclose(made.open(default_cache(), CPU).forcing(1, 0, 41)[:, 0, 5], 2 * t, rtol=1e-6)


def test_noise_is_on_the_training_frames_alone():
    own = written(SMALL, START, SHIFT)
    noise = {
        split: values(source(own, 8, 20, split=split, observation_noise=0.1)) - values(source(own, 8, 20, split=split))
        for split in ("train", "valid", "test")
    }
    assert [part.std() for part in noise.values()] == pytest.approx([0.1, 0, 0], rel=0.05)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    "draw",
    [
        "rng.normal()",
        "np.random.randn()",
        "random.random()",
        "torch.randn(()).item()",
        "np.random.default_rng().normal()",
    ],
)
def test_a_trajectory_depends_on_its_split_and_index_alone(draw, batched):
    methods = f"def initial(self, rng): return np.full(16, {draw})\ndef step(self, u, rng): return u + {draw}"
    own = written(SMALL, f"batched = {batched}", methods)
    states = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    many = values(source(own, 4))
    assert states == (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist())
    assert np.array_equal(values(source(own, 2, steps=2)), many[:2, :3])
    both = np.concatenate([many, values(source(own, 4, split="train"))])[:, :, 0, 0]
    assert len(np.unique(both[:, 0])) == len(np.unique((both[:, 1] - both[:, 0]).round(4))) == 8


VARYING = """
length, dt, points = 1.0, 0.01, 32
def initial(self, grid, rng): return bench.random_waves(grid, rng, modes=2)
def linear(self, grid): return -0.01 * grid.k2
def nonlinear(self, grid): return lambda s: grid.forward(({}) * grid.inverse(s))
"""


@pytest.mark.parametrize(("rate", "forced"), [("1", False), ("1e-3 * torch.sin(2 * np.pi * grid.x[0])", True)])
def test_a_coefficient_that_varies_in_space_is_found(rate, forced):
    assert source(written(VARYING.format(rate), base="PDE")).problem().forced == forced
    step = f"def step(self, u, grid): return u * (1 + {rate.replace('torch', 'np')}) * (u > 0)"
    assert source(written(SMALL, "def initial(self): return np.zeros(16)", step)).problem().forced == forced


@pytest.mark.parametrize("name", [name for name, plugin in PDES.built_in.items() if plugin.cls.periodic is True])
def test_the_built_in_problems_say_rightly_whether_position_matters(name):
    simulator = pde_of(equation(name, {"points": 16}))
    assert depends_on_position(simulator) == simulator.forced


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ((SMALL, START), ["does not define step"]),
        ((SMALL, SHIFT), ["does not define initial"]),
        (("dt = 1", START, SHIFT), ["points is missing"]),
        ((SMALL, "dims = 4", START, SHIFT), ["dims must be"]),
        ((SMALL, "channels = ('h', 'u')", START, SHIFT), ["initial returned shape (16,)", "(2, 16)"]),
        ((SMALL, START, "def step(self, u): return u[1:]"), ["step returned shape (15,)", "(16,)"]),
        ((SMALL, START, "def step(self, u): return np.fft.fft(u)"), ["complex"]),
        ((SMALL, START, "def step(self, u, speed): return u"), ["takes 'speed'"]),
        ((SMALL, START, "def step(self, u): return u[99]"), ["step failed at own0.py:", "IndexError"]),
        ((SMALL, START, "def step(self, u): u + 1"), ["does not change"]),
        ((SMALL, START, "def step(self, u): return u / 0"), ["blows up by frame 1"]),
        ((SMALL, START, "def step(self, u): return u - 5 * np.roll(u, 1)"), ["blows up"]),
        ((SMALL, START, SHIFT, "def observe(self, u): return u[::2]"), ["observe returned shape (8,)"]),
        ((SMALL, START, SHIFT, "def inputs(self): return {'c': np.ones(5)}"), ["gave c shape (5,)"]),
        ((SMALL, START, SHIFT, "batched = True"), ["mixes the trajectories"]),
        ((SMALL, "def initial(self): return OWN.normal(size=16)", SHIFT), ["is the same", "`rng`"]),
        ((SMALL, "def initial(self): return np.full(16, random.SystemRandom().random())", SHIFT), ["each time"]),
        ((SMALL, "def initial(self, grid): return grid.x[0]", SHIFT), ["is the same"]),
    ],
)
def test_a_faulty_simulator_gets_one_line(cli, body, words):
    reply = cli("data generate --scale smoke --split train --set window=12 --pde", written(*body))
    assert reply.refused(*words), reply.err


@pytest.mark.parametrize(
    ("body", "options", "reason"),
    [
        ("def step(self, u): return u * np.linspace(0.5, 1, 16)", {"coarsen": 2}, "does not run on the grid"),
        ("def step(self, u): return u + 0.1 * np.diff(u, 2, prepend=0, append=0)", {"coarsen": 2}, "size of a cell"),
        (SHIFT + "substeps = 4", {"stretch": 2}, "does not take `dt`"),
        (SHIFT + "coarsening = None", {"coarsen": 2}, "lattice"),
        (SHIFT + "def inputs(self, grid): return {'mask': grid.x[0] > 0.3}", {}, "reads its masked cells"),
    ],
)
def test_the_control_says_why_it_does_not_apply(body, options, reason):
    with pytest.raises(NotApplicable, match=reason):
        control(source(written(SMALL, START, body)), **options)


def test_the_control_runs_a_pointwise_step_on_any_grid():
    made = source(written(SMALL, START, "def step(self, u, dt): return u * np.exp(-dt)"), points=8)
    u = torch.tensor(values(made))
    torch.testing.assert_close(control(made).rollout(u[:, 0], 4), u[:, 1:])


def test_an_absurd_request_is_described_without_allocating_it():
    body = "dims = 3", START, SHIFT, "def inputs(self, grid): return {'c': np.ones(grid.shape)}"
    made = source(written(SMALL, *body), count=10**12).replace(points=10**6)
    made = made.replace(equations=(equation(made.equations[0].reference, {"points": 10**6}),))
    tracemalloc.start()
    problem, need = made.problem(), made.bytes_to_make(torch.device("cpu"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (problem.grid, problem.static) == ((10**6,) * 3, ("c",))
    assert need > 8 * 10**18
    assert peak < 50e6


def test_a_coefficient_that_the_variants_replace_cannot_be_set(cli):
    varied = "conditioning = ('a', 'b')\na: float = 1\nb: float = 1\n"
    variants = "def variants(self, split): return [{'a': n, 'b': n * self.b} for n in (1, 2)]"
    reference = written(SMALL, varied, START, "def step(self, u): return self.a * u", variants)
    assert cli("data generate --scale smoke --out a.h5 --pde", reference, "--set a=3").refused("its own a")
    assert [simulator.b for simulator in source(reference, b=3).simulators()] == [3, 6]
    assert bench.solve(reference, torch.ones(1, 1, 16), 1, a=3)[0, 1].mean() == 3


def test_an_edit_to_a_file_that_a_setting_names_makes_other_data():
    reference = written(SMALL, "depths: str = ''", START, "def step(self, u): return u * np.load(self.depths)")
    keys = []
    for depth in (1, 2, 2):
        np.save("depths.npy", depth)
        keys.append(source(reference, depths="depths.npy").key)
    assert keys[0] != keys[1] == keys[2]
