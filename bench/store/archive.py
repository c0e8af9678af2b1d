"""Many small files of results as one .tar.xz. Runs are much alike, so together they compress far better than apart."""

import io
import lzma
import tarfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.core.errors import UsageError, one_line
from bench.system.files import atomic

MOST_BYTES, MOST_FILES = 4 << 30, 1_000_000  # in one archive, unpacked


def write(path: Path, files: Mapping[str, bytes]) -> None:
    """Files of one kind go together. The same files give the same archive."""
    with atomic(path) as draft, tarfile.open(draft, "w:xz") as tar:
        for name in sorted(files, key=lambda name: (Path(name).suffix, name)):
            entry = tarfile.TarInfo(name)
            entry.size = len(files[name])
            tar.addfile(entry, io.BytesIO(files[name]))


def unpacked(path: Path) -> Path:
    """A folder with its files. It lasts as long as the process, since results open their arrays only when asked."""
    return Path(_unpacked(path.resolve(), path.stat().st_mtime_ns).name)


@cache
def _unpacked(path: Path, changed: int) -> "TemporaryDirectory[str]":
    folder, size = TemporaryDirectory(prefix="afno-bench-"), 0
    try:
        with lzma.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            for count, entry in enumerate(tar):
                if (size := size + entry.size) > MOST_BYTES or count >= MOST_FILES:
                    raise tarfile.TarError(f"it holds over {MOST_BYTES >> 30} GiB or {MOST_FILES:,} files")
                if entry.isfile():
                    tar.extract(entry, folder.name, filter="data")
            stream.read(tarfile.RECORDSIZE)  # tar stops quietly where a file was cut short; xz checks its end
    except (tarfile.TarError, lzma.LZMAError, EOFError) as error:
        folder.cleanup()
        raise UsageError(f"{path} cannot be unpacked ({one_line(error):.120}); copy it again, or delete it") from error
    return folder
