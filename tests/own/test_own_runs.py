"""Users' data through a run: boundaries, caps, identity and memory."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from own_data import material, opened, telling, values, waves

import bench
from bench.data import content
from bench.store.results import Results

X, T = np.linspace(0, 1, 33), 0.01 * np.arange(9)[:, None]
RUN = "run --scale smoke --jobs 1 --model persistence"


def rod(n=10, seed=0):
    """Heat between two walls held at zero, stored with both ends."""
    sizes = np.random.default_rng(seed).normal(size=(3, n, 1, 1))
    return sum(size * np.sin(k * np.pi * X) * np.exp(-(k**2) * T) for k, size in enumerate(sizes, 1))


def closed(u):
    return np.concatenate([u, u[..., :1]], -1)


@pytest.mark.parametrize(
    ("u", "given", "points", "periodic"),
    [
        (waves(points=32), None, 32, False),
        (waves(points=32), True, 32, True),
        (closed(waves(points=32)), None, 32, True),
        (closed(waves(points=32)), False, 33, False),
        (closed(np.random.default_rng(0).random((10, 9, 32))), None, 32, True),
        (rod(), None, 33, False),
        (rod() + np.arange(10)[:, None, None], None, 33, False),  # each trajectory has its own wall value
        (rod()[..., ::-1] + rod() + np.cos(2 * np.pi * X) * (1 + T), None, 33, False),  # mirror symmetry
        ((np.cos(2 * np.pi * X) * (1 + T))[None], True, 32, True),
        ((np.cos(2 * np.pi * (np.arange(33) + 0.5) / 33) * (1 + T))[None], True, 33, True),  # at cell centres
        ((np.sin(2 * np.pi * X) * (1 + T))[None], None, 33, False),  # odd, between walls
        (np.maximum(0, 0.04 - (X - 0.4 - T) ** 2)[None], True, 33, True),  # a quiet margin
    ],
)
def test_a_point_is_dropped_only_if_it_repeats_a_periodic_end(tmp_path, u, given, points, periodic):
    np.save(tmp_path / "a.npy", u)
    found = opened(tmp_path / "a.npy", axes="ntx", periodic=given)
    assert (found.grid, found.periodic) == ((points,), (periodic,))


def test_a_file_may_say_which_axes_wrap(tmp_path):
    np.savez(tmp_path / "a.npz", u=telling(grid=(12, 6)), axes="ntcxy", periodic=[False, True])
    assert opened(tmp_path / "a.npz").periodic == (False, True)
    assert opened(tmp_path / "a.npz", periodic="x").periodic == (True, False)


def test_a_non_periodic_problem_is_scored_without_wrapping(tmp_path):
    u = (rod() + 5 * X)[..., :32]
    np.savez(tmp_path / "rod.npz", u=u, t=T.ravel(), x=X[:32])
    table = bench.run(data=tmp_path / "rod.npz", scale="smoke", models=["afno", "persistence"], results=tmp_path / "r")
    table = table.set_index("model")

    def norm(field):
        return np.sqrt((field**2 + np.gradient(field, 1 / 32, axis=-1) ** 2).sum(-1))

    assert table.rel_h1["persistence"] == pytest.approx((norm(np.diff(u[8:], axis=1)) / norm(u[8:, 1:])).mean(), 1e-4)
    assert np.isfinite(table.rel_h1["afno"])


def test_an_odd_non_square_float64_channel_flow_trains_with_its_parameter(cli):
    u = 1e6 + waves(points=15)[..., None] * np.linspace(1, 2, 7)
    np.savez("a.npz", u=u, speed=np.linspace(1, 0, 10))  # positive in training only, so it has no logarithm
    assert cli(RUN, "--model fno --data a.npz --axes ntxy --periodic-in x").code == 0
    problem = bench.load_model("fno").problem
    assert (problem.grid, problem.periodic) == ((15, 7), (True, False))
    assert [(p.name, p.varies, p.log) for p in problem.params] == [("speed", True, False)]
    assert np.isfinite(Results([Path("results")]).study("long-horizon").cells["a", "fno"].curve("rmse")).all()


def test_caps_stride_the_grid_and_say_so(tmp_path):
    u = telling(n=20, grid=(24, 10))
    np.save(tmp_path / "a.npy", u)
    found = material(tmp_path / "a.npy", {"grid": 8, "train": 5, "test": 3, "window": 2, "rollout": 99}, axes="ntcxy")
    assert_array_equal(values(found.train), u[:5, :3, :, ::3, ::2])
    assert_array_equal(values(found.test), u[16:19, :, :, ::3, ::2])
    assert "5 of 16 trajectories, 3 of 7 frames" in found.notes[1]
    assert "8×5, strided from 24×10" in found.notes[1]


def test_a_prime_grid_is_interpolated(tmp_path):
    np.save(tmp_path / "a.npy", waves(points=61))
    found = material(tmp_path / "a.npy", {"grid": 16}, axes="ntx", periodic=True)
    assert_allclose(values(found.train)[:, :, 0], waves(points=16)[:8], atol=1e-12)


def test_tuning_never_sees_the_test_set(tmp_path):
    u = telling()
    np.save(tmp_path / "a.npy", u)
    found = material(tmp_path / "a.npy", scored="valid", axes="ntcx")
    assert_array_equal(values(found.train), u[:7])
    assert_array_equal(values(found.test), u[7:8])


def test_a_folder_of_single_trajectories(tmp_path):
    u = telling(n=11)
    for row in range(11):
        np.savez(tmp_path / f"run{row}.npz", u=u[row, : 6 if row == 2 else 7, 0], nu=row)
    found = material(tmp_path, axes="tx")
    assert_array_equal(values(found.train), u[:9, :6])
    assert_array_equal(values(found.test), u[9:, :6])
    assert "shortest" in found.notes[-1]


def test_a_flow_may_come_to_rest(tmp_path):
    u = (1 + waves(t=1) * np.exp(-np.arange(30))[:, None]).astype(np.float32)
    assert_array_equal(u[:, -1], u[:, -2])
    np.save(tmp_path / "a.npy", u)
    assert material(tmp_path / "a.npy", axes="ntx").train.steps == 29


@pytest.mark.parametrize("large", [False, True])
def test_identity_is_by_content(cli, monkeypatch, large):
    if large:
        monkeypatch.setattr(content, "LARGE", 0)
        monkeypatch.setattr(content, "CLOCK_TICK", 0.05)
    np.save("a.npy", waves())
    before, times = Path("a.npy").read_bytes(), Path("a.npy").stat()
    assert "0 stored" in cli(RUN, "--axes ntx --data a.npy").err
    assert Path("a.npy").read_bytes() == before
    shutil.copy("a.npy", "moved.npy")
    assert "1 stored" in cli(RUN, "--axes ntx --data moved.npy").err
    assert "0 stored" in cli(RUN, "--axes ntx --data a.npy --periodic").err
    planned = material("a.npy", axes="ntx")
    edited = np.load("a.npy", mmap_mode="r+")
    edited[9, 3, 3] += 1
    edited.flush()
    os.utime("a.npy", ns=(times.st_atime_ns, times.st_mtime_ns))  # as rsync and cp -p do
    assert "0 stored" in cli(RUN, "--axes ntx --data a.npy").err
    with pytest.raises(bench.UsageError, match="has changed"):
        values(planned.test)


def test_the_stored_command_repeats_the_run(cli):
    np.save("burgers.npy", waves())
    assert cli(RUN, "--pde burgers --data burgers.npy --axes ntx --dt 0.5 --length 3 --no-periodic").code == 0
    results = Results([Path("results")])
    assert [case.name for case in results.study("long-horizon").cases] == ["burgers", "burgers-data"]
    assert "2 stored" in cli(shlex.split(results.command("long-horizon"))[1:], "--model persistence").err


@pytest.mark.parametrize("grid", [(12,), (12, 6)])
def test_info(cli, grid):
    np.savez("a.npz", u=telling(c=2, grid=grid), nu=np.linspace(1, 2, 10), dt=0.25, axes="ntcxy"[: 3 + len(grid)])
    reply = cli("data info a.npz")
    for fact in ("7, dt = 0.25", "2: u_0, u_1", "nu from 1 to 2", "valid 1 × 7 frames, test 2 × 7", "not periodic"):
        assert fact in reply.out
    assert Path("a-preview.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("order", ["C", "F"])
def test_reading_does_not_keep_the_file_in_memory(tmp_path, order):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).random((400, 64, 2048), np.float32).copy(order))
    script = """if True:
        import re, sys
        from own_data import material, values
        from bench.data import content
        from bench.data.readers import numpy_arrays, parts
        def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
        numpy_arrays.MAPPED_SPAN, parts.PIECE, content.CLOCK_TICK, before = 1 << 23, 1 << 20, 0, peak()
        values(material(sys.argv[1], {"train": 8}, axes="ntx").train)
        print(peak() - before)
    """
    command = [sys.executable, "-c", script, tmp_path / "a.npy"]
    grown = int(subprocess.run(command, cwd=Path(__file__).parent, check=True, capture_output=True).stdout)
    assert grown < (tmp_path / "a.npy").stat().st_size / 2
    (tmp_path / "a.npy").unlink()
