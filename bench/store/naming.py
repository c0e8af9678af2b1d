"""Telling apart the rows, and the blocks of rows, that several commands made under one name.

Only what differs is added to a name, so a name that means one thing stays as it is.
"""

from collections.abc import Collection, Mapping
from pathlib import PurePath
from typing import NamedTuple

from bench.store.records import MethodRecord, TaskRecord


class Row(NamedTuple):
    """All that the cells of one row have in common."""

    name: str
    origin: str  # where a user's class is
    version: str  # of the code
    settings: str  # the model's own overrides
    suite: str  # the suite file, if its cases tune the model


class Block(NamedTuple):
    """All that the cells of one case have in common."""

    name: str
    origin: str  # where a user's data or PDE is
    start: int


def named_rows(rows: Mapping[Row, MethodRecord], newest: Mapping[tuple[str, str], str]) -> dict[Row, MethodRecord]:
    """Each row under a name and a label of its own. `newest` gives the last version by name and origin."""
    named = {}
    for row, model in rows.items():
        namesakes = [other for other in rows if other.name == row.name]
        place = _place(row.origin, {other.origin for other in namesakes})
        code = "" if row.version == newest[row.name, row.origin] else row.version.strip("-")[:8]
        tuning = ", ".join(filter(None, [row.settings, PurePath(row.suite).name]))
        alone = all(other == row for other in namesakes if (other.origin, other.version) == (row.origin, row.version))
        name = "@".join(filter(None, [row.name, place, code])) + ("" if alone or not tuning else f"[{tuning}]")
        marks = [place, code and f"earlier code {code}", row.settings]
        named[row] = model.replace(name=name, label=_marked(model.label, marks), origin=row.origin)
    return named


def named_blocks(blocks: Mapping[Block, TaskRecord]) -> dict[Block, TaskRecord]:
    named = {}
    for block, case in blocks.items():
        namesakes = [other for other in blocks if other.name == block.name]
        place = _place(block.origin, {other.origin for other in namesakes})
        later = any(other.origin == block.origin and other.start < block.start for other in namesakes)
        name = "@".join(filter(None, [block.name, place])) + (f"[start={block.start}]" if later else "")
        marks = [place, f"from frame {block.start}" if later else ""]
        named[block] = case.replace(name=name, label=_marked(case.label, marks))
    return named


def _marked(label: str, marks: list[str]) -> str:
    return f"{label} ({'; '.join(filter(None, marks))})" if any(marks) else label


def _place(origin: str, origins: Collection[str]) -> str:
    """The shortest end of a path that tells it from the others, if there are any."""
    if len(origins) == 1 or not origin:
        return ""
    parts, others = PurePath(origin).parts, [PurePath(other).parts for other in origins if other != origin]
    unique = (n for n in range(1, len(parts)) if all(other[-n:] != parts[-n:] for other in others))
    return PurePath(*parts[-next(unique, len(parts)) :]).as_posix()
