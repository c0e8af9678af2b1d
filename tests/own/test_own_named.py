"""Files whose dimensions have names, as xarray, netCDF4 and zarr write them."""

from itertools import permutations
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from own_data import everything, material, opened, telling, values

import bench
from bench.data.in_memory import as_path
from bench.data.readers import parts
from bench.data.readers.options import ReadOptions
from bench.predictions.initial import initial_states
from bench.predictions.predict import write_prediction

netCDF4 = pytest.importorskip("netCDF4")
pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:.*does not have a Zarr V3")

U = telling(grid=(12, 6))
LINES = {"member": np.arange(10), "time": 0.25 * np.arange(7), "x": np.arange(12) / 6, "y": np.arange(6) / 2}
FLOW = xr.Dataset({"u": (tuple(LINES), U[:, :, 0])}, LINES)
WRITERS = {
    "3.nc": lambda data, path: data.to_netcdf(path, format="NETCDF3_64BIT"),
    "4.nc": lambda data, path: data.to_netcdf(path, encoding={"u": {"zlib": True}}, unlimited_dims=["time"]),
    "h5.nc": lambda data, path: data.to_netcdf(path, engine="h5netcdf", group="output"),
    "2.zarr": lambda data, path: data.to_zarr(path, zarr_format=2),
    "3.zarr": lambda data, path: data.to_zarr(path, zarr_format=3),
}


def saved(tmp_path, data, name="4.nc"):
    WRITERS[name](data, tmp_path / name)
    return tmp_path / name


@pytest.mark.parametrize("name", WRITERS)
def test_everything_is_taken_from_the_file(tmp_path, name):
    data = FLOW.transpose("time", "y", "member", "x").assign(
        v=-FLOW.u, depth=FLOW.u[3, 2].T.drop_vars(["member", "time"]), nu=FLOW.member / 7, energy=FLOW.u.sum(["x", "y"])
    )
    data = data.assign(x_bnds=(("x", "nv"), np.zeros((12, 2))), crs=0).assign_attrs(job_id=7, history="made")
    test = material(saved(tmp_path, data, name)).test
    problem = test.problem()
    assert_array_equal(values(test), np.concatenate([U, -U], 2)[8:])
    assert (problem.dt, problem.lengths, problem.static) == (0.25, (2, 3), ("depth",))
    assert [parameter.name for parameter in problem.params] == ["nu"]


@pytest.mark.parametrize("order", list(permutations(["time", "lon", "lat"])))
def test_names_settle_a_square_grid_without_coordinates(tmp_path, order):
    u = telling(n=1, t=6, grid=(6, 6))
    data = xr.Dataset({"u": (("time", "lon", "lat"), u[0, :, 0])}).transpose(*order).expand_dims("level", axis=1)
    assert_array_equal(everything(opened(saved(tmp_path, data))), u)


def test_cf_attributes_and_other_coordinates_name_the_axes(tmp_path):
    lines = {"a": ("a", LINES["time"], {"axis": "T"}), "x": ("b", LINES["x"]), "z": LINES["y"][::-1]}
    found = opened(saved(tmp_path, xr.Dataset({"u": (("z", "a", "b"), U[0, :, 0].transpose(2, 0, 1))}, lines), "3.nc"))
    assert_array_equal(everything(found), U[:1])
    assert (found.stated_dt, found.stated_lengths) == (0.25, [2, 3])


def test_a_dimension_that_could_be_anything_needs_the_flag(cli, tmp_path):
    path = saved(tmp_path, FLOW.rename(y="foo"))
    assert cli("run --dry-run --data", path).refused("foo", "--axes")
    assert opened(path, axes="ntxy").stated_lengths == [2, 3]


def test_options_override_the_file(tmp_path):
    data = FLOW.assign_coords(time=LINES["time"] ** 2, x=LINES["x"] ** 2).assign_attrs(periodic="true")
    found = opened(saved(tmp_path, data), axes="ntyx", dt=3, length="4,5", periodic="y")
    assert_array_equal(everything(found), U.swapaxes(3, 4))
    assert (found.stated_dt, found.stated_lengths, found.periodic) == (3, [4, 5], (False, True))


@pytest.mark.parametrize("calendar", ["standard", "noleap"])
def test_calendar_times_and_the_globe(tmp_path, calendar):
    times = xr.date_range("2000-02-28", periods=7, freq="6h", calendar=calendar)
    data = FLOW.rename(x="lon", y="lat").assign_coords(time=times, lon=30 * np.arange(12), lat=50 - 20 * np.arange(6))
    found = opened(saved(tmp_path, data))
    assert (found.stated_dt, found.stated_lengths, found.periodic) == (6, [360, 120], (True, False))
    assert "the time step is in hours" in found.notes


def test_a_file_for_each_frame_is_one_run(tmp_path):
    data = FLOW.isel(member=0).assign_coords(time=pd.date_range("2000-01-01", periods=7, freq="12h"))
    for frame in range(7):
        data.isel(time=frame).to_netcdf(tmp_path / f"{'gfedcba'[frame]}.nc")
    found = opened(tmp_path)
    assert_array_equal(everything(found), U[:1])
    assert found.stated_dt == 0.5


def test_a_sweep_over_a_parameter_with_labelled_channels(tmp_path):
    u = telling(c=2)
    lines = {"Re": [100, 400], "species": ["fox", "hare"]}
    data = xr.Dataset({"u": (("Re", "sample", "time", "species", "x"), u.reshape(2, 5, 7, 2, 12))}, lines)
    found = opened(saved(tmp_path, data))
    assert_array_equal(everything(found), u)
    assert (found.channels, found.values(["Re"], found.rows[4:6]).tolist()) == (["fox", "hare"], [[100], [400]])


@pytest.mark.parametrize("name", ["3.nc", "h5.nc", "2.zarr", "3.zarr"])
def test_packed_integers_with_a_fill_value(tmp_path, name):
    data = FLOW.where(FLOW.x != 0.5)
    data.u.encoding = {"dtype": "int16", "scale_factor": 0.25, "add_offset": 100.0, "_FillValue": -32768}
    test = material(saved(tmp_path, data, name)).test
    assert test.problem().mask
    assert_array_equal(values(test)[:, :, 0], data.u.fillna(0)[8:])


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4"])
@pytest.mark.parametrize("kind", ["f4", "i2", "i4"])
def test_netcdfs_own_fill_value_is_masked(tmp_path, form, kind):
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format=form) as file:
        for name, size in {"time": None, "x": 12, "y": 6}.items():
            file.createDimension(name, size)
        masked = np.ma.array(U[0, :, 0], mask=np.broadcast_to(np.arange(6) == 2, (7, 12, 6)))
        file.createVariable("u", kind, ("time", "x", "y"))[:] = masked
    assert_array_equal(values(material(tmp_path / "a.nc").train)[0, :, 0], masked.filled(0)[:5])


def test_poseidons_layout(tmp_path):
    u = telling(c=3, grid=(12, 6))
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        for name, size in zip(("sample", "time", "channel", "x", "y"), u.shape, strict=True):
            file.createDimension(name, size)
        file.createVariable("solution", "f4", tuple(file.dimensions), chunksizes=(1, 1, 3, 12, 6))[:] = u
        file.createVariable("c", "f4", ("sample", "x", "y"))[:] = -u[:, 0, 0]
    test = material(tmp_path / "a.nc").test
    assert_array_equal(values(test), u[8:])
    assert test.problem().static == ("c",)


@pytest.mark.parametrize("version", [2, 3])
def test_zarr_without_xarray_keeps_its_zeros(tmp_path, version):
    u = U - 1
    zarr.create_array(tmp_path / "a.zarr", data=u, zarr_format=version)
    assert_array_equal(everything(opened(tmp_path / "a.zarr", axes="ntcxy")), u)
    names = ["run", "time", "c", "x", "y"]
    named = {"dimension_names": names} if version == 3 else {"attributes": {"_ARRAY_DIMENSIONS": names}}
    zarr.open_group(tmp_path / "b.zarr", zarr_format=version).create_array("u", data=u, **named)
    assert_array_equal(everything(opened(tmp_path / "b.zarr")), u)


def test_a_store_is_known_by_its_chunks(tmp_path):
    path = saved(tmp_path, FLOW, "3.zarr")
    before = material(path).test.key
    zarr.open(path)["u"][9, 3, 0, 0] = 0
    assert material(path).test.key != before


@pytest.mark.parametrize("chunks", [(3, 2, 4, 6), (10, 1, 12, 6), (1, 7, 2, 2)])
def test_a_pass_decompresses_each_chunk_once(tmp_path, monkeypatch, chunks):
    monkeypatch.setattr(parts, "PIECE", 300)
    FLOW.to_netcdf(tmp_path / "a.nc", encoding={"u": {"zlib": True, "chunksizes": chunks}})
    pieces = list(opened(tmp_path / "a.nc").parts[0].pieces(range(10), range(7)))
    assert all(rows.start % chunks[0] == frames.start % chunks[1] == 0 for rows, frames in pieces)
    assert sum(len(rows) * len(frames) for rows, frames in pieces) == 70
    assert_array_equal(values(material(tmp_path / "a.nc").test), U[8:])


def test_a_dataset_in_3d_runs_from_python_and_is_predicted_as_netcdf(cli):
    shift, lines = 0.05, {"z": np.arange(5) / 5, "y": np.arange(6) / 3, "x": np.arange(7) / 7}
    data = xr.Dataset(coords={"run": np.arange(5), "time": np.arange(5) * shift, **lines}, attrs={"periodic": True})
    data["u"] = np.sin(2 * np.pi * (data.run / 9 + data.z + data.y / 2 + data.x - data.time))
    for _ in range(2):
        table = bench.run(data=data, scale="smoke", models="persistence")
    assert table.rel_l2[0] == pytest.approx(2 * np.sin(np.pi * shift), rel=1e-5)
    assert len(list(Path("results/runs").glob("*.json"))) == 1
    data.assign_attrs(periodic=1).to_netcdf("a.nc")
    assert cli("data info a.nc").code == 0
    model = bench.build_model("persistence", channels=1, grid=(7, 6, 5), dt=shift, length=(1, 2, 1))
    states = initial_states(Path("a.nc"), ReadOptions(), model.problem, None, 4)
    write_prediction(model, states, Path("b.nc"), [1, 2, 3, 4], {})
    with xr.open_dataset("b.nc") as predicted:
        assert predicted.u.dims == ("time", "trajectory", "z", "y", "x")
        assert_allclose(predicted.time, data.time[1:])
        assert_allclose(predicted.u[2], data.u.isel(time=0).transpose("run", "z", "y", "x"), atol=1e-6)
    assert "only the truth starts" in cli("score b.nc a.nc").err


def test_a_file_is_left_closed(tmp_path):
    for name in ("3.nc", "4.nc"):
        values(material(saved(tmp_path, FLOW, name)).test)
        assert_array_equal(values(material(saved(tmp_path, FLOW + 1, name)).test), U[8:] + 1)
    with h5py.File(tmp_path / "4.nc", "r+") as file:
        assert file["u"][0, 0, 0, 0] == 2


STEPS = np.arange(7)
PLACED = {
    "steps, with their times": FLOW.rename(time="step").assign_coords(step=100 * STEPS, time=("step", LINES["time"])),
    "a stopwatch": FLOW.rename_dims(time="frame").drop_indexes("time").assign(cpu_time=("frame", 3.0 * STEPS)),
    "numbered points": FLOW.rename(x="i").assign_coords(i=np.arange(12), x=("i", LINES["x"])),
    "a mesh": FLOW.assign_coords(lon=FLOW.x + 0 * FLOW.y, lat=0 * FLOW.x + FLOW.y).drop_vars(["x", "y"]),
    "an adaptive step": FLOW.assign(dt=("time", 1e-3 * (1 + STEPS))),
    "the solver's own steps": FLOW.assign_attrs(dt=0.15, dx=1 / 24, dy=1 / 8),
}


@pytest.mark.parametrize("name", PLACED)
def test_dt_and_the_box_are_those_of_the_stored_values(tmp_path, name):
    found = opened(saved(tmp_path, PLACED[name], "3.nc"))
    assert_array_equal(everything(found), U)
    assert (found.stated_dt, found.stated_lengths) == (0.25, [2, 3])


def test_a_few_layers_are_channels(tmp_path):
    u = telling(c=2, grid=(12, 6))
    data = xr.Dataset({"T": (["run", "t", "lev", *"xy"], u)})
    assert_array_equal(everything(opened(saved(tmp_path, data, "3.nc"))), u)


def test_a_height_is_an_input_and_what_the_run_led_to_is_not(tmp_path):
    data = FLOW.assign(z=FLOW.x * FLOW.y, umean=FLOW.u.mean("time"), final_energy=FLOW.u.sum(["time", "x", "y"]))
    problem = material(saved(tmp_path, data)).test.problem()
    assert (problem.static, problem.params) == (("z",), ())


def test_files_whose_axes_run_opposite_ways_are_aligned(tmp_path):
    FLOW.isel(member=slice(5)).to_netcdf(tmp_path / "a.nc")
    FLOW.isel(member=slice(5, 10)).sortby("y", ascending=False).to_netcdf(tmp_path / "b.nc")
    assert_array_equal(values(material(tmp_path).test), U[[4, 9]])


def test_a_file_for_each_variable(cli):
    FLOW.to_netcdf("u.nc")
    (-FLOW).rename(u="v").to_netcdf("v.nc")
    (FLOW.x * FLOW.y).rename("h").to_netcdf("grid.nc")
    test = material(Path.cwd()).test
    assert_array_equal(values(test), np.concatenate([U, -U], 2)[8:])
    assert test.problem().static == ("h",)
    FLOW.rename(u="v").assign_coords(time=FLOW.time + 1).to_netcdf("v.nc")
    assert cli("data info .").refused("v.nc has other values of time")


def test_numbered_groups_are_runs(tmp_path):
    xr.DataTree.from_dict({f"run{row}": FLOW.isel(member=row) for row in (2, 1, 0)}).to_netcdf(tmp_path / "a.nc")
    assert_array_equal(everything(opened(tmp_path / "a.nc")), U[:3])


WINDS = FLOW.assign(v=FLOW.u**2).assign_coords(time=pd.date_range("2001-03-01", periods=7, freq="6h"), y=5 - FLOW.y)
LATER = 1.01 * WINDS.isel(time=slice(1, None))


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        (LATER.sortby("y"), {}),
        (LATER[["v", "u"]].to_dataarray(name="wind"), {}),
        (LATER, {"time": {"units": "minutes since 2000-01-01"}}),
    ],
)
def test_a_prediction_is_matched_by_its_names_and_coordinates(cli, data, encoding):
    WINDS.to_netcdf("truth.nc")
    data.to_netcdf("a.nc", encoding=encoding)
    assert cli("score a.nc truth.nc --out a.csv").code == 0
    assert_allclose(pd.read_csv("a.csv").rel_l2, [0.01] * 6, rtol=1e-4)


def test_a_prediction_whose_dates_start_late_is_refused(cli):
    WINDS.to_netcdf("truth.nc")
    LATER.isel(time=slice(2, 4)).to_netcdf("a.nc")
    assert cli("score a.nc truth.nc").refused("starts at frame 3")


@pytest.mark.parametrize("out", ["b.nc", "b.npz", "b.h5"])
def test_a_prediction_keeps_the_places_and_dates_of_its_input(cli, out):
    data = WINDS.assign_coords(y=LINES["y"][::-1])
    data.to_netcdf("a.nc")
    model = bench.build_model("persistence", channels=2, grid=(12, 6), dt=6, length=(2, 3), periodic=False)
    write_prediction(model, initial_states(Path("a.nc"), ReadOptions(), model.problem, 0, 6), Path(out), STEPS[1:], {})
    assert cli("score", out, "a.nc --out a.csv").code == 0
    error = abs(data.isel(time=1) - data.isel(time=0)).to_dataarray().mean()
    assert pd.read_csv("a.csv").mae[0] == pytest.approx(float(error), rel=1e-4)
    if out == "b.nc":
        predicted = xr.load_dataset(out)
        assert_array_equal(predicted.y, data.y)
        assert_array_equal(predicted.valid_time, data.time[1:])
        assert cli("data info . --no-periodic").refused("b.nc is a model's prediction")


def test_a_stacked_dataset_with_attributes_that_netcdf_cannot_hold(tmp_path):
    data = FLOW.isel(member=slice(5)).expand_dims(Re=[10, 30]).stack(sample=["Re", "member"])
    found = opened(as_path(data.assign_attrs(ragged=[[1], [1, 2]], nothing=None), tmp_path))
    assert_array_equal(everything(found), np.concatenate([U[:5], U[:5]]))
    assert list(found.params) == ["Re"]
