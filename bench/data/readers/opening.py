"""Telling files apart by content."""

import zipfile
from pathlib import Path

import h5py

from bench.core.errors import UsageError
from bench.data.readers import hdf5_arrays, numpy_arrays
from bench.data.readers.containers import Container, blamed_on

SUFFIXES = (".h5", ".hdf5", ".mat", ".npy", ".npz", ".pt", ".pth")


def kind_of(path: Path) -> str | None:
    with blamed_on(path):
        with path.open("rb") as file:
            head = file.read(128)
        if h5py.is_hdf5(path):
            return "MATLAB v7.3" if head.startswith(b"MATLAB") else "HDF5"
        if head.startswith(b"PK") and path.suffix.lower() in SUFFIXES:
            with zipfile.ZipFile(path) as archive:
                return ".pt" if any(name.endswith("/data.pkl") for name in archive.namelist()) else ".npz"
    starts = {b"MATLAB 5": "MATLAB v5", b"\x93NUMPY": ".npy", b"\x80\x02\x8a\x0a": "old .pt"}
    return next((kind for start, kind in starts.items() if head.startswith(start)), None)


def open_container(path: Path) -> Container:
    if (kind := kind_of(path)) is None:
        raise UsageError(f"{path} is not an HDF5, .mat, .npy, .npz or .pt file, or it is truncated")
    with blamed_on(path):
        return (hdf5_arrays if kind in ("HDF5", "MATLAB v7.3") else numpy_arrays).container_of(path, kind)
