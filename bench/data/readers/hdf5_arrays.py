"""The arrays of an HDF5 file, MATLAB's v7.3 included."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from bench.core.errors import UsageError
from bench.core.trajectories import Array
from bench.data.readers.containers import Container, Index, Stored, blamed_on

SHORT = 4096  # values; a line this short is read at once, since a file may have thousands of them


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    """Through a Python file, HDF5 takes no lock, and does not mind that the caller has the file open too."""
    with path.open("rb", buffering=0) as raw, h5py.File(raw, "r") as file:
        yield file


def container_of(path: Path, kind: str) -> Container:
    container, matlab = Container(path, kind, {}), kind != "HDF5"

    def visit(name: str, item: Any) -> None:
        attrs = container.attrs[name] = _attributes(item) if h5py.h5a.get_num_attrs(item.id) else {}
        if not isinstance(item, h5py.Dataset) or item.shape is None or name.startswith("#"):
            return
        if item.is_virtual or item.external:
            raise UsageError(f"{name} in {path} keeps its values in other files; give those files instead")
        dtype = np.result_type(item.dtype[0], np.complex64) if item.dtype.names == ("real", "imag") else item.dtype
        if dtype.kind not in "biufc" or attrs.get("MATLAB_class") == "char":
            return
        if item.ndim == 1 and item.shape[0] <= SHORT and not item.dtype.names:
            container.arrays[name] = Stored(item.shape, dtype, item[()].__getitem__, seekable=True)
            return
        # A chunk is read whole, however little of it is wanted.
        seekable = not matlab and (item.chunks is None or (item.chunks[0] == 1 and not item.compression))
        shape = item.shape[::-1] if matlab else item.shape
        container.arrays[name] = Stored(shape, dtype, partial(_read, path, name, matlab), seekable, matlab)

    with _opened(path) as file:
        visit("", file)
        file.visititems(visit)
    return container


def _attributes(item: Any) -> dict[str, Any]:
    return {key: _decoded(value) for key, value in item.attrs.items()}


def _decoded(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "OSU":
        return [_decoded(item) for item in value.ravel()]
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _read(path: Path, name: str, matlab: bool, index: Index) -> Array:
    with blamed_on(path), _opened(path) as file:
        values = np.asarray(file[name][index[::-1] if matlab else index])
    if values.dtype.names:
        values = values["real"] + 1j * values["imag"]
    return values.T if matlab else values
