"""Any supported file as named arrays that are read on demand. Files are told apart by content.

No file stays open or mapped between reads, so memory does not grow with the file and it can be replaced at any time.
"""

import math
import pickle
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch

from bench.core.errors import UsageError, one_line
from bench.core.trajectories import Array

WHOLE_LIMIT = 3 << 29  # bytes, for formats that can only be loaded whole
MAPPED_SPAN = 1 << 28  # bytes of a file mapped at a time; touched pages count as memory
SUFFIXES = (".h5", ".hdf5", ".mat", ".npy", ".npz", ".pt", ".pth")

Index = tuple[slice, ...]
Loader = Callable[[Path], dict[str, Array]]


@dataclass(frozen=True)
class Stored:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[Index], Array]
    seekable: bool = False  # a run of its leading indices is cheap to read
    last_is_slowest: bool = False  # MATLAB's and Fortran's order

    def whole(self) -> Array:
        return self.read((slice(None),) * len(self.shape))


@dataclass(frozen=True)
class Container:
    path: Path
    kind: str
    arrays: dict[str, Stored]
    attrs: dict[str, dict[str, Any]] = field(default_factory=lambda: {"": {}})  # by HDF5 object; "" is the root

    def values(self, name: str) -> Array | None:
        return self.arrays[name].whole() if name in self.arrays else None


@contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    """Each library has its own errors for a bad file; users get one kind."""
    try:
        yield
    except UsageError:
        raise
    except pickle.UnpicklingError as error:
        raise UsageError(f"{path} holds Python objects other than tensors, and those are never unpickled") from error
    except PermissionError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except Exception as error:
        raise UsageError(f"{path} is truncated or damaged ({one_line(error):.160})") from error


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
        if kind in ("HDF5", "MATLAB v7.3"):
            return _hdf5(path, kind)
        load = _LOADERS[kind]
        if kind not in (".npy", ".pt"):
            load = partial(_load_whole, load, object())
        arrays, attrs = {}, {}
        for name, array in load(path).items():
            if array.dtype.kind in "biufc":
                read = partial(_read_slabs, path, load, name)
                seekable = kind == ".npy" and array.flags.c_contiguous
                arrays[name] = Stored(array.shape, array.dtype, read, seekable, np.isfortran(array))
            elif array.dtype.kind == "U" and array.size == 1:
                attrs[name] = array.item()
        return Container(path, kind, arrays, {"": attrs})


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    """Through a Python file, HDF5 takes no lock, and does not mind that the caller has the file open too."""
    with path.open("rb", buffering=0) as raw, h5py.File(raw, "r") as file:
        yield file


def _hdf5(path: Path, kind: str) -> Container:
    container, matlab = Container(path, kind, {}), kind != "HDF5"

    def visit(name: str, item: Any) -> None:
        container.attrs[name] = {key: _decoded(value) for key, value in item.attrs.items()}
        if not isinstance(item, h5py.Dataset) or item.shape is None or name.startswith("#"):
            return
        if item.is_virtual or item.external:
            raise UsageError(f"{name} in {path} keeps its values in other files; give those files instead")
        dtype = np.result_type(item.dtype[0], np.complex64) if item.dtype.names == ("real", "imag") else item.dtype
        if dtype.kind in "biufc" and container.attrs[name].get("MATLAB_class") != "char":
            # A chunk is read whole, however little of it is wanted.
            seekable = not matlab and (item.chunks is None or (item.chunks[0] == 1 and not item.compression))
            shape = item.shape[::-1] if matlab else item.shape
            container.arrays[name] = Stored(shape, dtype, partial(_read_hdf5, path, name, matlab), seekable, matlab)

    with _opened(path) as file:
        visit("", file)
        file.visititems(visit)
    return container


def _decoded(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "OSU":
        return [_decoded(item) for item in value.ravel()]
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _read_hdf5(path: Path, name: str, matlab: bool, index: Index) -> Array:
    with blamed_on(path), _opened(path) as file:
        values = np.asarray(file[name][index[::-1] if matlab else index])
    if values.dtype.names:
        values = values["real"] + 1j * values["imag"]
    return values.T if matlab else values


def _read_slabs(path: Path, load: Loader, name: str, index: Index) -> Array:
    """Read along the slowest axis, with a fresh mapping for each slab."""
    with blamed_on(path):
        view = load(path)[name][index]
        if view.size <= 1:
            return np.array(view)
        axis = int(np.argmax(np.where(np.array(view.shape) > 1, view.strides, 0)))
        out, step = np.empty_like(view, subok=False), max(1, MAPPED_SPAN // max(1, view.strides[axis]))
        for first in range(0, view.shape[axis], step):
            slab = (*[slice(None)] * axis, slice(first, first + step))
            out[slab] = (load(path)[name][index] if first else view)[slab]
        return out


@lru_cache(maxsize=1)
def _load_whole(load: Loader, _opening: object, path: Path) -> dict[str, Array]:
    return load(path)


def release() -> None:
    """Free the file that was last loaded whole."""
    _load_whole.cache_clear()


def _require_small(path: Path, size: int, advice: str) -> None:
    if size > WHOLE_LIMIT:
        raise UsageError(
            f"{path} holds {size / 2**30:.1f} GiB in a format that must be loaded whole, and the limit for that is "
            f"{WHOLE_LIMIT / 2**30:g} GiB; {advice}"
        )


def _npy(path: Path) -> dict[str, Array]:
    try:
        return {"u": np.load(path, mmap_mode="r", allow_pickle=False)}
    except ValueError as error:
        if "Python objects" in str(error):
            raise pickle.UnpicklingError from error
        raise


def _npz(path: Path) -> dict[str, Array]:
    arrays = {}
    with np.load(path, allow_pickle=False) as file:
        _require_small(path, sum(item.file_size for item in file.zip.infolist()), "unzip it and give the .npy file")
        for name in file.files:
            with suppress(ValueError):  # a pickled member, such as a dict of settings
                arrays[name] = np.asarray(file[name])
    return arrays


def _mat(path: Path) -> dict[str, Array]:
    from scipy import io

    sizes = [math.prod(shape) * (4 if kind == "single" else 8) for _, shape, kind in io.whosmat(path)]
    _require_small(path, sum(sizes), "save it with -v7.3")
    return {name: value for name, value in io.loadmat(path).items() if isinstance(value, np.ndarray)}


def _pt(path: Path, mapped: bool = True) -> dict[str, Array]:
    if not mapped:
        _require_small(path, path.stat().st_size, "save it again with a current torch.save")
    saved = torch.load(path, map_location="cpu", weights_only=True, mmap=mapped)
    arrays = {}
    for name, value in (saved if isinstance(saved, Mapping) else {"u": saved}).items():
        if isinstance(value, torch.Tensor):
            arrays[str(name)] = (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
        elif isinstance(value, int | float | str):
            arrays[str(name)] = np.asarray(value)
    return arrays


_LOADERS: dict[str, Loader] = {
    ".npy": _npy,
    ".npz": _npz,
    "MATLAB v5": _mat,
    ".pt": _pt,
    "old .pt": partial(_pt, mapped=False),
}
