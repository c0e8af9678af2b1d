"""Each layout, on non-square files whose values reveal a swapped axis, through to what training reads."""

from itertools import permutations

import h5py
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from own_data import everything, material, opened, telling, values, write_apebench, write_h5, write_mat73, write_well
from scipy.io import savemat

from bench.data.readers import numpy_arrays, parts

GRID = (12, 6)
WRITERS = {
    "npy": lambda path, u: np.save(path, u),
    "npz": lambda path, u: np.savez_compressed(path, u=u, settings={"never": "unpickled"}),
    "h5": lambda path, u: write_h5(path, {"group/u": u}),
    "hdf5": lambda path, u: write_h5(path, {"u": u}, compression="lzf"),
    "pt": lambda path, u: torch.save(torch.from_numpy(u), path),
    "pth": lambda path, u: torch.save({"u": torch.from_numpy(u)}, path, _use_new_zipfile_serialization=False),
    "v5.mat": lambda path, u: savemat(path, {"u": u, "note": "text"}),
    "v73.mat": lambda path, u: write_mat73(path, {"u": u}),
}


def centres(points, length):
    return ((np.arange(points) + 0.5) * length / points).astype(np.float32)


def assert_splits(path, train, test, **reading):
    found = material(path, **reading)
    assert_array_equal(values(found.train), train)
    assert_array_equal(values(found.test), test)
    return found.train.problem()


@pytest.mark.parametrize("axes", ["ntcxy", "nyxtc", "xytcn", "tncyx"])
@pytest.mark.parametrize("suffix", WRITERS)
def test_any_array_in_any_order(tmp_path, monkeypatch, suffix, axes):
    monkeypatch.setattr(parts, "PIECE", 1500)  # so that blocks and slabs have seams
    monkeypatch.setattr(numpy_arrays, "MAPPED_SPAN", 20_000)
    u, path = telling(c=2, grid=GRID), tmp_path / f"a.{suffix}"
    WRITERS[suffix](path, np.einsum(f"ntcxy->{axes}", u))
    assert assert_splits(path, u[:8], u[8:], axes=axes).periodic == (False, False)


def test_files_are_told_apart_by_content(tmp_path):
    write_mat73(tmp_path / "a.npy", {"u": telling()[:, :, 0]})
    assert_array_equal(everything(opened(tmp_path / "a.npy", axes="N,T,X")), telling())


@pytest.mark.parametrize("axes", ["".join(order) for order in permutations("txy")] + ["ntxy", "nxyt"])
def test_coordinates_settle_the_axes(tmp_path, axes):
    u = telling(n=5 if "n" in axes else 1, grid=GRID)
    x, y = np.meshgrid(centres(12, 2), centres(6, 3))
    np.savez(tmp_path / "a.npz", w=np.einsum(f"ntcxy->{axes}", u), t=0.25 * np.arange(7), X=x, Y=y)
    found = opened(tmp_path / "a.npz")
    assert_array_equal(everything(found), u)
    assert (found.problem().lengths, found.problem().dt) == ((2, 3), 0.25)


def test_keys_become_channels_and_groups_are_splits(tmp_path):
    u = telling(c=2, grid=GRID)
    arrays = {}
    for split, part in (("train", u[3:]), ("test", u[:3])):
        arrays |= {f"{split}/vx": part[:, :, 1], f"{split}/smoke": part[:, :, 0], f"{split}/other": part[:, :, 0]}
    assert_splits(write_h5(tmp_path / "a.h5", arrays), u[3:], u[:3], axes="ntxy", key="smoke,VX")


@pytest.mark.parametrize("devices", [False, True])
def test_pdebench_scalar(tmp_path, devices):
    u = telling(n=20)
    tensor = u.reshape(2, 10, 7, 12) if devices else u[:, :, 0]
    arrays = {"tensor": tensor, "x-coordinate": centres(12, 2) - 1, "t-coordinate": np.float32(0.01) * np.arange(8)}
    problem = assert_splits(write_h5(tmp_path / "1D_Burgers_Sols_Nu0.01.hdf5", arrays), u[2:], u[:2])
    assert (problem.lengths, problem.periodic, problem.needs_position) == ((2,), (True,), False)
    assert problem.dt == pytest.approx(0.01)


def test_pdebench_files_of_several_viscosities_are_cut_alike(tmp_path):
    u = telling(n=20)
    for name, part, attrs in (("Nu0.01", u[:10], {}), ("Nu7", u[10:], {"/": {"Nu": 0.1}})):
        write_h5(tmp_path / f"B_{name}.hdf5", {"tensor": part[:, :, 0], "x-coordinate": centres(12, 1)}, attrs)
    found = material(tmp_path, {"train": 4})
    assert_array_equal(values(found.train), u[[1, 2, 11, 12]])
    assert_array_equal(values(found.test), u[[0, 10]])
    assert found.test.open(tmp_path, torch.device("cpu")).params.tolist() == [[0.01], [0.1]]
    assert [(p.name, p.varies, p.log) for p in found.train.problem().params] == [("nu", True, True)]


@pytest.mark.parametrize(("boundary", "periodic"), [("periodic", True), ("trans", False)])
def test_pdebench_compressible(tmp_path, boundary, periodic):
    u = telling(c=4, grid=GRID)
    arrays = dict(zip(("density", "pressure", "Vx", "Vy"), np.moveaxis(u, 2, 0), strict=True))
    arrays |= {"x-coordinate": centres(12, 1), "y-coordinate": centres(6, 4), "t-coordinate": 0.05 * np.arange(8)}
    problem = assert_splits(write_h5(tmp_path / f"2D_CFD_{boundary}_Train.hdf5", arrays), u[1:], u[:1])
    assert (problem.lengths, problem.dt, problem.periodic) == ((1, 4), 0.05, (periodic,) * 2)


def test_pdebench_groups(tmp_path):
    u, arrays, attrs = telling(c=2, grid=GRID), {}, {}
    for row in range(10):
        arrays[f"{row:04}/data"] = np.moveaxis(u[row], 1, -1)
        grid = {"x": centres(12, 5), "y": centres(6, 2), "t": 5.0 * np.arange(7)}
        arrays |= {f"{row:04}/grid/{axis}": line for axis, line in grid.items()}
        attrs[f"{row:04}"] = {"config": f"sim:\n  D: 5E-4\n  seed: {row}\n  dam_radius: {0.3 + row / 100}\n"}
    problem = assert_splits(write_h5(tmp_path / "a.h5", arrays, attrs), u[:9], u[9:])
    assert (problem.lengths, problem.dt, problem.periodic) == ((5, 2), 5, (False, False))
    assert not problem.params  # the radius describes the start
    assert opened(tmp_path / "a.h5").params["D"][0] == 5e-4


def test_pdebench_incompressible(tmp_path):
    u = telling(n=4, c=3, grid=GRID)
    last, times = np.moveaxis(u, 2, -1), np.tile(0.005 * np.arange(7), (4, 1))
    arrays = {"velocity": last[..., :2], "particles": last[..., 2:], "force": -last[:, 0, ..., :2], "t": times}
    path = write_h5(tmp_path / "a.h5", arrays, compression="lzf")
    problem = assert_splits(path, u[:3], u[3:])
    assert (problem.dt, problem.static) == (0.005, ("force_x", "force_y"))
    found = opened(path, key="particles,force")
    assert found.channels == ["particles"]
    assert_array_equal(found.trajectory((0, 3), 0, 1, "static")[0], -u[3, 0, :2])


@pytest.fixture
def well(tmp_path):
    u = telling(n=8, c=8, grid=GRID)
    for place, name in enumerate(("train/a", "train/b", "valid/a", "test/a")):
        write_well(tmp_path / "flow" / "data" / f"{name}.hdf5", u[2 * place : 2 * place + 2], 100.0 * (place + 1))
    (tmp_path / "flow" / "stats.yaml").write_text("mean: {}")
    return tmp_path / "flow", u


def test_the_well(well):
    folder, u = well
    problem = assert_splits(folder, u[:4], u[6:])
    assert (problem.lengths, problem.dt, problem.periodic) == ((1, 3), 0.5, (True, False))
    assert_array_equal(values(material(folder, scored="valid").test), u[4:6])
    assert opened(folder).channels[:6] == ["zeta", "alpha", "velocity_x", "velocity_y", "stress_xx", "stress_xy"]
    assert problem.static == ("depth",)
    assert_array_equal(material(folder).test.open(folder, torch.device("cpu")).static(1)[0, :, 4], u[7, 0, 0, :, 0])


def test_the_well_against_its_own_loader(well):
    loader = pytest.importorskip("the_well.data").WellDataset
    theirs, ours = loader(path=str(well[0] / "data" / "train"), n_steps_output=6), material(well[0]).train
    assert len(theirs) == ours.count
    params = ours.open(well[0], torch.device("cpu")).params
    for row, trajectory in enumerate(values(ours)):
        item = theirs[row]
        assert_array_equal(torch.cat([item["input_fields"], item["output_fields"]]).movedim(-1, 1), trajectory)
        assert item["constant_scalars"].tolist() == params[row].tolist()
        assert tuple((item["boundary_conditions"] == 2).all(1).tolist()) == ours.problem().periodic


@pytest.mark.parametrize("write", [savemat, write_mat73])
def test_fno_navier_stokes_starts_with_a(tmp_path, write):
    u = telling(grid=GRID)
    write(tmp_path / "ns.mat", {"a": u[:, 0, 0], "u": np.moveaxis(u[:, 1:, 0], 1, -1), "t": 2.0 * np.arange(1, 7)})
    problem = assert_splits(tmp_path / "ns.mat", u[:8], u[8:])
    assert (problem.dt, problem.periodic, problem.forced) == (2, (True, True), True)


def test_fno_burgers_has_its_blank_frame_filled(tmp_path):
    u = telling()
    savemat(tmp_path / "b.mat", {"input": u[:, 0, 0], "output": u[:, :, 0] * (np.arange(7) > 0)[:, None]})
    assert_splits(tmp_path / "b.mat", u[:8], u[8:])


@pytest.mark.parametrize("first", [0, 1])
def test_neuraloperator_with_or_without_the_input_in_y(tmp_path, first):
    u = torch.from_numpy(telling(t=9, grid=GRID))[:, :, 0]
    for split, part in (("train", u[:7]), ("test", u[7:])):
        torch.save({"x": part[:, 0], "y": part[:, first:]}, tmp_path / f"flow_{split}_12.pt")
    torch.save({"x": u[:, 0, :8], "y": u[:, :, :8]}, tmp_path / "flow_test_8.pt")
    assert_splits(tmp_path / "flow_train_12.pt", u[:7, :, None], u[7:, :, None])


def test_apebench_tests_on_longer_trajectories(tmp_path):
    u = telling(t=12, c=2, grid=GRID)
    write_apebench(tmp_path, u[:6, :5], u[6:])
    problem = assert_splits(tmp_path, u[:6, :5], u[6:])
    assert (problem.dt, problem.lengths, problem.periodic) == (0.1, (5, 5), (True, True))


@pytest.mark.parametrize("suffix", ["h5", "npz", "nc"])
def test_exports_are_read_back(cli, tmp_path, suffix):
    u = telling(c=2, grid=GRID, dtype=np.float64) + 1e-9
    np.savez("a.npz", u=u, nu=np.arange(10.0), seed=np.arange(10))
    for split in ("train", "test"):
        options = f"--suite long-horizon --axes ntcxy --dt 0.5 --length 2,3 --split {split} --out out/{split}.{suffix}"
        assert cli("data generate --data a.npz", options).code == 0
    problem = assert_splits(tmp_path / "out", u[:8], u[8:])
    assert (problem.dt, problem.lengths, [p.name for p in problem.params]) == (0.5, (2, 3), ["nu"])
    if suffix == "h5":
        with h5py.File("out/test.h5") as file:
            assert_array_equal(file["params"][:, 0], [8, 9])


@pytest.mark.parametrize("write", [savemat, write_mat73])
def test_complex_fields(tmp_path, write):
    u = telling(c=2, dtype=np.float64)
    write(tmp_path / "a.mat", {"psi": u[:, :, 0] + 1j * u[:, :, 1], "real": u[:, :, 0] + 1e-13j})
    found = opened(tmp_path / "a.mat", axes="ntx", key="psi,real")
    assert found.channels == ["psi_re", "psi_im", "real"]
    assert_array_equal(everything(found), u[:, :, [0, 1, 0]])
