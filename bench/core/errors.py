"""Errors that users can act on."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from textwrap import shorten


class UsageError(ValueError):
    """Bad usage or input. The command line prints its one line and exits with 2."""


class NotApplicable(UsageError):
    """A model cannot work on this problem. A suite skips it and gives the reason."""


class MissingSetting(UsageError):
    """A setting that has no default was not given."""

    owner: str
    key: str

    @classmethod
    def of(cls, owner: str, key: str, advice: str = "") -> "MissingSetting":
        error = cls(f"{owner}: {key} is missing{advice}")
        error.owner, error.key = owner, key
        return error


def brief(text: str, limit: int = 200) -> str:
    """Text on one line, with its middle left out if it is longer than `limit`."""
    if len(text) > limit:
        text = f"{text[: limit * 2 // 3]} … {text[-(limit // 3) :]}"
    return " ".join(text.split())


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    names, shown = sorted(set(known)), repr(brief(name, 60))
    spellings = {entry.lower(): entry for entry in names}
    if len(name) < 200 and (near := get_close_matches(name.lower(), spellings, n=1)):
        return UsageError(f"unknown {kind} {shown}; did you mean {brief(spellings[near[0]], 60)!r}?")
    choices = shorten(", ".join(names[:100]), 300, placeholder=f" … ({len(names)} in all)")
    return UsageError(f"unknown {kind} {shown}; " + (f"choose from {choices}" if names else "there are none"))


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
        raise UsageError(f"{path} has format version {brief(str(version), 20)}; upgrade afno-bench to read it")


def one_line(error: BaseException) -> str:
    """An exception as a single line, with its type unless it was written for users."""
    if isinstance(error, SystemExit):
        return brief(f"its code called sys.exit({'' if error.code is None else repr(error.code)})")
    text = brief(str(error), 600) + "".join(f" ({brief(note)})" for note in getattr(error, "__notes__", ())[:1])
    return text if isinstance(error, UsageError) else f"{type(error).__name__}: {text}".rstrip(": ")
