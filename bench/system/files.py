"""Files that are whole: written so that a crash or a full disk never leaves half of one, and checked by a digest."""

import hashlib
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.core.errors import UsageError

PARTIAL = ".partial"


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """A fresh name in `folder`; a file still under it at the end is removed."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f".{uuid.uuid4().hex}{PARTIAL}"
    try:
        yield path
    except OSError as error:
        # A failed write names no file, or only the draft, which means nothing to the user.
        if error.errno and error.filename in (None, str(path)):
            raise OSError(error.errno, os.strerror(error.errno), str(error.filename2 or folder)) from error
        raise
    finally:
        path.unlink(missing_ok=True)


def commit(draft: Path, path: Path) -> None:
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(path)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A draft to write to, which takes the place of `path` only once it is whole."""
    with scratch(path.parent) as draft:
        yield draft
        commit(draft, path)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_writable(folder: Path, what: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(f"cannot write to the {what} {folder}: {error.strerror}") from error
