"""Telling files apart by content."""

import zipfile
from pathlib import Path

import h5py

from bench.core.errors import UsageError
from bench.data.readers import hdf5_arrays, numpy_arrays, stores, text
from bench.data.readers.containers import Container, blamed_on

SUFFIXES = (".h5", ".hdf5", ".mat", ".nc", ".nc4", ".npy", ".npz", ".pt", ".pth")
KNOWN = "HDF5, NetCDF, Zarr, .mat, .npy, .npz, .pt or text"
_STARTS: dict[bytes | tuple[bytes, ...], str] = {
    b"MATLAB 5": "MATLAB v5",
    b"\x93NUMPY": ".npy",
    b"\x80\x02\x8a\x0a": "old .pt",
    (b"CDF\x01", b"CDF\x02"): "NetCDF 3",
}
_AS_NETCDF = "and save it as NetCDF, or its array with numpy.save"
_FOREIGN: dict[bytes | tuple[bytes, ...], str] = {
    b"CDF\x05": "is NetCDF's CDF-5 variant; convert it with `nccopy -k nc4`",
    b"GRIB": f"is GRIB; open it with xarray and cfgrib, {_AS_NETCDF}",
    b"\x0e\x03\x13\x01": "is HDF4; convert it with `h4toh5`",
    (b"# vtk", b"<VTKFile", b"<?xml"): f"is VTK or other XML; sample it on a regular grid with pyvista, {_AS_NETCDF}",
    b"PAR1": f"is Parquet; load it with pandas, {_AS_NETCDF}",
    b"SIMPLE  =": f"is FITS; load it with astropy, {_AS_NETCDF}",
    (b"II*\x00", b"MM\x00*"): f"is TIFF; load it with tifffile, {_AS_NETCDF}",
    (
        b"\x80\x02",
        b"\x80\x03",
        b"\x80\x04",
        b"\x80\x05",
    ): f"is a pickle, which is never unpickled; load it {_AS_NETCDF}",
    (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"PK"): "is an archive; unpack it, or save a spreadsheet as CSV",
    (b"\xff\xfe", b"\xfe\xff"): "is text in UTF-16; save it as UTF-8",
    (b"{", b"[["): f"is JSON; load it {_AS_NETCDF}",
}


def is_store(path: Path) -> bool:
    """Whether a folder is a Zarr store, which counts as one file."""
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def _head(path: Path) -> bytes:
    with blamed_on(path), path.open("rb") as file:
        return file.read(128)


def kind_of(path: Path) -> str | None:
    """None for text, and for what cannot be read."""
    if is_store(path):
        return "Zarr"
    head = _head(path)
    with blamed_on(path):
        if h5py.is_hdf5(path):
            return "MATLAB v7.3" if head.startswith(b"MATLAB") else "HDF5"
        if head.startswith(b"PK") and path.suffix.lower() in SUFFIXES:
            with zipfile.ZipFile(path) as archive:
                return ".pt" if any(name.endswith("/data.pkl") for name in archive.namelist()) else ".npz"
    return next((kind for start, kind in _STARTS.items() if head.startswith(start)), None)


def open_container(path: Path) -> Container:
    if (kind := kind_of(path)) is None:
        head = _head(path)
        if advice := next((advice for start, advice in _FOREIGN.items() if head.startswith(start)), None):
            raise UsageError(f"{path} {advice}")
        if not head:
            raise UsageError(f"{path} is empty, or truncated to nothing")
        if b"\0" in head:
            raise UsageError(f"{path} is in no known format ({KNOWN}); load it with its own tool, {_AS_NETCDF}")
        return text.container_of(path, "text")
    openers = {"HDF5": hdf5_arrays, "MATLAB v7.3": hdf5_arrays, "NetCDF 3": stores, "Zarr": stores}
    with blamed_on(path):
        container: Container = openers.get(kind, numpy_arrays).container_of(path, kind)
    return container
