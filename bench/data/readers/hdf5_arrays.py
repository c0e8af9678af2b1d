"""The arrays of an HDF5 file, which NetCDF 4 and MATLAB v7.3 files are too.

xarray's own backends open only the HDF5 files that follow NetCDF's rules, and Dedalus's, for one, do not.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from xarray import Variable

from bench.core.errors import UsageError
from bench.core.trajectories import Array
from bench.data.readers import lazy
from bench.data.readers.containers import Container, blamed_on

SHORT = 4096  # values; a line this short is read at once, since a file may have thousands of them
_LINKS = ("DIMENSION_LIST", "REFERENCE_LIST")


@contextmanager
def _opened(path: Path, by_name: bool = False) -> Iterator[h5py.File]:
    """Through a Python file, HDF5 takes no lock, and does not mind that the caller has the file open too."""
    with path.open("rb", buffering=0) as raw, h5py.File(path if by_name else raw, "r") as file:
        yield file


def container_of(path: Path, kind: str, by_name: bool = False) -> Container:
    container, matlab = Container(path, kind), kind.startswith("MATLAB")
    scales: dict[str, str] = {}  # where a dimension's coordinate would lie in NetCDF -> where it does

    def visit(name: str, item: Any) -> None:
        keys = item.attrs if h5py.h5a.get_num_attrs(item.id) else ()
        attrs = {key: _attribute(item.attrs[key]) for key in keys if key not in _LINKS}
        group, _, own = name.rpartition("/")
        if not isinstance(item, h5py.Dataset):
            container.attrs[name] = attrs
        elif item.shape is None or name.startswith("#") or "not a netCDF variable" in str(attrs.get("NAME")):
            return
        elif h5py.check_string_dtype(item.dtype) and item.ndim == 1 and item.size <= SHORT:
            container.attrs[group][own] = _attribute(item[()])
        elif _dtype(item).kind in "biufc" and attrs.get("MATLAB_class") != "char":
            array = _variable(container, item, matlab)
            if attrs.keys() & {"CLASS", "DIMENSION_LABELS"} or "DIMENSION_LIST" in keys:
                array.dims = _dims(item, group, scales)
            array.attrs = attrs
            if item.chunks and not matlab:
                array.encoding["preferred_chunks"] = dict(zip(array.dims, item.chunks, strict=True))
            netcdf = "_NCProperties" in container.attrs[""] or "_Netcdf4Coordinates" in attrs
            container.arrays[name] = lazy.decoded(array, netcdf) if attrs or netcdf else array

    with _opened(path, by_name=by_name) as file:
        visit("", file)
        file.visititems(visit)
    if container.sources and not by_name:  # only by its name can HDF5 find the files of a virtual array
        return container_of(path, kind, by_name=True)
    for alias, name in scales.items():
        if alias not in container.arrays and name in container.arrays:
            container.arrays[alias] = container.arrays[name].copy(deep=False)
            container.arrays[alias].dims = (alias.rpartition("/")[2],)
    return container


def _dtype(item: h5py.Dataset) -> np.dtype[Any]:
    pair = item.dtype.names == ("real", "imag")
    return np.dtype(np.result_type(item.dtype[0], np.complex64) if pair else item.dtype)


def _variable(file: Container, item: h5py.Dataset, matlab: bool) -> Variable:
    if item.external:
        raise UsageError(f"{item.name} in {file.path} keeps its values in raw files; copy them in with h5repack")
    if virtual := item.is_virtual:
        file.sources.update((file.path.parent / source.file_name).resolve() for source in item.virtual_sources())
    elif item.ndim == 1 and item.size <= SHORT and not item.dtype.names:
        return Variable(lazy.unnamed(1), item[()], encoding={"seekable": True})
    filters = item.id.get_create_plist() if item.chunks else None
    for code, _, _, name in map(filters.get_filter, range(filters.get_nfilters())) if filters else ():
        if not h5py.h5z.filter_avail(code):
            raise UsageError(
                f"{file.path} is compressed with {name.decode()[:20] or code}, which h5py lacks; "
                "recompress it with `nccopy -F none -d1` or `h5repack -f GZIP=1`"
            )
    # A chunk is read whole, however little of it is wanted.
    seekable = not matlab and not virtual and (item.chunks is None or (item.chunks[0] == 1 and not item.compression))
    read = partial(_read, file.path, item.name, matlab, virtual)
    shape = item.shape[::-1] if matlab else item.shape
    return lazy.variable(shape, _dtype(item), read, seekable=seekable, fortran=matlab)


def _dims(item: h5py.Dataset, group: str, scales: dict[str, str]) -> tuple[str, ...]:
    """Each axis is named by its label, or else by the coordinate that is attached to it."""
    if item.is_scale and item.ndim == 1:
        return (item.name.rpartition("/")[2],)
    names: list[str] = []
    for dim, nameless in zip(item.dims, lazy.unnamed(item.ndim), strict=True):
        scale = dim[0].name[1:] if len(dim) and dim[0].ndim == 1 else ""
        name = dim.label or scale.rpartition("/")[2]
        if name and scale and scales.setdefault(f"{group}/{name}".lstrip("/"), scale) != scale:
            name = f"{name}_{scale.rpartition('/')[2]}"  # one label for two grids
            scales[f"{group}/{name}".lstrip("/")] = scale
        names.append(name if name and name not in names else nameless)
    return tuple(names)


def _attribute(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "OSU":
        return [_attribute(item) for item in value.ravel()]
    if isinstance(value, np.ndarray) and value.size == 1:  # as NetCDF stores every number
        return value.flat[0]
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _read(path: Path, name: str, matlab: bool, virtual: bool, index: lazy.Index) -> Array:
    with blamed_on(path), _opened(path, by_name=virtual) as file:
        values = np.asarray(file[name][index[::-1] if matlab else index])
    if values.dtype.names:
        values = values["real"] + 1j * values["imag"]
    return values.T if matlab else values
