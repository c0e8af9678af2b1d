"""The cache of generated data and trained weights.

An entry is a folder named by the digest of all that decides it. Each file's name carries its checksum,
so one rename publishes both, and damage shows on the next read.
"""

import errno
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from bench.core.errors import UsageError
from bench.system.files import PARTIAL, commit, scratch, sha256

KINDS = ("data", "weights")


def default_cache() -> Path:
    return Path(os.environ.get("BENCH_CACHE") or user_cache_path("afno-bench")).expanduser().absolute()


def checksum(path: Path) -> str:
    status = path.stat()
    return _checksum(path, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=256)
def _checksum(path: Path, _size: int, _changed: int) -> str:
    return sha256(path)[:16]


@dataclass(frozen=True)
class Entry:
    folder: Path

    @contextmanager
    def locked(self, timeout: float = -1) -> Iterator[None]:
        """Keep other processes out. The system frees the lock of a process that is killed."""
        # Where the file system has no locks, a marker file would outlive a killed job, and its resumption would hang.
        lock = FileLock(self.folder.parent / ".locks" / self.folder.name, timeout=timeout, fallback_to_soft=False)
        try:
            held = lock.acquire()
        except OSError as error:
            if error.errno != errno.ENOSYS:
                raise
            raise UsageError("the cache's file system has no locks; set BENCH_CACHE to a folder on another") from error
        with held:
            for leftover in self.folder.glob(f".*{PARTIAL}"):
                leftover.unlink()
            yield

    def versions(self, name: str) -> list[Path]:
        """The files stored under `name`, newest first, unchecked."""
        return sorted(self.folder.glob(f"*.{name}"), key=os.path.getmtime, reverse=True)

    def holds(self, name: str) -> bool:
        return any(self.folder.glob(f"*.{name}"))

    def find(self, name: str) -> Path | None:
        """The newest undamaged file stored under `name`."""
        for path in self.versions(name):
            if path.name == f"{checksum(path)}.{name}":
                return path
        return None

    def store(self, name: str, write: Callable[[Path], object]) -> Path:
        with scratch(self.folder) as draft:
            write(draft)
            path = self.folder / f"{checksum(draft)}.{name}"
            commit(draft, path)
        self.discard(name, keep=path)
        return path

    def discard(self, name: str, keep: Path | None = None) -> None:
        for path in self.versions(name):
            if path != keep:
                path.unlink()

    def fetch(self, name: str, write: Callable[[Path], object]) -> Path:
        """The stored file, written first if it is absent or damaged."""
        with self.locked():
            path = self.find(name) or self.store(name, write)
            self.folder.touch()  # pruning goes by last use
            return path

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.iterdir())

    @property
    def last_used(self) -> float:
        return self.folder.stat().st_mtime

    def remove(self) -> bool:
        """Delete the entry, unless another process is writing it."""
        try:
            with self.locked(timeout=0):
                shutil.rmtree(self.folder)
        except Timeout:
            return False
        return True


def entries(cache: Path) -> list[Entry]:
    """The cache's own entries. Whatever else is in the folder is left out, so pruning cannot touch it."""
    pattern = "*-" + "[0-9a-f]" * 20
    return [Entry(path) for kind in KINDS for path in sorted((cache / kind).glob(pattern)) if path.is_dir()]
