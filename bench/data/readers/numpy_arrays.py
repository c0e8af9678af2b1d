"""The arrays of files that libraries hand over as NumPy arrays, mapped or loaded whole."""

import math
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch

from bench.core.errors import UsageError
from bench.core.trajectories import Array
from bench.data.readers import lazy
from bench.data.readers.containers import Container, blamed_on

WHOLE_LIMIT = 3 << 29  # bytes, for formats that can only be loaded whole
MAPPED_SPAN = 1 << 28  # bytes of a file mapped at a time; touched pages count as memory

Loader = Callable[[Path], dict[str, Array]]


def container_of(path: Path, kind: str) -> Container:
    load = _LOADERS[kind]
    if kind not in (".npy", ".pt"):
        load = partial(_load_whole, load, object())
    arrays, attrs = {}, {}
    for name, array in load(path).items():
        if array.dtype.kind in "biufc":
            read = partial(_read_slabs, path, load, name)
            seekable = kind == ".npy" and array.flags.c_contiguous
            arrays[name] = lazy.variable(array.shape, array.dtype, read, seekable=seekable, fortran=np.isfortran(array))
        elif array.dtype.kind == "U":
            attrs[name] = array.item() if array.size == 1 else array.tolist()
    return Container(path, kind, arrays, {"": attrs})


def _read_slabs(path: Path, load: Loader, name: str, index: lazy.Index) -> Array:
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


def require_small(path: Path, size: int, advice: str) -> None:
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
        require_small(path, sum(item.file_size for item in file.zip.infolist()), "unzip it and give the .npy file")
        for name in file.files:
            with suppress(ValueError):  # a pickled member, such as a dict of settings
                arrays[name] = np.asarray(file[name])
    return arrays


def _mat(path: Path) -> dict[str, Array]:
    from scipy import io

    sizes = [math.prod(shape) * (4 if kind == "single" else 8) for _, shape, kind in io.whosmat(path)]
    require_small(path, max(sum(sizes), path.stat().st_size), "save it with -v7.3")
    return dict(pair for name, value in io.loadmat(path).items() for pair in _unpacked(name, value))


def _unpacked(name: str, value: object) -> Iterator[tuple[str, Array]]:
    """A struct's fields are named as in a v7.3 file, where it is a group."""
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _unpacked(f"{name}/{field}", value[field].item())
    else:
        yield name, value


def _pt(path: Path, mapped: bool = True) -> dict[str, Array]:
    if not mapped:
        require_small(path, path.stat().st_size, "save it again with a current torch.save")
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
