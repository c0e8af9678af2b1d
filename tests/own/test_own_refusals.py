"""Bad data stops the command with one line, before any training."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from own_data import telling, waves, write_h5, write_mat73, write_well
from scipy.io import savemat

from bench.data.readers import numpy_arrays

U, T, X = waves(t=20, points=64), 0.1 * np.arange(20), np.arange(64) / 64


def changed(index, value):
    u = U.copy()
    u[index] = value
    return u


CASES = {
    "nan outside what the scale uses": ({"u": changed((6, 18, 33), np.nan)}, "--axes ntx", "trajectory 6, frame 18"),
    "infinity": ({"u": changed((0, 0, 0), -np.inf)}, "--axes ntx --periodic", "infinite"),
    "steady": ({"u": U[:, :1].repeat(5, 1)}, "--axes ntx", "steady"),
    "no time axis": ({"u": U}, "--axes nxy", "steady"),
    "one frame": ({"u": U[:, :1]}, "--axes ntx", "too few"),
    "short single trajectory": ({"u": U[0, :3]}, "--axes tx", "too few frames"),
    "repeated frame": ({"u": changed((3, 8), U[3, 7])}, "--axes ntx", "7 and 8 of trajectory 3"),
    "blank trajectory": ({"u": changed(9, 0)}, "--axes ntx", "trajectory 9 never changes"),
    "irregular grid": ({"u": U, "t": T, "x": np.cos(np.pi * X)}, "", "irregular"),
    "uneven times": ({"u": U, "t": T**1.1, "x": X}, "", "uneven"),
    "no axes": ({"u": U}, "", "--axes"),
    "as many frames as points": ({"u": U[0, :, :20], "t": T, "x": X[:20]}, "", "--axes"),
    "trajectories or channels": ({"u": U[:2], "t": T, "x": X}, "", "--axes"),
    "axes against coordinates": ({"u": U, "t": T, "x": X}, "--axes nxt", "check --axes"),
    "too few letters": ({"u": U}, "--axes tx", "does not fit"),
    "bad letters": ({"u": U}, "--axes ttx", "own letter"),
    "two arrays": ({"u": U, "v": U}, "--axes ntx", "--key"),
    "misspelt key": ({"density": U}, "--axes ntx --key densty", "did you mean 'density'"),
    "unlike arrays": ({"u": U, "v": U[:5]}, "--axes ntx --key u,v", "do not fit"),
    "empty": ({"u": U[:0]}, "--axes ntx", "empty"),
    "bad dt": ({"u": U}, "--axes ntx --dt 0", "dt"),
    "two lengths in 1D": ({"u": U}, "--axes ntx --length 1,2", "--length"),
    "half a layout": ({"dimensions/x": X, "t0_fields/u": U}, "", "--axes and --key"),
    "Darcy": ({"tensor": U, "nu": U, "x-coordinate": X}, "", "steady"),
    "a suite about its own PDEs": ({"u": U}, "--axes ntx --suite cross-re", "its own PDEs"),
    "only models that need the equation": ({"u": U}, "--axes ntx --model solver", "needs the equation"),
    "too large a batch": ({"u": U}, "--axes ntx --model fno --set batch=2000000000", "limit"),
}


@pytest.mark.parametrize("name", CASES)
def test_refusal(cli, name):
    arrays, options, cause = CASES[name]
    reply = cli("run --dry-run --scale smoke --data", write_h5("a.h5", arrays), options)
    assert reply.refused(cause), reply
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.npy", np.save),
        ("a.npz", np.savez),
        ("a.pt", lambda path, u: torch.save(torch.tensor(u), path)),
        ("a.h5", lambda path, u: write_h5(path, {"u": u})),
        ("a.mat", lambda path, u: savemat(path, {"u": u})),
        ("b.mat", lambda path, u: write_mat73(path, {"u": u})),
    ],
)
@pytest.mark.parametrize("kept", [0, 0.7])
def test_truncated(cli, name, write, kept):
    write(name, U)
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: int(kept * len(whole))])
    assert cli("run --dry-run --axes ntx --data", name).refused(name, "truncated")


class Marker:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_nothing_is_unpickled(cli):
    torch.save({"u": Marker()}, "a.pt")
    np.save("a.npy", np.array([Marker()]))
    for name in ("a.pt", "a.npy"):
        assert cli("run --dry-run --axes ntx --data", name).refused("never unpickled")
    assert not Path("unpickled").exists()


def test_formats_that_load_whole_have_a_limit(cli, monkeypatch):
    monkeypatch.setattr(numpy_arrays, "WHOLE_LIMIT", U.nbytes - 1)
    np.savez_compressed("a.npz", u=U)
    savemat("a.mat", {"u": U}, do_compression=True)
    assert cli("run --dry-run --axes ntx --data a.npz").refused("unzip")
    assert cli("run --dry-run --axes ntx --data a.mat").refused("-v7.3")


def test_paths_and_folders(cli):
    assert cli("run --dry-run --data absent.h5").refused("no file or folder")
    assert cli("run --dry-run --data .").refused("holds no")
    assert cli("run --dry-run --dt 0.1").refused("--dt", "--data")
    np.savez("a.npz", u=U, t=T, x=X)
    np.savez("b.npz", u=U[..., ::2], t=T, x=X[::2])
    assert cli("run --dry-run --data .").refused("a.npz", "b.npz", "32 points")


def test_a_spherical_well(cli, tmp_path):
    with h5py.File(write_well(tmp_path / "a.h5", telling(c=8, grid=(6, 4)), 1.0), "r+") as file:
        file.attrs["grid_type"] = "spherical"
    assert cli("data info a.h5").refused("spherical")
