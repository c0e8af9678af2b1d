"""Static fields, forcing and masks in files."""

from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from own_data import material, opened, telling, values, waves, write_h5

import bench
from bench.core.problem import Problem
from bench.data import export, hdf5
from bench.data.screening import surveyed
from bench.numerics.grid import CPU
from bench.system.cache import default_cache

BOX = {"channels": 1, "grid": (6, 5), "lengths": (1, 1), "periodic": (True, True), "dt": 0.5}


@pytest.mark.parametrize("suffix", [".h5", ".npz"])
def test_an_export_holds_the_inputs(tmp_path, suffix):
    rng, path = np.random.default_rng(0), tmp_path / f"out{suffix}"
    u, forcing, static = rng.random((3, 4, 1, 6, 5)), rng.random((3, 4, 2, 6, 5)), rng.random((1, 1, 6, 5))
    mask = rng.random((3, 6, 5)) > 0.2
    problem = Problem(**BOX, static=("kappa",), forcing=("f", "g"), mask=True)
    pieces = [
        hdf5.Piece(slice(0, 3), 0, u[:, :2], static, forcing[:, :2], mask),
        hdf5.Piece(slice(0, 3), 2, u[:, 2:], forcing=forcing[:, 2:]),
    ]
    export.save(path, problem, ["u"], "test", np.zeros((3, 0)), np.arange(4) / 2, pieces, float)
    with np.load(path) if suffix == ".npz" else h5py.File(path) as file:
        for name, array in {"u": u, "forcing": forcing, "static": static.repeat(3, 0), "mask": mask}.items():
            assert_array_equal(file[name][()], array)
        assert (file if suffix == ".npz" else file.attrs)["version"] == 2
    if suffix == ".h5":
        stored, data = hdf5.read(path)
        assert stored == problem
        assert_array_equal(data.forcing(2, 1, 3), forcing[2, 1:3])
        assert_array_equal(data.static(2), static[0])
        assert_array_equal(data.mask(1), mask[1])


def test_a_file_without_inputs_keeps_the_first_version(tmp_path):
    piece = hdf5.Piece(slice(0, 1), 0, np.ones((1, 2, 1, 6, 5)))
    hdf5.write(tmp_path / "u.h5", Problem(**BOX), ["u"], "test", np.zeros((1, 0)), 2, [piece])
    with h5py.File(tmp_path / "u.h5") as file:
        assert (file.attrs["version"], set(file)) == (1, {"u", "t", "x", "y", "params"})


U = telling(grid=(12, 6))[:, :, 0]
KAPPA, PUSH = 20 + np.random.default_rng(0).random((10, 12, 6), np.float32), -U / 4
REPEATED = np.broadcast_to(KAPPA[:, None], U.shape)


def given(source):
    """The static fields, the forcing and the mask of every trajectory, as training gets them."""
    data = source.open(default_cache(), CPU)
    readers = data.static, data.forcing and (lambda row: data.forcing(row, 0, data.frames)), data.mask
    return [read and np.stack([read(row) for row in range(data.count)]) for read in readers]


@pytest.mark.parametrize("suffix", ["h5", "npz"])  # read in place, and copied
@pytest.mark.parametrize(
    ("arrays", "options", "name"),
    [
        ({"u": U, "kappa": KAPPA}, {}, "kappa"),
        ({"u": U, "kappa": KAPPA}, {"key": "u"}, "kappa"),
        ({"u": U, "kappa": KAPPA}, {"key": "kappa,u"}, "kappa"),
        ({"u": U, "kappa": REPEATED}, {"key": "kappa,u"}, "kappa"),
        ({"u": U, "kappa": REPEATED}, {"static": "KAPPA"}, "kappa"),
        ({"u": U, "kappa": KAPPA, "other": KAPPA + 1}, {"static": "kappa"}, "kappa"),
        ({"u": U, "kappa": KAPPA, "u0": U[:, 0], "later": U[:, -1], "u_mean": U.mean(1)}, {}, "kappa"),
        ({"u": np.stack([REPEATED, U], 2)}, {"axes": "ntcxy"}, "u_0"),
    ],
)
def test_a_field_that_never_changes_is_an_input(tmp_path, suffix, arrays, options, name):
    path = tmp_path / f"a.{suffix}"
    write_h5(path, arrays) if suffix == "h5" else np.savez(path, **arrays)
    test = material(path, **{"axes": "ntxy"} | options).test
    assert (test.problem().channels, test.problem().static) == (1, (name,))
    assert_array_equal(values(test)[:, :, 0], U[8:])
    assert_array_equal(given(test)[0][:, 0], KAPPA[8:])


def test_a_channel_that_moves_in_one_trajectory_is_predicted(tmp_path):
    late = REPEATED.copy()
    late[6, 2] += 1
    assert material(write_h5(tmp_path / "a.h5", {"u": U, "v": late}), axes="ntxy", key="u,v").test.channels == (
        "u",
        "v",
    )


@pytest.mark.parametrize("grid", [12, 6])
@pytest.mark.parametrize("part", [np.s_[:], np.s_[:1], np.s_[:, :, :1, :1], np.s_[:1, :, :1, :1]])
def test_a_forcing_may_be_shared_or_uniform(tmp_path, part, grid):
    path = write_h5(tmp_path / "a.h5", {"u": U, "f": PUSH[part].squeeze(), "kappa": KAPPA[0]})
    test = material(path, {"grid": grid}, axes="ntxy", forcing="f").test
    static, forcing, _ = given(test)
    assert (test.problem().static, test.problem().forcing) == (("kappa",), ("f",))
    assert_array_equal(forcing[:, :, 0], np.broadcast_to(PUSH[part], U.shape)[8:, :, :: 12 // grid])
    assert_array_equal(static[:, 0], KAPPA[[0, 0], :: 12 // grid])


def test_inputs_of_a_single_run_follow_its_split_in_time(tmp_path):
    test = material(write_h5(tmp_path / "a.h5", {"u": U[0], "forcing": PUSH[0]}), axes="txy").test
    assert_array_equal(given(test)[1][0, :, 0], PUSH[0, 5:])


def holed(fill):
    u = waves(points=61)
    for row in range(1, len(u)):
        u[row, :, 2 * row : 2 * row + 9] = fill
    return u


@pytest.mark.parametrize("grid", [61, 40, 16])  # as it is, then interpolated in place and into a copy
def test_what_masked_cells_hold_changes_nothing(tmp_path, grid):
    found = []
    for fill, attrs in ((np.nan, {}), (-9999, {"_FillValue": -9999}), (1e20, {"missing_value": 1e20})):
        path = write_h5(tmp_path / f"{fill}.h5", {"u": holed(fill).astype(np.float32)}, {"u": attrs})
        train = material(path, {"grid": grid}, axes="ntx", periodic=True).train
        found.append((values(train)[:, :, 0], given(train)[2]))
    place = np.arange(grid) * 61 / grid
    expected = np.apply_along_axis(lambda line: np.interp(place, np.arange(61), line), 2, holed(np.nan)[:8])
    for u, mask in found:
        assert_array_equal(mask, np.isfinite(expected[:, 0]))
        assert_allclose(u, np.nan_to_num(expected), atol=2e-5)


def test_persistence_is_scored_on_the_cells_that_hold_data(tmp_path):
    u = holed(np.nan)
    table = bench.run(data=u, axes="ntx", scale="smoke", models="persistence", overrides={"grid": 61}, results=tmp_path)
    errors = np.sqrt(np.nansum(np.diff(u[8:], axis=1) ** 2, 2) / np.nansum(u[8:, 1:] ** 2, 2))
    assert table.rel_l2[0] == pytest.approx(errors.mean(), rel=1e-4)


@pytest.mark.parametrize("suffix", ["h5", "npz", "nc"])
def test_exported_inputs_are_read_back(cli, suffix):
    holes = U.copy()
    holes[9, :, 3, 2] = np.nan
    write_h5("a.h5", {"u": holes, "kappa": KAPPA, "f": PUSH})
    assert cli(f"data generate --data a.h5 --axes ntxy --forcing f --out b.{suffix}").code == 0
    before, found = material("a.h5", axes="ntxy", forcing="f").test, surveyed(opened(f"b.{suffix}"), default_cache())
    after = SimpleNamespace(open=lambda *_: found.trajectories(found.rows, range(7)))
    assert (found.problem().static, found.problem().forcing) == (("kappa",), ("f",))
    for old, new in zip([values(before), *given(before)], [values(after), *given(after)], strict=True):
        assert_array_equal(old, new)


@pytest.mark.parametrize(
    ("arrays", "options", "cause"),
    [
        ({"u": U, "f": PUSH}, "--static f", "changes in time"),
        ({"u": U}, "--forcing push", "unknown forcing field"),
        ({"u": U}, "--forcing u", "nothing is left"),
        ({"u": U, "f": PUSH[:, :3]}, "--forcing f", "do not fit"),
        ({"u": U, "f": PUSH}, "--forcing f --static f", "both"),
        ({"u": U[:7], "kappa": KAPPA[:7]}, "", "nxy or txy"),
        ({"u": np.where(U == 500, np.nan, U)}, "", "come and go"),
        ({"u": np.where(U[8].max() < U, np.nan, U)}, "", "only NaN"),
        ({"u": U, "kappa": KAPPA}, "--out b.npy", "cannot hold"),
    ],
)
def test_inputs_that_make_no_sense_are_refused(cli, arrays, options, cause):
    reply = cli("data generate --axes ntxy --data", write_h5("a.h5", arrays), options)
    assert reply.refused(cause), reply
