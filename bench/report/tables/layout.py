"""A table as plain text and marks, before any format escapes it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Mark = Literal["", "best", "diverged"]
Record = dict[str, str | float | None]

NOTHING = "–"


@dataclass(frozen=True)
class Entry:
    text: str
    detail: str = ""  # in small print: an interval, a share or a count of seeds
    mark: Mark = ""
    signs: str = ""  # each letter refers to a note under the table


@dataclass(frozen=True)
class Row:
    name: Entry
    entries: list[Entry]
    control: bool = False
    quoted: bool = False  # figures printed elsewhere, not ours
    remark: str = ""  # why there are no entries
    cell: tuple[str, str, str] | None = None  # the study, case and model that all its entries come from


@dataclass(frozen=True)
class Block:
    label: str
    rows: list[Row]
    group: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    scale: str
    header: list[str]  # of the blocks' labels (empty if they have none), the rows' names, then the entries
    blocks: list[Block]
    notes: list[str]
    records: Callable[[], Iterable[Record]]  # the rows of the CSV file, which only that format needs
    commands: list[str] = field(default_factory=list)  # those that fill the gaps
    text_columns: int = 0  # leading entries that are words, not numbers
    number: str = ""  # what a publication calls it

    @property
    def stem(self) -> str:
        return f"table{self.name}" if self.name.isdigit() else self.name

    @property
    def heading(self) -> str:
        return f"{self.number}. {self.title}" if self.number else self.title


@dataclass(frozen=True)
class Quoted:
    """Figures printed elsewhere, to go under ours."""

    source: str  # in a word
    note: str
    keys: Sequence[str]  # of the measures that it has
    figures: Callable[[str, str], Mapping[str, float]]  # of a case and a model, by key
