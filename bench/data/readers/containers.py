"""Any supported file as named arrays that are read on demand.

No file stays open or mapped between reads, so memory does not grow with the file and it can be replaced at any time.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import UsageError, one_line
from bench.core.trajectories import Array

Index = tuple[slice, ...]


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
