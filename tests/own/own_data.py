"""Fields whose every value says where it belongs, and files in each layout that hold them."""

import json
from pathlib import Path

import h5py
import numpy as np

from bench.data.readers.options import ReadOptions
from bench.data.recording import open_dataset
from bench.experiment.plan import one_task
from bench.experiment.request import Request
from bench.numerics.grid import CPU
from bench.store.results import Results
from bench.system.cache import default_cache


def telling(n=10, t=7, c=1, grid=(12,), dtype=np.float32):
    """(n, t, c, *grid) with all values different and exact in float32, so a swapped or shifted axis shows."""
    shape = n, t, c, *grid
    return (1 + np.arange(np.prod(shape))).reshape(shape).astype(dtype)


def waves(n=10, t=9, points=16, seed=0):
    """Travelling periodic waves, (n, t, x)."""
    phase, size = np.random.default_rng(seed).random((2, n, 1, 1))
    return (1 + size) * np.sin(2 * np.pi * (np.arange(points) / points - 0.03 * np.arange(t)[:, None] + phase))


def write_h5(path, arrays, attrs=None, **options):
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file.create_dataset(name, data=values, **(options if np.ndim(values) > 1 else {}))
        for name, values in (attrs or {}).items():
            (file[name] if name in file else file.create_group(name)).attrs.update(values)
    return path


def write_mat73(path, arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in arrays.items():
            values = np.atleast_2d(values).T
            if np.iscomplexobj(values):
                values = np.rec.fromarrays([values.real, values.imag], names="real,imag")
            file[name] = values
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


def write_well(path, u, reynolds):
    """Channels: zeta, alpha, velocity (2), stress (4). Periodic in x, with walls in y."""
    n, t, _, nx, ny = u.shape
    last = np.moveaxis(u, 2, -1)
    varying = {"sample_varying": True, "time_varying": True, "dim_varying": [True, True]}
    fixed = {"sample_varying": False, "time_varying": False}
    wall = {"associated_fields": [], **fixed}
    arrays = {
        "dimensions/time": 0.5 * np.arange(t, dtype=np.float32),
        "dimensions/x": np.arange(nx, dtype=np.float32) / nx,
        "dimensions/y": 3 * np.arange(ny, dtype=np.float32) / ny,
        "scalars/reynolds": np.float32(reynolds),
        "t0_fields/zeta": last[..., 0],
        "t0_fields/alpha": last[..., 1],
        "t0_fields/depth": last[:, 0, :, :1, 0],
        "t1_fields/velocity": last[..., 2:4],
        "t2_fields/stress": last[..., 4:].reshape(n, t, nx, ny, 2, 2),
        "boundary_conditions/x/mask": np.isin(np.arange(nx), [0, nx - 1]),
        "boundary_conditions/y/mask": np.isin(np.arange(ny), [0, ny - 1]),
    }
    root = {"dataset_name": "flow", "grid_type": "cartesian", "n_spatial_dims": 2, "n_trajectories": n}
    attrs = {
        "/": root | {"simulation_parameters": ["reynolds"], "reynolds": reynolds},
        "dimensions": {"spatial_dims": ["x", "y"]},
        **dict.fromkeys(("dimensions/time", "dimensions/x", "dimensions/y", "scalars/reynolds"), fixed),
        "scalars": {"field_names": ["reynolds"]},
        "t0_fields": {"field_names": ["zeta", "depth", "alpha"]},
        "t1_fields": {"field_names": ["velocity"]},
        "t2_fields": {"field_names": ["stress"]},
        **dict.fromkeys(("t0_fields/zeta", "t0_fields/alpha", "t1_fields/velocity", "t2_fields/stress"), varying),
        "t0_fields/depth": varying | {"time_varying": False, "dim_varying": [True, False]},
        "boundary_conditions/x": wall | {"bc_type": "PERIODIC", "associated_dims": ["x"]},
        "boundary_conditions/y": wall | {"bc_type": "wall", "associated_dims": ["y"]},
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_h5(path, arrays, attrs)


def write_apebench(folder, train, test):
    np.save(folder / "2d_adv, k=1_train.npy", train)
    np.save(folder / "2d_adv, k=1_test.npy", test)
    (folder / "2d_adv, k=1.json").write_text(json.dumps({"name": "adv", "info": {"dt": 0.1, "domain_extent": 5.0}}))


def opened(path, **reading):
    return open_dataset(Path(path), ReadOptions(**reading), with_siblings=True)


def everything(recording):
    return np.stack([recording.trajectory(row, 0, recording.parts[row[0]].frames) for row in recording.rows])


def material(path, overrides=None, scored="test", **reading):
    request = Request(
        "long-horizon", data=str(path), reading=ReadOptions(**reading), overrides=overrides or {}, scored=scored
    )
    return one_task(request, default_cache())


def values(source):
    """All that training or evaluation would get from a source."""
    data = source.open(default_cache(), CPU)
    return np.stack([data.read(row, 0, data.frames) for row in range(data.count)])


def cells():
    return Results([Path("results")]).study("long-horizon").cells
