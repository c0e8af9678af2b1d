"""Any supported file as xarray variables that are read on demand.

No file stays open or mapped between reads, so memory does not grow with the file and it can be replaced at any time.
A variable's `encoding` says how it is best read: `seekable` if a run of its leading indices is cheap to reach,
`fortran` if its last axis is the slowest, and `preferred_chunks` by dimension.
"""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from xarray import Variable

from bench.core.errors import UsageError, one_line
from bench.core.trajectories import Array


@dataclass(frozen=True)
class Container:
    path: Path
    kind: str
    arrays: dict[str, Variable] = field(default_factory=dict)  # by their place in the file, such as train/u
    attrs: dict[str, dict[str, Any]] = field(default_factory=lambda: {"": {}})  # by group; "" is the root
    sources: set[Path] = field(default_factory=set)  # other files that hold some of the values

    def values(self, name: str) -> Array | None:
        return self.arrays[name].values if name in self.arrays else None


@contextmanager
def blamed_on(path: Path, fault: str = "is truncated or damaged") -> Iterator[None]:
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
        raise UsageError(f"{path} {fault} ({one_line(error):.160})") from error
