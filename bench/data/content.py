"""The identity of a user's files: a checksum of every byte, which large files pay for once."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from bench.core.settings import digest
from bench.system.cache import Entry
from bench.system.files import sha256

LARGE = 1 << 26  # bytes; less is quicker to read again than to keep track of
CLOCK_TICK = 2.0  # seconds; the coarsest that file systems keep


def _plain(files: Sequence[Path]) -> list[Path]:
    """With the files of each Zarr store in its place."""
    inside = (sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path] for path in files)
    return [file for group in inside for file in group]


def stamp(files: Sequence[Path]) -> str | None:
    """For large files, a key that any write changes. It includes the change time, which programs cannot set."""
    states = [file.stat() for file in _plain(files)]
    if sum(state.st_size for state in states) < LARGE:
        return None
    # A second write within the same tick would leave the same times.
    age = time.time() - max(state.st_ctime for state in states)
    time.sleep(CLOCK_TICK - age if 0 <= age < CLOCK_TICK else 0)
    return digest([str(file) for file in files], [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in states])


def remembered(cache: Path, files: Sequence[Path], question: object, answer: Callable[[], str]) -> str:
    """The result of a pass over the files. For large ones it is kept until they change."""
    if (key := stamp(files)) is None:
        return answer()
    entry = Entry(cache / "data" / f"checked-{digest(key, question)}")
    return entry.fetch("txt", lambda draft: draft.write_text(answer())).read_text()


def checksum(files: Sequence[Path], cache: Path) -> str:
    return remembered(cache, files, "checksum", lambda: digest([sha256(path) for path in _plain(files)]))
