"""The files of solvers, data sets and spreadsheets, and what files say about time."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from own_data import everything, material, opened, telling, values, waves, write_h5
from scipy.io import savemat

from bench.core.errors import UsageError

U = telling(c=3, grid=(12, 6), dtype=float)
T, X, Y = 0.25 * np.arange(7), np.arange(12) / 6, np.arange(6) / 2


def box(recording):
    return recording.stated_dt, recording.stated_lengths, recording.periodic


def test_dedalus_sets_are_one_run(tmp_path):
    for number, frames in {9: np.s_[:3], 10: np.s_[3:6], 11: np.s_[6:]}.items():
        with h5py.File(tmp_path / f"run_s{number}.h5", "w") as file:
            file.attrs.update(set_number=number, writes=len(T[frames]))
            tasks = {"b": (U[0, frames, 0], "txz"), "u": (U[0, frames, 1:], "t xz"), "energy": (T[frames], "t")}
            lines = {"t": ("sim_time", T[frames]), "x": ("x_hash_1", X), "z": ("z_hash_2", Y)}
            for key, line in lines.values():
                file.create_dataset(f"scales/{key}", data=line).make_scale(key.partition("_hash")[0])
            for name, (task, labels) in tasks.items():
                for dim, label in zip(file.create_dataset(f"tasks/{name}", data=task).dims, labels, strict=True):
                    if label in lines:
                        dim.label = label
                        dim.attach_scale(file[f"scales/{lines[label][0]}"])
    found = opened(tmp_path)
    assert_array_equal(everything(found), U[:1])
    assert (box(found), found.params) == ((0.25, [2, 3], (True, True)), {})


def test_py_pde_storage(tmp_path):
    grid = json.dumps(
        {"bounds": [[1, 3], [0, 3]], "shape": [12, 6], "periodic": [True, False], "class": "CartesianGrid"}
    )
    members = [
        {"class": json.dumps(kind), "grid": grid, "label": json.dumps(label)}
        for kind, label in (("ScalarField", "h"), ("VectorField", "v"))
    ]
    attrs = {"data_length": "5", "field_attributes": json.dumps({"fields": json.dumps(members)})}
    found = opened(write_h5(tmp_path / "a.h5", {"data": U[0], "times": T}, {"/": attrs}))
    assert_array_equal(everything(found), U[:1, :5])
    assert (box(found), found.channels) == ((0.25, [2, 3], (True, False)), ["h", "v_0", "v_1"])


def test_pdearena(tmp_path):
    for split, u in (("train", U[:6]), ("test", U[6:])):
        rows = {"t": np.linspace(0, 1.75, 7), "x": np.linspace(0, 2, 12), "y": np.linspace(0, 3, 6)}
        rows |= {"dt": 0.25, "dx": 2 / 11, "dy": 3 / 5}
        arrays = {name: np.stack([row] * len(u)) for name, row in rows.items()}
        arrays |= {"u": u[:, :, 0], "vx": u[:, :, 1], "vy": u[:, :, 2], "buo_y": u[:, 0, 0, 0, 0]}
        write_h5(tmp_path / f"NS_{split}_{len(u)}.h5", {f"{split}/{name}": array for name, array in arrays.items()})
    test = material(tmp_path).test
    assert_array_equal(values(test), U[6:])
    assert box(opened(tmp_path)) == (0.25, [2, 3], (False, False))
    assert [parameter.name for parameter in test.problem().params] == ["buo_y"]


def test_lpsda_gives_models_each_trajectorys_dt_and_dx(tmp_path):
    scale, u = np.linspace(0.9, 1.1, 10), telling()
    arrays = {
        "pde_7-12": u[:, :, 0],
        "t": np.outer(scale, 5 + T),
        "x": np.outer(scale, X),
        "dt": scale / 4,
        "dx": scale / 6,
    }
    test = material(write_h5(tmp_path / "KS.h5", {f"train/{name}": array for name, array in arrays.items()})).test
    assert_array_equal(values(test), u[8:])
    assert [parameter.name for parameter in test.problem().params] == ["dt", "dx"]
    assert_allclose(test.open(tmp_path, None).params, np.outer(scale[8:], [1 / 4, 1 / 6]))
    assert test.problem().periodic == (True,)


def test_a_test_set_with_a_time_step_of_its_own_is_refused(cli):
    np.savez("a_train.npz", u=waves(), dt=0.1, axes="ntx")
    np.savez("a_test.npz", u=waves(), dt=0.2, axes="ntx")
    assert cli("run --dry-run --data .").refused("dt is 0.1 throughout", "--dt")
    assert material(Path.cwd(), dt=0.1).test.problem().params == ()


def test_pdebench_and_the_well_in_3d(tmp_path):
    u, lines = telling(c=5, grid=(4, 5, 6)), {"x": X[:4], "y": Y[:5], "z": T[:6]}
    arrays = dict(zip(("density", "pressure", "Vx", "Vy", "Vz"), np.moveaxis(u, 2, 0), strict=True))
    bench = write_h5(tmp_path / "3D_periodic.h5", arrays | {f"{axis}-coordinate": line for axis, line in lines.items()})
    arrays = {f"dimensions/{axis}": line for axis, line in (lines | {"time": T}).items()}
    arrays |= {"t0_fields/rho": u[:, :, 0], "t0_fields/p": u[:, :, 1], "t1_fields/v": np.moveaxis(u[:, :, 2:], 2, -1)}
    attrs = {key: {"sample_varying": True, "time_varying": True} for key in arrays}
    attrs |= {"t0_fields": {"field_names": ["rho", "p"]}, "t1_fields": {"field_names": ["v"]}}
    well = write_h5(tmp_path / "well.h5", arrays, attrs | {"dimensions": {"spatial_dims": list(lines)}})
    for path in (bench, well):
        assert_array_equal(everything(opened(path)), u)
        assert_allclose(opened(path).stated_lengths, [4 / 6, 2.5, 1.5])


def test_a_snapshot_matrix_needs_only_its_grid(tmp_path):
    u = U[0, :, 0]
    np.save(tmp_path / "a.npy", u.reshape(7, -1).T)
    savemat(tmp_path / "a.mat", {"X": u.transpose(1, 2, 0).reshape(-1, 7, order="F")})
    for name in ("a.npy", "a.mat"):
        assert_array_equal(everything(opened(tmp_path / name, shape="12,6")), U[:1, :, :1])
    with pytest.raises(UsageError, match="makes 60 points"):
        opened(tmp_path / "a.npy", shape="10,6")


WAVE = waves(t=7, points=12)[0]
TIDY = pd.DataFrame(WAVE, T, X).stack().rename_axis(["t", "x"]).rename("T").reset_index()
TABLES = {
    "spaces": (lambda path: np.savetxt(path, WAVE, header="made by a solver"), "tx"),
    "commas": (lambda path: np.savetxt(path, WAVE.T, delimiter=",", newline=",\r\n"), "xt"),
    "pandas": (lambda path: pd.DataFrame(WAVE).to_csv(path), "tx"),
    "no index": (lambda path: pd.DataFrame(WAVE).to_csv(path, index=False), "tx"),
    "German": (lambda path: pd.DataFrame(WAVE, T, X).to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"), "tx"),
    "time column": (lambda path: pd.DataFrame(WAVE, pd.Index(T, name="time")).add_prefix("u").to_csv(path), ""),
    "times in front": (lambda path: np.savetxt(path, np.c_[10 + T, WAVE]), "tx"),
    "tidy": (lambda path: pd.DataFrame(WAVE, T, X).stack().rename_axis(["t", "x"]).rename("u")[::-1].to_csv(path), ""),
    "tidy, with an index and steps": (lambda path: TIDY.assign(step=400 * TIDY.t).to_csv(path), ""),
    "an index, then times": (
        lambda path: pd.DataFrame(WAVE).add_prefix("x_").set_index(pd.Index(T, name="time")).reset_index().to_csv(path),
        "",
    ),
    "a corner": (lambda path: pd.DataFrame(WAVE, pd.Index(T, name="t/x"), X).to_csv(path), "tx"),
    "Fortran": (
        lambda path: path.write_text(
            pd.DataFrame(WAVE).to_csv(None, index=False, float_format="%.15E").replace("E", "D")
        ),
        "tx",
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_text(tmp_path, name):
    write, axes = TABLES[name]
    write(tmp_path / "a.csv")
    assert_allclose(everything(opened(tmp_path / "a.csv", axes=axes))[0, :, 0], WAVE, rtol=1e-12)


def test_a_column_that_is_one_number_a_run_is_a_parameter(tmp_path):
    pd.concat([TIDY.assign(run=run, nu=0.5**run) for run in range(3)]).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "README.txt").write_text("Three runs.")
    found = opened(tmp_path)
    assert (found.channels, found.values(["nu"], found.rows).ravel().tolist()) == (["T"], [1, 0.5, 0.25])


@pytest.mark.parametrize("cell", ["1.5x", "#DIV/0!"])
def test_a_faulty_first_row_is_not_taken_for_a_heading(cli, cell):
    np.savetxt("a.csv", WAVE, delimiter=",")
    Path("a.csv").write_text(f"{cell},{Path('a.csv').read_text().partition(',')[2]}")
    assert cli("data info a.csv --axes tx").refused(cell)


@pytest.mark.parametrize("mark", [",", "    "])
def test_comsol_export(tmp_path, mark):
    x, y = (mesh.ravel() for mesh in np.meshgrid(X, Y))
    heads = [f"{name} @ t={t:g}" for t in T for name in ("T (K)", "spf.U (m/s)")]
    table = np.c_[x, y, U[0, :, :2].swapaxes(2, 3).reshape(14, -1).T]
    header = "Model:  a.mph\nDimension: 2\n" + mark.join(["X", "Y", *heads])
    np.savetxt(tmp_path / "a.txt", table, delimiter=mark, header=header, comments="% ")
    found = opened(tmp_path / "a.txt")
    assert_array_equal(everything(found), U[:1, :, :2])
    assert (found.channels, found.stated_dt, found.stated_lengths) == (["T", "spf.U"], 0.25, pytest.approx([2, 3]))
    table[:, :2] += np.random.default_rng(0).random((72, 2)) / 10
    np.savetxt(tmp_path / "a.txt", table, delimiter=mark, header=header, comments="% ")
    with pytest.raises(UsageError, match="regular grid"):
        opened(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("start", "advice"),
    [
        (b"GRIB\0", "cfgrib"),
        (b"CDF\5", "nccopy"),
        (b"# vtk Data", "pyvista"),
        (b"\1\0\2", "no known"),
        (b"a", "no table"),
    ],
)
def test_another_format_is_named_with_a_way_to_convert_it(cli, start, advice):
    Path("a.bin").write_bytes(start + b" and so on")
    reply = cli("data info a.bin")
    assert reply.refused(advice)
    assert "truncated" not in reply.err


STEPS = np.arange(9)


@pytest.mark.parametrize(
    ("stated", "dt"),
    [
        ({"t": (1_700_000_000 + 1_234_567 * STEPS).astype(np.int32)}, 1_234_567),
        ({"t": 1_700_000_000_000_000_000 + 1001 * STEPS}, 1001),
        ({"t": (1000 + 0.01 * STEPS).astype(np.float32)}, 0.01),
        ({"t": (0.1 * STEPS).astype(np.float16)}, 0.1),
        ({"t": 1.7e9 + 0.001 * STEPS}, 0.001),
        ({"t": 0.1 * STEPS, "dt": 1e-3}, 0.1),  # the solver's own step
        ({"t": STEPS, "dt": 0.02}, 0.02),
        ({"t": 10 * STEPS, "dt": 0.02}, 10),
        ({"t": (1_700_000_000 + 60 * (STEPS + (STEPS > 4))).astype(np.int32)}, None),
        ({"t": (1e6 + 0.125 * (STEPS + (STEPS > 4))).astype(np.float32)}, None),
        ({"t": (1e6 + 0.3 * STEPS).astype(np.float32)}, None),
        ({"t": (1e6 + 0.13 * STEPS).astype(np.float32)}, None),
    ],
)
def test_times_give_the_true_step_or_a_refusal(tmp_path, stated, dt):
    np.savez(tmp_path / "a.npz", u=waves(), **stated)
    if dt is None:
        with pytest.raises(UsageError, match="--dt"):
            opened(tmp_path / "a.npz", axes="ntx")
    else:
        assert opened(tmp_path / "a.npz", axes="ntx").stated_dt == dt


def test_only_physical_numbers_are_parameters(tmp_path):
    names = [
        "Re",
        "nu",
        "wave_count",
        "file_number",
        "sampleId",
        "run_number",
        "wall_time",
        "initial_mass",
        "x0",
        "member",
    ]
    np.savez(tmp_path / "a.npz", u=waves(), k=np.arange(10), **dict.fromkeys(names, np.linspace(1, 2, 10)))
    assert list(opened(tmp_path / "a.npz", axes="ntx").params) == names[:3]


@pytest.mark.parametrize(("size", "channels"), [(1e-5, ["u"]), (1e-2, ["u_re", "u_im"])])
def test_an_imaginary_part_that_is_noise_is_left_out(tmp_path, size, channels):
    np.save(tmp_path / "a.npy", waves() + 1j * size * waves(seed=1))
    assert opened(tmp_path / "a.npy", axes="ntx").channels == channels


def test_a_flow_may_start_at_rest_but_not_repeat_its_start(tmp_path):
    np.save(tmp_path / "a.npy", waves() * np.maximum(STEPS - 1, 0)[:, None])
    assert material(tmp_path / "a.npy", axes="ntx").test.steps == 8
    np.save(tmp_path / "a.npy", waves()[:, np.maximum(STEPS - 1, 0)])
    with pytest.raises(UsageError, match="0 and 1"):
        material(tmp_path / "a.npy", axes="ntx")
