"""Errors that users can act on."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class UsageError(ValueError):
    """Bad usage or input. The command line prints its one line and exits with 2."""


class NotApplicable(UsageError):
    """A model cannot work on this problem. A suite skips it and gives the reason."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    names = sorted(set(known))
    if near := get_close_matches(name.lower(), names, n=1):
        return UsageError(f"unknown {kind} {name!r}; did you mean {near[0]!r}?")
    return UsageError(f"unknown {kind} {name!r}; " + (f"choose from {', '.join(names)}" if names else "there are none"))


def choose(kind: str, name: str, known: Iterable[str]) -> str:
    """The entry of `known` that `name` means, whatever its letter case."""
    names = list(known)
    spellings = {entry.lower(): entry for entry in names}
    if name in names:
        return name
    if name.strip().lower() not in spellings:
        raise unknown(kind, name, names)
    return spellings[name.strip().lower()]


def refuse_newer(path: Path, version: int, known: int) -> None:
    """A stored file from a later release is refused, not misread."""
    if version > known:
        raise UsageError(f"{path} has format version {version}; upgrade afno-bench to read it")


def one_line(error: BaseException) -> str:
    """An exception as a single line, with its type unless it was written for users."""
    text = " ".join(str(error).split())
    return text if isinstance(error, UsageError) else f"{type(error).__name__}: {text}".rstrip(": ")
